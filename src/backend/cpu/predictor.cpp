#include "backend/cpu/predictor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "backend/cpu/decide.hpp"
#include "backend/cpu/forward.hpp"
#include "base/fail.hpp"

namespace polytome::cpu {

struct Predictor::Scratch {
  Buffer<std::uint32_t> rows;
  OwnedBlock by_row;
  OwnedBlock by_feature;
  std::array<OwnedBlock, 2> hidden;
  OwnedBlock embedded;
  OwnedBlock embedded_by_row;
  OwnedBlock member_logits;
  OwnedBlock logits;
  OwnedBlock normalized;
};

Predictor::Packed::Packed(const Network& network, Layout::Order order, std::size_t lanes,
                          bool sparse)
    : layout(network.layers, order, lanes, 1,
             sparse ? Layout::Sparsity::tight : Layout::Sparsity::dense),
      parameters(layout.size()) {
  layout.pack(network.parameters, parameters.data());
}

Predictor::Predictor(const ModelParts& model, Scaling scaling)
    : kernels_(kernels()),
      model_(model),
      scaling_(std::move(scaling)),
      logits_(model.task == Task::binary ? 1 : model.classes.size()) {
  const bool sparse = model.encoder.sparse;
  for (const Member& member : model.members) {
    by_unit_.emplace_back(member.network, Layout::Order::by_unit, kernels_.lanes, sparse);
    work_ += by_unit_.back().layout.work();
    if (!sparse)
      by_input_.emplace_back(member.network, Layout::Order::by_input, kernels_.lanes, false);
  }
  block_rows_ = block_rows(by_unit_.front().layout);
}

bool Predictor::worth_sharing(std::size_t rows) const {
  // Helpers may be asleep between calls, so sharing must gain more than it does in training.
  return rows > block_rows_ &&
         cpu::worth_sharing(by_unit_.front().layout, rows * by_unit_.size() / 8);
}

void Predictor::run(const Inputs& inputs, const Outputs& outputs, std::size_t threads) const {
  const std::size_t rows = inputs.rows();
  Team team(worth_sharing(rows) ? threads : 1);
  team.run(divide_up(rows, block_rows_), [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = task * block_rows_;
    run_block(inputs, first, std::min(block_rows_, rows - first), outputs);
  });
}

void Predictor::run_block(const Inputs& inputs, std::size_t first, std::size_t rows,
                          const Outputs& outputs) const {
  thread_local Scratch scratch;
  const std::size_t lanes = kernels_.lanes;
  const bool sparse = by_input_.empty();
  const std::size_t columns = sparse ? 0 : inputs.dense.columns;
  const Block by_row = scratch.by_row.reshape(rows, columns, lanes);
  const Block by_feature = scratch.by_feature.reshape(columns, rows, lanes);
  if (!sparse) {
    scratch.rows.resize(rows);
    std::iota(scratch.rows.data(), scratch.rows.data() + rows, static_cast<std::uint32_t>(first));
    gather_rows(kernels_, inputs.dense, scaling_, scratch.rows.span(), {0, columns}, by_row);
    if (2 * rows > lanes) kernels_.transpose(by_row, rows, columns, by_feature);
  }

  const Inputs block = sparse ? Inputs{.sparse = some_rows(inputs.sparse, first, rows)} : inputs;
  if (!outputs.activations.empty()) {
    const std::size_t units = outputs.activations.size() / inputs.rows();
    const Block activations = scratch.normalized.reshape(units, rows, lanes);
    run_member(outputs.activations_of, block, rows, activations, scratch);
    copy_by_row(activations, units, rows, &outputs.activations[first * units]);
  }
  if (outputs.logits.size() + outputs.probabilities.size() + outputs.log_probabilities.size() +
          outputs.decisions.size() ==
      0)
    return;

  // A binary model's classes get the scores −z and z.
  const std::size_t classes = model_.task == Task::binary ? 2 : logits_;
  const Block scores = scratch.logits.reshape(classes, rows, lanes);
  const Block logits = scores.at(classes - logits_, 0);
  combine(block, rows, logits, scratch);
  for (std::size_t j = 0; j < logits_; ++j) {
    const auto overflowed = [](float z) { return !std::isfinite(z); };
    if (std::count_if(logits[j], logits[j] + rows, overflowed) > 0) {
      fail("the model's scores overflow float32; the features are far outside the training range");
    }
  }
  if (model_.task == Task::binary)
    std::transform(logits[0], logits[0] + rows, scores[0], std::negate());

  const auto normalize = [&](std::span<float> out, bool logarithm) {
    if (out.empty()) return;
    const Block normalized = scratch.normalized.reshape(classes, rows, lanes);
    kernels_.normalize(model_.task == Task::multiclass ? Head::softmax : Head::sigmoid, logarithm,
                       scores, normalized, classes, rows);
    copy_by_row(normalized, classes, rows, &out[first * classes]);
  };
  normalize(outputs.probabilities, false);
  normalize(outputs.log_probabilities, true);
  if (!outputs.logits.empty()) copy_by_row(logits, logits_, rows, &outputs.logits[first * logits_]);
  if (outputs.decisions.empty()) return;
  decide(model_.task, model_.decision, {logits.data, logits_, rows, 1, logits.stride},
         &outputs.decisions[first * (model_.task == Task::multilabel ? logits_ : 1)]);
}

void Predictor::combine(const Inputs& block, std::size_t rows, Block logits,
                        Scratch& scratch) const {
  const auto last_of = [&](std::size_t m) {
    return LayerIndex{by_unit_[m].layout.layers().size() - 1, m};
  };
  if (model_.shares.empty()) {
    for (std::size_t m = 0, done = 0; m < by_unit_.size(); done += by_unit_[m++].layout.outputs()) {
      run_member(last_of(m), block, rows, logits.at(done, 0), scratch);
    }
    return;
  }
  const std::vector<float>& biases = model_.calibration.biases;
  for (std::size_t j = 0; j < logits_; ++j)
    std::fill_n(logits[j], rows, biases.empty() ? 0 : biases[j]);
  const Block own = scratch.member_logits.reshape(logits_, rows, kernels_.lanes);
  for (std::size_t m = 0; m < by_unit_.size(); ++m) {
    run_member(last_of(m), block, rows, own, scratch);
    const auto weight = static_cast<float>(model_.shares[m] * model_.calibration.scale);
    for (std::size_t j = 0; j < logits_; ++j) {
      for (std::size_t r = 0; r < rows; ++r) logits[j][r] += weight * own[j][r];
    }
  }
}

// Dense inputs are in the scratch, by row and, unless there are few rows, by feature.
void Predictor::run_member(LayerIndex last, const Inputs& block, std::size_t rows, Block out,
                           Scratch& scratch) const {
  const std::size_t member = last.member;
  const std::size_t depth = last.layer + 1;
  if (by_input_.empty()) return forward_sparse(by_unit_[member], depth, block.sparse, out, scratch);
  const bool few = 2 * rows <= kernels_.lanes;
  Block by_row = scratch.by_row.block();
  Block by_feature = scratch.by_feature.block();
  if (const Embedding& embedding = model_.members[member].network.embedding; !embedding.empty()) {
    const std::size_t inputs = by_unit_[member].layout.inputs();
    const Block embedded = scratch.embedded.reshape(inputs, rows, kernels_.lanes);
    if (few) kernels_.transpose(by_row, rows, block.dense.columns, by_feature);
    kernels_.embed(embedding, nullptr, by_feature, block.dense.columns, embedded, rows);
    by_feature = embedded;
    if (few) {
      by_row = scratch.embedded_by_row.reshape(rows, inputs, kernels_.lanes);
      kernels_.transpose(embedded, inputs, rows, by_row);
    }
  }
  if (few) return forward_few(by_input_[member], depth, by_row, rows, out, scratch);
  forward_many(by_unit_[member], {0, depth}, by_feature, rows, out, scratch);
}

void Predictor::forward_sparse(const Packed& network, std::size_t depth, const SparseMatrix& inputs,
                               Block out, Scratch& scratch) const {
  const PackedLayer& layer = network.layout.layers()[0];
  const Block sums = scratch.hidden[0].reshape(layer.units, inputs.rows, kernels_.lanes);
  weigh_sparse_inputs(kernels_, network.layout.panels()[0], network.parameters.data(), inputs,
                      nullptr, inputs.rows,
                      scratch.by_row.reshape(inputs.rows, layer.units, kernels_.lanes), sums);
  kernels_.activate(layer.activation, &network.parameters[layer.biases], sums, layer.units,
                    inputs.rows);
  if (depth > 1) return forward_many(network, {1, depth - 1}, sums, inputs.rows, out, scratch);
  for (std::size_t j = 0; j < layer.units; ++j) std::copy_n(sums[j], inputs.rows, out[j]);
}

void Predictor::forward_many(const Packed& network, Span layers, ConstBlock inputs,
                             std::size_t rows, Block out, Scratch& scratch) const {
  const std::size_t end = layers.first + layers.count;
  for (std::size_t l = layers.first; l < end; ++l) {
    const PackedLayer& layer = network.layout.layers()[l];
    const Block outputs =
        l + 1 == end ? out : scratch.hidden[l % 2].reshape(layer.units, rows, kernels_.lanes);
    forward_layer(kernels_, network.layout, layer, network.parameters.data(), inputs, outputs,
                  rows);
    inputs = outputs;
  }
}

// The same sums in the same order as forward_many, with units across the lanes in place of rows.
void Predictor::forward_few(const Packed& network, std::size_t depth, ConstBlock by_row,
                            std::size_t rows, Block out, Scratch& scratch) const {
  const auto layers = std::span(network.layout.layers()).first(depth);
  ConstBlock inputs = by_row;
  for (std::size_t l = 0; l < layers.size(); ++l) {
    const PackedLayer& layer = layers[l];
    const Panel& panel = network.layout.panel_of(layer);
    const Block outputs = scratch.hidden[l % 2].reshape(rows, layer.units, kernels_.lanes);
    kernels_.multiply({.a = inputs.data,
                       .a_line_step = inputs.stride,
                       .a_depth_step = 1,
                       .b = {&network.parameters[panel.offset], panel.stride},
                       .c = outputs,
                       .lines = rows,
                       .columns = layer.units,
                       .depth = layer.inputs});
    const float* biases = &network.parameters[layer.biases];
    for (std::size_t r = 0; r < rows; ++r) {
      const float no_bias = 0;
      std::transform(biases, biases + layer.units, outputs[r], outputs[r], std::plus());
      kernels_.activate(layer.activation, &no_bias, outputs.at(r, 0), 1, layer.units);
    }
    inputs = outputs;
  }
  for (std::size_t j = 0; j < layers.back().units; ++j) {
    for (std::size_t r = 0; r < rows; ++r) out[j][r] = inputs[r][j];
  }
}

}  // namespace polytome::cpu
