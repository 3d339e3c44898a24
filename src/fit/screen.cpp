#include "fit/screen.hpp"

#include "load/column_types.hpp"
#include "load/identifiers.hpp"
#include "load/leaks.hpp"
#include "load/split_keys.hpp"
#include "load/subjects.hpp"
#include "load/target_check.hpp"

namespace polytome {
namespace {

std::vector<Caveat> group_by_subject(Examples& examples) {
  const std::vector<SubjectColumn> found = find_subjects(examples);
  std::vector<std::size_t> identifiers;
  std::vector<Caveat> caveats;
  for (const SubjectColumn& subject : found) {
    if (!subject.is_identifier && !caveats.empty()) break;
    const TableColumn& column = examples.table.columns[subject.feature];
    const auto kind =
        subject.is_identifier ? Caveat::Kind::subject_left_out : Caveat::Kind::held_out_by_subject;
    caveats.push_back({kind, column.name, {}, 0, *column.type});
    if (subject.is_identifier) identifiers.push_back(subject.feature);
  }
  if (found.empty() || identifiers.size() == examples.table.columns.size()) return {};
  group_by_column(found[0].feature, examples);
  if (examples.schema.roles.empty()) {
    examples.ignored.append_range(identifiers);
  } else {
    leave_out(identifiers, examples);
  }
  return caveats;
}

std::vector<Caveat> screen_columns(Examples& examples, const Run& run) {
  const bool has_own_split = !examples.groups.empty() || !examples.times.empty();
  std::vector<Caveat> caveats;
  if (run.validation_fraction(examples.rows()) > 0 && !has_own_split &&
      run.rules() == Rules::current)
    caveats = group_by_subject(examples);
  for (Caveat& leak : find_leaks(examples)) {
    if (!std::ranges::contains(caveats, leak.column, &Caveat::column))
      caveats.push_back(std::move(leak));
  }
  return caveats;
}

/// A matrix has no columns with names and types, so it is lent some. Its counters cannot be left
/// out, and are ignored instead.
std::vector<Caveat> screen_matrix(Examples& examples, const Run& run) {
  Table& table = examples.table;
  std::vector<Caveat> caveats;
  for (std::size_t j = 0; j < table.numbers.columns; ++j) {
    const TableColumn& column = table.columns.emplace_back(
        TableColumn{.name = fmt::format("x{}", j), .type = ColumnType::number, .slot = j});
    if (examples.ignored.size() + 1 == table.numbers.columns ||
        !is_numeric_identifier(table, column))
      continue;
    examples.ignored.push_back(j);
    caveats.push_back({Caveat::Kind::counter_ignored, column.name});
  }
  for (Caveat& caveat : screen_columns(examples, run)) {
    if (!std::ranges::contains(caveats, caveat.column, &Caveat::column))
      caveats.push_back(std::move(caveat));
  }
  table.columns.clear();
  return caveats;
}

}  // namespace

std::vector<Caveat> screen(Examples& examples, const Run& run) {
  // A target that has a name may be the wrong column. Labels in an array were meant as classes, as
  // in scikit-learn, and are refused only where the automatic model would score them.
  const bool has_name = !examples.schema.target_names.empty();
  if ((has_name || run.is_automatic()) && !examples.image && !examples.has_given_classes &&
      run.rules() == Rules::current)
    require_classes(examples);
  const bool is_matrix =
      examples.table.columns.empty() && examples.schema.shape.size() == 1 && !examples.image;
  return is_matrix && run.is_automatic() ? screen_matrix(examples, run)
                                         : screen_columns(examples, run);
}

}  // namespace polytome
