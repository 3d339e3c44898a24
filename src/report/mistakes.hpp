#pragma once

#include <string>
#include <vector>

#include "evaluate/scored_rows.hpp"
#include "model/json.hpp"

namespace polytome {

/// Keeps the wrong answers that the model was surest of.
class Mistakes {
 public:
  explicit Mistakes(const Model& model) : model_(model) {}

  void add(const ScoredRows& rows);
  /// Lists the mistakes, with their cells in the first few `columns`, which are ranked features.
  [[nodiscard]] Json finish(std::span<const std::size_t> columns) const;

 private:
  struct Mistake {
    float confidence = 0;  // The model gave its wrong answer this probability.
    std::size_t truth = 0;
    std::size_t answer = 0;  // For multi-label, `truth` is the label and this is 0 or 1.
    float truth_probability = 0;
    std::size_t place = 0;
    std::vector<std::string> cells;  // [feature]
    std::string file;
    std::string thumbnail;
  };

  [[nodiscard]] std::optional<Mistake> mistake_in(const ScoredRows& rows, std::size_t r) const;
  void describe(const ScoredRows& rows, std::size_t r, Mistake& mistake) const;

  const Model& model_;
  std::vector<Mistake> kept_;  // The most confident mistake comes first.
};

}  // namespace polytome
