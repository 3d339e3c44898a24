#include "encode/column_kind.hpp"

#include "base/fail.hpp"
#include "encode/category.hpp"
#include "encode/date.hpp"
#include "encode/number.hpp"
#include "encode/text.hpp"

namespace polytome {

const ColumnKind& kind_of(ColumnType type) {
  switch (type) {
    case ColumnType::number:
    case ColumnType::boolean: return number_kind();
    case ColumnType::category: return category_kind();
    case ColumnType::date: return date_kind();
    case ColumnType::text: return text_kind();
    case ColumnType::identifier: break;
  }
  fail("an identifier cannot be one of a model's columns");
}

}  // namespace polytome
