// Prediction for a few rows. It takes less than a microsecond, which nanobind's general handling of
// arrays would double, so it uses NumPy's own interface.
#include "bindings.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

namespace polytome::python {
namespace {

constexpr npy_intp most_rows = 32;

/// Nothing unless it is a plain array of a few rows that the model can read in place.
std::optional<Matrix> few_rows_of(const Model& model, nb::handle features) {
  if (PyArray_CheckExact(features.ptr()) == 0) return std::nullopt;
  auto* array = reinterpret_cast<PyArrayObject*>(features.ptr());
  if (PyArray_NDIM(array) != 2 || !PyArray_ISCARRAY_RO(array)) return std::nullopt;
  const npy_intp rows = PyArray_DIM(array, 0);
  Matrix matrix{.rows = static_cast<std::size_t>(rows), .columns = model.feature_count()};
  if (rows < 1 || rows > most_rows || std::cmp_not_equal(PyArray_DIM(array, 1), matrix.columns))
    return std::nullopt;
  if (PyArray_TYPE(array) == NPY_FLOAT) {
    matrix.values = static_cast<const float*>(PyArray_DATA(array));
  } else if (PyArray_TYPE(array) == NPY_DOUBLE) {
    matrix.values = static_cast<const double*>(PyArray_DATA(array));
  } else {
    return std::nullopt;
  }
  return matrix;
}

/// `result` names a member of Outputs. Returns None for any other features.
nb::object run_few(const Model& model, std::string_view result, nb::handle features) {
  const auto matrix = few_rows_of(model, features);
  if (!matrix) return nb::none();
  const bool decides = result == "decisions";
  std::size_t width = result == "logits" ? model.logit_count() : model.classes().size();
  if (decides && model.task() != Task::multilabel) width = 1;
  std::array shape{static_cast<npy_intp>(matrix->rows), static_cast<npy_intp>(width)};
  nb::object out = nb::steal(PyArray_SimpleNew(2, shape.data(), decides ? NPY_INT32 : NPY_FLOAT));
  if (!out.is_valid()) throw nb::python_error();

  void* values = PyArray_DATA(reinterpret_cast<PyArrayObject*>(out.ptr()));
  const std::span floats(static_cast<float*>(values), matrix->rows * width);
  Outputs outputs;
  if (decides) outputs.decisions = {static_cast<std::int32_t*>(values), floats.size()};
  if (result == "logits") outputs.logits = floats;
  if (result == "probabilities") outputs.probabilities = floats;
  if (result == "log_probabilities") outputs.log_probabilities = floats;

  // Taking the GIL back can cost more than a small model does.
  const std::vector<Member>& members = model.parts().members;
  std::optional<nb::gil_scoped_release> release;
  if (matrix->rows * members.size() * members.back().network.parameters.size() > 200'000)
    release.emplace();
  model.run(*matrix, outputs, 1);
  release.reset();
  return out;
}

}  // namespace

void bind_few_rows(nb::module_& module) {
  if (_import_array() < 0) throw nb::python_error();
  module.def("run_few", run_few, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace polytome::python
