// Predicting one row takes less than a microsecond, which nanobind's general handling of arrays
// would double, so arrays come and go through NumPy's own interface.
#include "bindings.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <nanobind/stl/string_view.h>
#include <numpy/arrayobject.h>

#include <array>

namespace polytome::python {
namespace {

/// Returns nothing unless `features` is a plain array that the model can read in place.
std::optional<Matrix> matrix_in(const Model& model, nb::handle features) {
  if (PyArray_CheckExact(features.ptr()) == 0) return std::nullopt;
  auto* array = reinterpret_cast<PyArrayObject*>(features.ptr());
  // NOLINTNEXTLINE(readability-simplify-boolean-expr): it is in NumPy's macro.
  if (PyArray_NDIM(array) != 2 || !PyArray_ISCARRAY_RO(array) || PyArray_DIM(array, 0) == 0 ||
      std::cmp_not_equal(PyArray_DIM(array, 1), model.feature_count()))
    return std::nullopt;
  Matrix matrix{.rows = static_cast<std::size_t>(PyArray_DIM(array, 0)),
                .columns = model.feature_count()};
  const void* values = PyArray_DATA(array);
  switch (PyArray_TYPE(array)) {
    case NPY_FLOAT: matrix.values = static_cast<const float*>(values); return matrix;
    case NPY_DOUBLE: matrix.values = static_cast<const double*>(values); return matrix;
    case NPY_UBYTE: matrix.values = static_cast<const std::uint8_t*>(values); return matrix;
    default: return std::nullopt;
  }
}

/// A new array for one member of Outputs.
struct Result {
  Result(const Model& model, std::string_view which, std::size_t rows)
      : name(which), width(name == "logits" ? model.logit_count() : model.classes().size()) {
    if (name == "decisions" && model.task() != Task::multilabel) width = 1;
    std::array shape{static_cast<npy_intp>(rows), static_cast<npy_intp>(width)};
    array =
        nb::steal(PyArray_SimpleNew(2, shape.data(), name == "decisions" ? NPY_INT32 : NPY_FLOAT));
    if (!array.is_valid()) throw nb::python_error();
  }

  [[nodiscard]] Outputs of_rows(std::size_t first, std::size_t rows) const {
    void* values = PyArray_GETPTR1(reinterpret_cast<PyArrayObject*>(array.ptr()), first);
    const std::span floats(static_cast<float*>(values), rows * width);
    if (name == "probabilities") return {.probabilities = floats};
    if (name == "decisions")
      return {.decisions = {static_cast<std::int32_t*>(values), floats.size()}};
    return name == "logits" ? Outputs{.logits = floats} : Outputs{.log_probabilities = floats};
  }

  std::string_view name;
  std::size_t width;
  nb::object array;
};

template <class AnyMatrix>
nb::object predict_matrix(const Model& model, std::string_view name, const AnyMatrix& all,
                          nb::handle threads) {
  const Result result(model, name, all.rows);
  const std::size_t per_row = model.multiplications_per_row() + 1000;
  // A short job would spend more on taking the GIL back, and on waking threads, than on its rows.
  if (all.rows * per_row <= 200'000) {
    model.run(all, result.of_rows(0, all.rows), 1);
    return result.array;
  }
  const auto count = nb::cast<std::size_t>(threads());
  const auto run_rows = [&](std::size_t first, std::size_t rows) {
    const Outputs outputs = result.of_rows(first, rows);
    without_gil([&] { model.run(some_rows(all, first, rows), outputs, count); });
  };
  // A long job goes in pieces, so that Ctrl-C is seen between them.
  const std::size_t piece = std::max<std::size_t>((std::size_t{1} << 32) / per_row, 256);
  for (std::size_t first = 0; first < all.rows; first += piece) {
    if (first > 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
    try {
      run_rows(first, std::min(piece, all.rows - first));
    } catch (const DataError&) {
      if (first > 0) run_rows(0, all.rows);  // It throws again, and counts rows from the start.
      throw;
    }
  }
  return result.array;
}

/// `name` is a member of Outputs, and calling `threads` gives the thread count. The result is None
/// for features that must first be converted.
nb::object predict(const Model& model, std::string_view name, nb::handle features,
                   nb::handle threads) {
  if (const auto matrix = matrix_in(model, features))
    return predict_matrix(model, name, *matrix, threads);
  if (!nb::isinstance<HeldSparse>(features)) return nb::none();
  return predict_matrix(model, name, nb::cast<const HeldSparse&>(features).matrix, threads);
}

/// Returns a flat array, which the caller reshapes.
nb::object predict_held_frame(const Model& model, std::string_view name, const HeldFrame& held,
                              std::size_t threads, const nb::object& on_warning) {
  const OnNote warn = note_to(on_warning);
  const Wanted wanted{name == "logits", name == "probabilities", name == "log_probabilities",
                      name == "decisions"};
  const Predictions all =
      without_gil([&] { return predict_frame(model, held.frame, wanted, threads, warn); });
  if (wanted.decisions) return array_of(all.decisions);
  return array_of(wanted.logits          ? all.logits
                  : wanted.probabilities ? all.probabilities
                                         : all.log_probabilities);
}

}  // namespace

void bind_prediction(nb::module_& module) {
  if (_import_array() < 0) throw nb::python_error();
  module.def("predict", predict, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("predict_frame", predict_held_frame);
}

}  // namespace polytome::python
