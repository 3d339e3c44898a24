#pragma once

#include "load/feature_columns.hpp"
#include "load/open.hpp"
#include "polytome/predict.hpp"

namespace polytome {

/// Streams a reader's rows through a model.
class ChunkPredictor {
 public:
  using Visitor =
      std::function<void(const Chunk& chunk, const Predictions& predictions, std::size_t worker)>;

  /// `features` are from match_features.
  ChunkPredictor(const Model& model, Reader& reader, std::span<const std::size_t> features,
                 const ReadOptions& options, std::size_t threads);

  /// More text slots may be added before `run`.
  [[nodiscard]] Selection& selection() { return selection_; }
  [[nodiscard]] const FeatureColumns& features() const { return features_; }
  [[nodiscard]] std::size_t workers() const { return pool_.size(); }

  /// Calls the visitors as read_chunks does, and then reports on the cells. `process` may be empty.
  Remarks run(Wanted wanted, const Visitor& process, const Visitor& commit, const Notes& notes);

 private:
  const Model& model_;
  Reader& reader_;
  FeatureColumns features_;
  Selection selection_;
  ThreadPool pool_;
};

/// Sizes the wanted vectors for `rows` rows, and returns them.
Outputs make_room(const Model& model, Wanted wanted, std::size_t rows, Predictions& predictions);

}  // namespace polytome
