// Finds what each column of a new model's table holds.
#pragma once

#include "base/notes.hpp"
#include "base/thread_pool.hpp"
#include "data/examples.hpp"
#include "data/first_release.hpp"
#include "data/remarks.hpp"

namespace polytome {

/// Returns the columns that looked numeric in the first rows, but must be read as text. `gaps` is
/// indexed like Table::columns.
std::vector<std::size_t> misread_columns(const Table& table, const Remarks& gaps);

/// Keeps the columns that have a type, in order, each in the kind of slot that its type needs.
void arrange_columns(Table& table, Remarks& gaps);

/// Gives every column a type, and takes out identifiers and blank columns. Afterwards numbers and
/// booleans lie in order in the number slots, and all else in the text slots.
void settle_types(Table& table, Remarks gaps, ThreadPool& pool, const Notes& notes, Rules rules);

/// Returns a line such as "3 numbers: 'a', 'b', 'c'" for each type that occurs.
std::vector<std::string> describe_types(std::span<const std::string> names,
                                        std::span<const ColumnType> types);

/// Takes features out of a table whose types are settled, and out of its schema.
void leave_out(std::span<const std::size_t> features, Examples& examples);

}  // namespace polytome
