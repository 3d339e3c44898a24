#pragma once

#include "backend/cpu/predictor.hpp"
#include "data/transformer.hpp"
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

  ModelParts parts;
  Transformer transformer;
  cpu::Predictor predictor;
};

}  // namespace polytome
