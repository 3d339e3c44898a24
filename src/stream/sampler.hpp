#pragma once

#include "polytome/group.hpp"
#include "readers/reader.hpp"

namespace polytome {

/// Makes a first pass over data that is too large to hold, or is divided among processes. Its
/// sample settles the columns' types, the classes and the encoder.
///
/// Each row draws a number from its place, and the lowest draws stay, so the sample does not depend
/// on how the data is sharded. Labelled rows come first. The sample also has a row of every label,
/// and the rows with a sparse matrix's lowest and highest index. Every process of a group gets the
/// same sample.
class Sampler {
 public:
  Sampler(std::size_t most_bytes, std::optional<std::string> label_separator, Group* group)
      : most_bytes_(most_bytes), separator_(std::move(label_separator)), group_(group) {}

  using Open = std::function<std::unique_ptr<Reader>()>;

  /// Says what the pass learns about the rows that it does not draw.
  enum class Survey {
    none,
    labels,   // Labelled rows are drawn first.
    all,      // Distinct cells are counted too, and another pass adds any of Extremes::missed_by.
    subjects  // That pass adds Relatives too.
  };

  /// The reader's first fetch reads all of this process's part, and then it gives the sample in the
  /// data's order.
  [[nodiscard]] std::unique_ptr<Reader> sample(Open open_part, Survey survey,
                                               ThreadPool& pool) const;

 private:
  class SampleReader;

  std::size_t most_bytes_;
  std::optional<std::string> separator_;
  Group* group_;
};

}  // namespace polytome
