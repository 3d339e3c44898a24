#pragma once

#include "encode/transformer.hpp"
#include "model/gpu_members.hpp"
#include "model/predictor.hpp"
#include "polytome/model.hpp"

namespace polytome {

struct Model::State {
  explicit State(ModelParts checked)
      : parts(std::move(checked)),
        transformer(parts.schema, parts.encoder),
        predictor(parts, transformer.scaling()) {}

  /// The caller has checked the sizes. With remarks in `source`, `threads` must be 1.
  void run(const Cells& cells, const CellSource& source, const Outputs& outputs,
           std::size_t threads) const;

  void run(const Inputs& inputs, const Outputs& outputs, std::size_t threads) const {
    if (!gpu || !outputs.activations.empty()) return predictor.run(inputs, outputs, threads);
    gpu->run(inputs.dense, predictor, outputs);
  }

  ModelParts parts;
  Transformer transformer;
  Predictor predictor;
  std::unique_ptr<GpuMembers> gpu;
};

}  // namespace polytome
