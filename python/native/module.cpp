// polytome._native: translates arguments and results. _native.pyi describes it.
#include "bindings.hpp"

namespace polytome::python {
namespace {

using namespace nb::literals;

/// Messages may quote bytes that are not UTF-8.
nb::object message_of(const std::exception& error) {
  const std::string_view text = error.what();
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const FileError& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.error_number(), message_of(error)).ptr());
  } catch (const Error& error) {
    PyErr_SetObject(PyExc_ValueError, message_of(error).ptr());
  }
}

template <class T>
void bind_functions(nb::module_& module) {
  const auto define = [&](const char* name, auto function, auto... more_names) {
    module.def(name, function, "logits"_a.noconvert(), more_names..., "out"_a.noconvert(),
               nb::call_guard<nb::gil_scoped_release>());
  };
  define("softmax", [](const In<T>& logits, const Out<T>& out) {
    softmax(span_of(logits), logits.shape(logits.ndim() - 1), span_of(out));
  });
  define("log_softmax", [](const In<T>& logits, const Out<T>& out) {
    log_softmax(span_of(logits), logits.shape(logits.ndim() - 1), span_of(out));
  });
  define("sigmoid",
         [](const In<T>& logits, const Out<T>& out) { sigmoid(span_of(logits), span_of(out)); });
  const auto loss = []<class Target>(const In<T>& logits, const In<Target>& targets,
                                     const Out<T>& out) {
    cross_entropy(span_of(logits), logits.shape(logits.ndim() - 1), span_of(targets), span_of(out));
  };
  define(
      "cross_entropy",
      [loss](const In<T>& logits, const In<std::int32_t>& labels, const Out<T>& out) {
        loss(logits, labels, out);
      },
      "targets"_a.noconvert());
  define(
      "cross_entropy",
      [loss](const In<T>& logits, const In<T>& targets, const Out<T>& out) {
        loss(logits, targets, out);
      },
      "targets"_a.noconvert());
}

}  // namespace

Matrix matrix_of(const Features& features) {
  Matrix matrix{.rows = features.shape(0), .columns = features.shape(1)};
  if (features.dtype() == nb::dtype<float>()) {
    matrix.values = static_cast<const float*>(features.data());
  } else if (features.dtype() == nb::dtype<double>()) {
    matrix.values = static_cast<const double*>(features.data());
  } else if (features.dtype() == nb::dtype<std::uint8_t>()) {
    matrix.values = static_cast<const std::uint8_t*>(features.data());
  } else {
    throw nb::type_error("features must be float32, float64 or uint8");
  }
  return matrix;
}

}  // namespace polytome::python

NB_MODULE(_native, module) {  // NOLINT
  using namespace polytome::python;
  nb::register_exception_translator(translate);
  module.attr("version") = polytome::version();
  module.def("available_threads", polytome::available_threads);
  bind_functions<float>(module);
  bind_functions<double>(module);
  bind_model(module);
  bind_training(module);
}
