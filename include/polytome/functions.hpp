// These functions on arrays of float or double are vectorized, threaded and numerically stable.
// Matrices are row-major with `classes` columns, and an output may be its input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace polytome {

template <class T>
void softmax(std::span<const T> logits, std::size_t classes, std::span<T> out);

template <class T>
void log_softmax(std::span<const T> logits, std::size_t classes, std::span<T> out);

template <class T>
void sigmoid(std::span<const T> logits, std::span<T> out);

/// Writes one loss per row, given one class index per row.
template <class T>
void cross_entropy(std::span<const T> logits, std::size_t classes,
                   std::span<const std::int32_t> labels, std::span<T> out);

/// Writes one loss per row, given one-hot or soft targets shaped like the logits.
template <class T>
void cross_entropy(std::span<const T> logits, std::size_t classes, std::span<const T> targets,
                   std::span<T> out);

/// Copies a matrix that is held column by column, as data frames are, into `out` row by row.
template <class T>
void columns_to_rows(std::span<const T> values, std::size_t columns, std::span<T> out);

}  // namespace polytome
