#pragma once

#include "automatic/plan.hpp"

namespace polytome {

/// An embedding, and the gains with which its outputs start.
struct FirstEmbedding {
  Embedding embedding;
  std::vector<float> gains;
  double energy = 0;  // roughly, the mean squared length of its output
};

/// Cuts each dense input that has more than two values into cells once, so that each member can
/// then place its own ramps cheaply, and from the labels of its own training rows alone.
class KnotPlacer {
 public:
  KnotPlacer(const Prepared& prepared, const Plan& plan);

  [[nodiscard]] FirstEmbedding place(const Recipe& recipe, Rows training, std::uint64_t seed) const;

 private:
  struct Column {
    std::uint32_t input = 0;
    std::vector<float> lows;  // Per cell: its least and greatest value, and the rows up to its end.
    std::vector<float> highs;
    std::vector<double> ranks;
    std::vector<std::uint8_t> cells;  // per sampled row
  };

  static Column cut(std::span<const float> values);
  /// The cells after which the classes' rates jump, clearest first.
  [[nodiscard]] std::vector<std::size_t> find_jumps(const Column& column,
                                                    std::span<const std::uint32_t> places,
                                                    std::size_t most) const;

  const Prepared& prepared_;
  const Plan& plan_;
  std::vector<std::uint32_t> sample_;  // ascending
  std::vector<Column> columns_;
};

}  // namespace polytome
