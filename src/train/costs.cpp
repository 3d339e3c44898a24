#include "train/costs.hpp"

#include <array>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/labels.hpp"
#include "data/numbers.hpp"
#include "readers/reader.hpp"

namespace polytome {
namespace {

bool lists_pairs(const Header& header) {
  const auto is = [&](std::size_t j, std::string_view name) {
    return loose_key(header.columns[j]) == name;
  };
  return header.columns.size() == 3 && (is(0, "actual") || is(0, "true")) && is(1, "predicted") &&
         is(2, "cost");
}

}  // namespace

std::vector<Cost> read_costs(const std::filesystem::path& path) {
  const auto reader = open_reader(path, {.options = {.header = true}});
  const Header& header = reader->header();
  const bool pairs = lists_pairs(header);
  Selection selection;
  for (std::size_t j = 0; j < header.columns.size(); ++j) {
    if (j == 0 || !header.columns[j].empty()) selection.texts.push_back(j);
  }
  std::vector<Cost> costs;
  ThreadPool pool(1);
  read_chunks(*reader, selection, pool, {}, [&](const Chunk& chunk, std::size_t /*worker*/) {
    for (std::size_t r = 0; r < chunk.rows; ++r) {
      for (std::size_t slot = pairs ? 2 : 1; slot < selection.texts.size(); ++slot) {
        const std::size_t j = selection.texts[slot];
        const std::string_view cell = chunk.text(r, slot);
        if (cell.empty()) continue;
        const double cost = read_number(cell, header.hints[j].decimal).value;
        if (!std::isfinite(cost))
          fail("{}: {} is not a cost; give a number", cell_name(header, chunk.places[r], j),
               quote(cell));
        costs.push_back({std::string(chunk.text(r, 0)),
                         pairs ? std::string(chunk.text(r, 1)) : header.columns[j], cost});
      }
    }
  });
  if (costs.empty())
    fail("{} has no costs; give a row per true class and a column per predicted class",
         header.source);
  return costs;
}

std::vector<float> cost_matrix(std::span<const Cost> costs, const ModelParts& model) {
  if (model.task == Task::multilabel) {
    fail<UsageError>("`costs` needs one class per row; for multi-label, give `class_weight`");
  }
  const std::size_t classes = model.classes.size();
  std::vector<float> matrix(classes * classes, 1);
  for (std::size_t j = 0; j < classes; ++j) matrix[j * classes + j] = 0;
  std::vector<bool> given(matrix.size());
  LabelIndex index(model.classes);
  const auto class_of = [&](const std::string& name) {
    const auto found = static_cast<std::size_t>(index(name));
    if (found >= classes)
      fail("`costs` names {}, but the classes are {}", quote(name), quote_some(model.classes));
    return found;
  };
  for (const auto& [actual, predicted, cost] : costs) {
    const std::size_t at = class_of(actual) * classes + class_of(predicted);
    if (given[at])
      fail("`costs` lists answering {} where the truth is {} twice", quote(predicted),
           quote(actual));
    if (!(cost >= 0 && cost <= limits::magnitude)) {
      fail("`costs` needs one number, 0 or more, for answering {} where the truth is {}",
           quote(predicted), quote(actual));
    }
    given[at] = true;
    matrix[at] = static_cast<float>(cost);
  }
  return matrix;
}

}  // namespace polytome
