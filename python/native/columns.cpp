// This file wraps NumPy columns as an Arrow stream, for data with no Arrow interface of its own.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "polytome/arrow_abi.hpp"

namespace polytome::python {
namespace {

/// A column's name, its Arrow format, and its buffers after the validity bitmap.
using Column = std::tuple<std::string, std::string, std::vector<nb::ndarray<nb::ro, nb::c_contig>>>;

/// A stream of one batch. It owns all that its schema and its batch point to.
struct ColumnStream {
  ColumnStream(std::vector<Column> given, std::int64_t row_count)
      : columns(std::move(given)), rows(row_count), fields(columns.size()) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const auto& [name, format, buffers] = columns[j];
      Field& field = fields[j];
      for (std::size_t b = 0; b < buffers.size(); ++b) field.buffers.at(b + 1) = buffers[b].data();
      field.schema = {.format = format.c_str(), .name = name.c_str(), .release = mark_released};
      field.array = {.length = rows,
                     .n_buffers = std::ssize(buffers) + 1,
                     .buffers = field.buffers.data(),
                     .release = mark_released};
      schemas.push_back(&field.schema);
      arrays.push_back(&field.array);
    }
  }

  template <class Structure>
  static void mark_released(Structure* structure) {
    structure->release = nullptr;
  }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    auto& self = *static_cast<ColumnStream*>(stream->private_data);
    *out = {.format = "+s",
            .n_children = std::ssize(self.schemas),
            .children = self.schemas.data(),
            .release = mark_released};
    return 0;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    auto& self = *static_cast<ColumnStream*>(stream->private_data);
    *out = {.length = std::exchange(self.rows, 0),
            .n_children = std::ssize(self.arrays),
            .children = self.arrays.data()};
    if (out->length > 0) out->release = mark_released;
    return 0;
  }

  struct Field {
    ArrowSchema schema;
    ArrowArray array;
    std::array<const void*, 3> buffers;
  };

  std::vector<Column> columns;
  std::int64_t rows;
  std::vector<Field> fields;
  std::vector<ArrowSchema*> schemas;
  std::vector<ArrowArray*> arrays;
  ArrowArrayStream stream{get_schema, get_next, nullptr, mark_released, this};
};

}  // namespace

void bind_columns(nb::module_& module) {
  module.def("arrow_stream", [](std::vector<Column> columns, std::int64_t rows) {
    return nb::capsule(
        &(new ColumnStream(std::move(columns), rows))->stream, "arrow_array_stream",
        [](void* stream) noexcept {
          delete static_cast<ColumnStream*>(static_cast<ArrowArrayStream*>(stream)->private_data);
        });
  });
}

}  // namespace polytome::python
