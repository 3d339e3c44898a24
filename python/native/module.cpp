// polytome._native translates arguments and results. _native.pyi describes it.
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
  define("transpose", [](const In<T>& values, const Out<T>& out) {
    columns_to_rows(span_of(values), values.shape(0), span_of(out));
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

HeldSparse::HeldSparse(const In<std::int64_t>& starts, const In<std::int32_t>& indices,
                       const In<float>& values, std::size_t columns)
    : matrix{starts.data(), indices.data(), values.data(), starts.size() - 1, columns},
      owners{nb::ndarray<nb::ro>(starts), nb::ndarray<nb::ro>(indices),
             nb::ndarray<nb::ro>(values)} {
  if (starts.size() == 0 || static_cast<std::size_t>(starts.data()[matrix.rows]) >
                                std::min(indices.size(), values.size())) {
    throw nb::value_error("the sparse matrix is malformed: its rows run past its entries");
  }
}

HeldFrame::HeldFrame(nb::object source) : owner(std::move(source)) {
  void* stream = PyCapsule_GetPointer(owner.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw nb::python_error();
  frame = static_cast<ArrowArrayStream*>(stream);
}

HeldFrame::HeldFrame(nb::object pictures, std::optional<std::string> backbone)
    : owner(std::move(pictures)) {
  if (nb::isinstance<nb::list>(owner)) {
    frame = Images{.files = nb::cast<std::vector<std::filesystem::path>>(owner),
                   .backbone = std::move(backbone)};
    return;
  }
  const auto array =
      nb::cast<nb::ndarray<const std::uint8_t, nb::ndim<4>, nb::c_contig>>(owner, false);
  frame = Images{array.data(), array.shape(0),     array.shape(1), array.shape(2), array.shape(3),
                 {},           std::move(backbone)};
}

OnNote note_to(const nb::object& callback) {
  if (callback.is_none()) return {};
  return [&callback](std::string_view text) {
    const nb::gil_scoped_acquire acquire;
    callback(text);
  };
}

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
  nb::class_<HeldSparse>(module, "Sparse")
      .def(nb::init<const In<std::int64_t>&, const In<std::int32_t>&, const In<float>&,
                    std::size_t>())
      .def("__len__", [](const HeldSparse& sparse) { return sparse.matrix.rows; });
  nb::class_<HeldFrame>(module, "Frame")
      .def(nb::init<nb::object>())
      .def(nb::init<nb::object, std::optional<std::string>>(), nb::arg("pictures"),
           nb::arg("backbone").none());
  bind_functions<float>(module);
  bind_functions<double>(module);
  bind_model(module);
  bind_columns(module);
  bind_prediction(module);
  bind_training(module);
}
