#include "polytome/functions.hpp"

#include <algorithm>

#include "backend/cpu/array_kernels.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/thread_pool.hpp"

namespace polytome {
namespace {

using cpu::ArrayJob;

void require_size(std::size_t size, std::size_t wanted, std::string_view what) {
  if (size != wanted) fail<UsageError>("there should be {} {}, not {}", wanted, what, size);
}

template <class T>
ArrayJob<T> job_of(typename ArrayJob<T>::Function function, std::span<const T> logits,
                   std::size_t classes, std::span<T> out) {
  constexpr std::size_t most_classes = std::size_t{1} << 24;  // A float counts them exactly.
  if (classes == 0 || classes > most_classes || logits.size() % classes != 0) {
    fail<UsageError>("{} logits are not whole rows of {} classes (from 1 to {})", logits.size(),
                     classes, most_classes);
  }
  const std::size_t rows = logits.size() / classes;
  const bool per_row = function == ArrayJob<T>::Function::cross_entropy;
  require_size(out.size(), per_row ? rows : logits.size(), "results");
  return {function, logits.data(), rows, classes, nullptr, nullptr, out.data()};
}

template <class T>
void run_in_pieces(const ArrayJob<T>& job) {
  constexpr std::size_t piece_values = 65'536;
  const std::size_t piece = divide_up(piece_values, job.classes);
  const bool per_row = job.function == ArrayJob<T>::Function::cross_entropy;
  ThreadPool pool(job.rows > 2 * piece ? 0 : 1);
  pool.run(divide_up(job.rows, piece), [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = task * piece;
    ArrayJob<T> part = job;
    part.rows = std::min(piece, job.rows - first);
    part.logits += first * job.classes;
    part.out += per_row ? first : first * job.classes;
    if (part.labels != nullptr) part.labels += first;
    if (part.targets != nullptr) part.targets += first * job.classes;
    cpu::run_array_job(part);
  });
}

}  // namespace

template <class T>
void softmax(std::span<const T> logits, std::size_t classes, std::span<T> out) {
  run_in_pieces(job_of(ArrayJob<T>::Function::softmax, logits, classes, out));
}

template <class T>
void log_softmax(std::span<const T> logits, std::size_t classes, std::span<T> out) {
  run_in_pieces(job_of(ArrayJob<T>::Function::log_softmax, logits, classes, out));
}

template <class T>
void sigmoid(std::span<const T> logits, std::span<T> out) {
  run_in_pieces(job_of(ArrayJob<T>::Function::sigmoid, logits, 1, out));
}

template <class T>
void cross_entropy(std::span<const T> logits, std::size_t classes,
                   std::span<const std::int32_t> labels, std::span<T> out) {
  ArrayJob<T> job = job_of(ArrayJob<T>::Function::cross_entropy, logits, classes, out);
  require_size(labels.size(), job.rows, "labels");
  for (std::size_t r = 0; r < labels.size(); ++r) {
    if (static_cast<std::size_t>(labels[r]) < classes) continue;
    fail("the label of row {} is {}, but the classes run from 0 to {}", r, labels[r], classes - 1);
  }
  job.labels = labels.data();
  run_in_pieces(job);
}

template <class T>
void cross_entropy(std::span<const T> logits, std::size_t classes, std::span<const T> targets,
                   std::span<T> out) {
  ArrayJob<T> job = job_of(ArrayJob<T>::Function::cross_entropy, logits, classes, out);
  require_size(targets.size(), logits.size(), "target values");
  job.targets = targets.data();
  run_in_pieces(job);
}

template <class T>
void columns_to_rows(std::span<const T> values, std::size_t columns, std::span<T> out) {
  require_size(out.size(), values.size(), "results");
  if (columns == 0 || values.size() % columns != 0)
    fail<UsageError>("{} values are not {} whole columns", values.size(), columns);
  // A band has so few columns that their lines stay in cache, however their addresses collide.
  constexpr std::size_t band = 8;
  constexpr std::size_t piece = 256;
  const std::size_t rows = values.size() / columns;
  ThreadPool pool(values.size() > 200'000 ? 0 : 1);
  pool.run(divide_up(rows, piece), [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t end = std::min((task + 1) * piece, rows);
    for (std::size_t first = 0; first < columns; first += band) {
      const std::size_t last = std::min(first + band, columns);
      for (std::size_t r = task * piece; r < end; ++r) {
        for (std::size_t j = first; j < last; ++j) out[r * columns + j] = values[j * rows + r];
      }
    }
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define POLYTOME_INSTANTIATE(T)                                                               \
  template void softmax(std::span<const T>, std::size_t, std::span<T>);                       \
  template void log_softmax(std::span<const T>, std::size_t, std::span<T>);                   \
  template void columns_to_rows(std::span<const T>, std::size_t, std::span<T>);               \
  template void sigmoid(std::span<const T>, std::span<T>);                                    \
  template void cross_entropy(std::span<const T>, std::size_t, std::span<const std::int32_t>, \
                              std::span<T>);                                                  \
  template void cross_entropy(std::span<const T>, std::size_t, std::span<const T>, std::span<T>);
// NOLINTEND(bugprone-macro-parentheses)
POLYTOME_INSTANTIATE(float)
POLYTOME_INSTANTIATE(double)

}  // namespace polytome
