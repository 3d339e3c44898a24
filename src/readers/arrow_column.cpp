#include "readers/arrow_column.hpp"

#include <cmath>
#include <cstring>

#include "base/text.hpp"
#include "data/dates.hpp"

namespace polytome {
namespace {

const char* buffer(const ArrowArray& array, std::size_t index) {
  return static_cast<const char*>(array.buffers[index]);
}

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

bool bit(const char* bits, std::size_t at) { return ((bits[at / 8] >> (at % 8)) & 1) != 0; }

bool is_null(const ArrowArray& array, std::size_t at) {
  return array.null_count != 0 && buffer(array, 0) != nullptr && !bit(buffer(array, 0), at);
}

std::optional<ElementType> number_type(std::string_view format) {
  const std::size_t at = std::string_view("csilCSIL efg").find(format);
  if (format.size() != 1 || at == std::string_view::npos) return std::nullopt;
  return element_type("iuf" [at / 4], std::size_t { 1 } << (at % 4));
}

}  // namespace

ArrowColumn::ArrowColumn(const ArrowSchema& schema)
    : format_(schema.format), element_(number_type(format_)) {
  const std::string_view format = format_;
  if (schema.dictionary != nullptr) {
    values_ = std::make_shared<ArrowColumn>(*schema.dictionary);
    if (element_ && values_->kind_ != Kind::unsupported) kind_ = Kind::dictionary;
  } else if (format == "+l" || format == "+L" || format.starts_with("+w:")) {
    become_list(*schema.children[0]);
  } else if (element_) {
    kind_ = Kind::number;
  } else if (format == "b" || format == "n") {
    kind_ = format == "b" ? Kind::boolean : Kind::null;
  } else if (format == "u" || format == "U" || format == "vu") {
    kind_ = Kind::string;
    if (format != "vu") element_ = element_type('i', format == "u" ? 4 : 8);
  } else if (format.starts_with("d:")) {  // d:PRECISION,SCALE[,BITS]
    std::string_view scale = format.substr(format.find(',') + 1);
    if (scale.ends_with(",128")) scale.remove_suffix(4);
    if (parse_number(scale)) kind_ = Kind::decimal;
    per_unit_ = std::pow(10, parse_number(scale).value_or(0));
  } else if (format.size() >= 3 && format[0] == 't' && format[1] != 'i') {
    // Dates and timestamps are instants; times of day and durations are seconds.
    const char unit = format[2];
    kind_ = format[1] == 'd' || format[1] == 's' ? Kind::date : Kind::decimal;
    const bool narrow = unit == 'D' || format == "tts" || format == "ttm";
    element_ = element_type('i', narrow ? 4 : 8);
    per_unit_ = unit == 'D' ? 1 / 86'400.0 : std::pow(1000, std::string_view("smun").find(unit));
  }
}

void ArrowColumn::become_list(const ArrowSchema& items) {
  const std::string_view format = format_;
  values_ = std::make_shared<ArrowColumn>(items);
  if (values_->kind_ == Kind::number) kind_ = Kind::list;
  if (format[1] != 'w') element_ = element_type('i', format == "+l" ? 4 : 8);
  if (format[1] == 'w')
    fixed_length_ = static_cast<std::size_t>(parse_number(format.substr(3)).value_or(0));
}

const char* ArrowColumn::element_at(const ArrowArray& array, std::size_t at) const {
  return buffer(array, 1) + at * element_->size;
}

double ArrowColumn::number(const ArrowArray& array, std::size_t row) const {
  const std::size_t at = array.offset + row;
  if (is_null(array, at)) return NAN;
  if (kind_ == Kind::number) return element_->read(element_at(array, at));
  if (kind_ == Kind::boolean) return bit(buffer(array, 1), at) ? 1 : 0;
  if (element_) return element_->read(element_at(array, at)) / per_unit_;
  return static_cast<double>(load<__int128_t>(buffer(array, 1) + 16 * at)) / per_unit_;
}

std::size_t ArrowColumn::list_start(const ArrowArray& array, std::size_t at) const {
  return element_ ? static_cast<std::size_t>(element_->read(element_at(array, at)))
                  : at * fixed_length_;
}

std::size_t ArrowColumn::length(const ArrowArray& array, std::size_t row) const {
  const std::size_t at = array.offset + row;
  return is_null(array, at) ? 0 : list_start(array, at + 1) - list_start(array, at);
}

void ArrowColumn::items(const ArrowArray& array, std::size_t row, std::size_t first,
                        std::span<double> out) const {
  const ArrowArray& values = *array.children[0];
  const std::size_t at = values.offset + list_start(array, array.offset + row) + first;
  values_->element_->read_many(values_->element_at(values, at), out);
  for (std::size_t i = 0; values.null_count != 0 && i < out.size(); ++i) {
    if (is_null(values, at + i)) out[i] = NAN;
  }
}

std::string_view ArrowColumn::string_at(const ArrowArray& array, std::size_t at) const {
  if (element_) {
    const auto begin = static_cast<std::size_t>(element_->read(element_at(array, at)));
    const auto end = static_cast<std::size_t>(element_->read(element_at(array, at + 1)));
    return {buffer(array, 2) + begin, end - begin};
  }
  // A string view holds a length, then up to 12 bytes or a prefix, a buffer index and an offset.
  const char* view = buffer(array, 1) + 16 * at;
  const std::size_t length = load<std::uint32_t>(view);
  if (length <= 12) return {view + 4, length};
  return {buffer(array, 2 + load<std::uint32_t>(view + 8)) + load<std::uint32_t>(view + 12),
          length};
}

std::string_view ArrowColumn::text(const ArrowArray& array, std::size_t row,
                                   std::string& spelled) const {
  const std::size_t at = array.offset + row;
  if (kind_ == Kind::null || is_null(array, at)) return "";
  switch (kind_) {
    case Kind::string: return trimmed(string_at(array, at));
    case Kind::dictionary: {
      const auto index = static_cast<std::size_t>(element_->read(element_at(array, at)));
      return values_->text(*array.dictionary, index, spelled);
    }
    case Kind::boolean: return number(array, row) == 1 ? "True" : "False";
    case Kind::number: return spelled = element_->spell(element_at(array, at));
    case Kind::date: return spelled = iso_date(number(array, row));
    default: return spelled = spell_number(number(array, row));
  }
}

}  // namespace polytome
