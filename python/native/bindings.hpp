#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <polytome/polytome.hpp>

namespace polytome::python {

namespace nb = nanobind;

template <class T>
using In = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
template <class T>
using Out = nb::ndarray<T, nb::c_contig, nb::device::cpu>;
using Features = nb::ndarray<nb::ro, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

template <class Array>
auto span_of(const Array& array) {
  return std::span(array.data(), array.size());
}

/// Returns a NumPy array that owns a copy of the values.
template <class T>
auto array_of(const std::vector<T>& values) {
  return nb::ndarray<nb::numpy, T>(const_cast<T*>(values.data()), {values.size()})
      .cast(nb::rv_policy::copy);
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// A sparse matrix, and the arrays that own its memory.
struct HeldSparse {
  HeldSparse(const In<std::int64_t>& starts, const In<std::int32_t>& indices,
             const In<float>& values, std::size_t columns);

  SparseMatrix matrix;
  std::vector<nb::ndarray<nb::ro>> owners;
};

/// Holds a capsule with an Arrow stream, or pictures.
struct HeldFrame {
  explicit HeldFrame(nb::object source);
  /// `pictures` is bytes as [count][height][width][channels], or a list of paths.
  HeldFrame(nb::object pictures, std::optional<std::string> backbone);

  nb::object owner;
  Frame frame;
};

/// Wraps `callback`, unless it is None, so that it runs with the GIL. The result borrows it.
OnNote note_to(const nb::object& callback);

Matrix matrix_of(const Features& features);

void bind_model(nb::module_& module);
void bind_columns(nb::module_& module);
void bind_prediction(nb::module_& module);
void bind_training(nb::module_& module);

}  // namespace polytome::python
