#include "automatic/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/csv_cell.hpp"

namespace polytome {

std::vector<std::vector<float>> truth_quantiles(const HeldOut& held, const Logits& probabilities) {
  constexpr std::size_t most = 999;
  std::vector<std::vector<float>> lists(probabilities.cols() + 1);
  for (Eigen::Index j = 0; j < probabilities.cols(); ++j) {
    for (Eigen::Index i = 0; i < held.size(); ++i) {
      if (!held.is_of_class(i, j)) continue;
      lists[j].push_back(lists.back().emplace_back(probabilities(i, j)));
    }
  }
  for (std::vector<float>& list : lists) {
    std::ranges::sort(list);
    if (list.size() <= most) continue;
    // A new value still falls below the k-th of m with probability at most k / (m + 1).
    for (std::size_t k = 1; k <= most; ++k)
      list[k - 1] = list[k * (list.size() + 1) / (most + 1) - 1];
    list.resize(most);
  }
  return lists;
}

std::vector<Suspect> find_suspects(const HeldOut& held, const Logits& probabilities,
                                   const Examples& examples) {
  std::vector<Suspect> suspects;
  for (Eigen::Index i = 0; i < held.size(); ++i) {
    const std::size_t index = held.rows[i] / examples.copies;
    Suspect suspect{
        .index = index, .place = examples.table.place_of(index), .probability = INFINITY};
    for (Eigen::Index j = 0; held.labels.empty() && j < probabilities.cols(); ++j) {
      const float p = probabilities(i, j);
      const float agreement = held.targets(i, j) > 0.5F ? p : 1 - p;
      if (std::isnan(held.targets(i, j)) || agreement >= suspect.probability) continue;
      suspect = {suspect.index,      suspect.place, static_cast<std::size_t>(j),
                 p > 0.5F ? 1U : 0U, agreement,     std::max(p, 1 - p)};
    }
    if (!held.labels.empty()) {
      suspect.label = held.labels[i];
      suspect.probability = probabilities(i, held.labels[i]);
      suspect.suggested_probability = probabilities.row(i).maxCoeff(&suspect.suggested);
    }
    suspects.push_back(suspect);
  }
  // A row that is merely hard has no clear rival, and so comes after one that does.
  const auto lead = [](const Suspect& s) {
    return std::pair(s.probability - s.suggested_probability, s.probability);
  };
  std::ranges::stable_sort(suspects, {}, lead);
  const std::size_t outvoted =
      std::ranges::count_if(suspects, [&](const Suspect& s) { return lead(s).first < 0; });
  suspects.resize(std::max(outvoted, (suspects.size() + 9) / 10));
  for (Suspect& suspect : suspects)
    suspect.file = examples.files.empty() ? "" : examples.files[suspect.index];
  return suspects;
}

std::string suspects_to_csv(const Model& model, std::span<const Suspect> suspects) {
  const bool by_file = !suspects.empty() && !suspects[0].file.empty();
  std::string text =
      fmt::format("{},index,label,suggested,p_label,p_suggested\n", by_file ? "file" : "row");
  for (const Suspect& suspect : suspects) {
    append_csv(by_file ? suspect.file : place_name(suspect.place), text);
    text += fmt::format(",{},", suspect.index);
    append_csv(model.classes().at(suspect.label), text);
    append_csv(model.task() == Task::multilabel ? std::to_string(suspect.suggested)
                                                : model.classes().at(suspect.suggested),
               text += ',');
    text += fmt::format(",{:.4g},{:.4g}\n", suspect.probability, suspect.suggested_probability);
  }
  return text;
}

}  // namespace polytome
