#include "backend/cpu/predictor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "backend/cpu/forward.hpp"
#include "base/fail.hpp"

namespace polytome::cpu {

struct Predictor::Scratch {
  Buffer<std::uint32_t> rows;
  OwnedBlock by_row;
  OwnedBlock by_feature;
  std::array<OwnedBlock, 2> hidden;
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

Predictor::Predictor(std::span<const Member> members, Task task, bool sparse, Scaling scaling)
    : kernels_(kernels()), task_(task), scaling_(std::move(scaling)) {
  for (const Member& member : members) {
    by_unit_.emplace_back(member.network, Layout::Order::by_unit, kernels_.lanes, sparse);
    if (!sparse)
      by_input_.emplace_back(member.network, Layout::Order::by_input, kernels_.lanes, false);
    logits_ += member.network.layers.back().units;
  }
}

bool Predictor::worth_sharing(std::size_t rows) const {
  // Helpers may be asleep between calls, so sharing must gain more than it does in training.
  const Layout& layout = by_unit_.front().layout;
  return rows > block_rows(layout) && cpu::worth_sharing(layout, rows * by_unit_.size() / 8);
}

void Predictor::run(const Inputs& inputs, const Outputs& outputs, std::size_t threads) const {
  const std::size_t block = block_rows(by_unit_.front().layout);
  const std::size_t rows = inputs.rows();
  Team team(worth_sharing(rows) ? threads : 1);
  team.run(divide_up(rows, block), [&](std::size_t task, std::size_t /*worker*/) {
    run_block(inputs, task * block, std::min(block, rows - task * block), outputs);
  });
}

void Predictor::run_block(const Inputs& inputs, std::size_t first, std::size_t rows,
                          const Outputs& outputs) const {
  thread_local Scratch scratch;
  const std::size_t lanes = kernels_.lanes;
  const bool sparse = by_input_.empty();
  const bool few = 2 * rows <= lanes;
  const std::size_t columns = sparse ? 0 : inputs.dense.columns;
  const Block by_row = scratch.by_row.reshape(rows, columns, lanes);
  const Block by_feature = scratch.by_feature.reshape(columns, rows, lanes);
  if (!sparse) {
    scratch.rows.resize(rows);
    std::iota(scratch.rows.data(), scratch.rows.data() + rows, static_cast<std::uint32_t>(first));
    gather_rows(kernels_, inputs.dense, scaling_, scratch.rows.span(), {0, columns}, by_row);
    if (!few) kernels_.transpose(by_row, rows, columns, by_feature);
  }

  // A binary model's classes get the scores −z and z.
  const std::size_t classes = task_ == Task::binary ? 2 : logits_;
  const Block scores = scratch.logits.reshape(classes, rows, lanes);
  const Block logits = scores.at(classes - logits_, 0);
  for (std::size_t m = 0, done = 0; m < by_unit_.size(); done += by_unit_[m++].layout.outputs()) {
    if (sparse) {
      forward_sparse(by_unit_[m], some_rows(inputs.sparse, first, rows), logits.at(done, 0),
                     scratch);
    } else if (few) {
      forward_few(by_input_[m], by_row, rows, logits.at(done, 0), scratch);
    } else {
      forward_many(by_unit_[m], by_feature, rows, logits.at(done, 0), scratch);
    }
  }
  for (std::size_t j = 0; j < logits_; ++j) {
    const auto overflowed = [](float z) { return !std::isfinite(z); };
    if (std::count_if(logits[j], logits[j] + rows, overflowed) > 0) {
      fail("the model's scores overflow float32; the features are far outside the training range");
    }
  }
  if (task_ == Task::binary) std::transform(logits[0], logits[0] + rows, scores[0], std::negate());

  const auto normalize = [&](std::span<float> out, bool logarithm) {
    if (out.empty()) return;
    const Block normalized = scratch.normalized.reshape(classes, rows, lanes);
    kernels_.normalize(task_ == Task::multiclass ? Head::softmax : Head::sigmoid, logarithm, scores,
                       normalized, classes, rows);
    copy_by_row(normalized, classes, rows, &out[first * classes]);
  };
  normalize(outputs.probabilities, false);
  normalize(outputs.log_probabilities, true);
  if (!outputs.logits.empty()) copy_by_row(logits, logits_, rows, &outputs.logits[first * logits_]);
  if (!outputs.decisions.empty()) {
    decide(logits, rows, &outputs.decisions[first * (task_ == Task::multilabel ? logits_ : 1)]);
  }
}

void Predictor::forward_sparse(const Packed& network, const SparseMatrix& inputs, Block logits,
                               Scratch& scratch) const {
  const PackedLayer& layer = network.layout.layers()[0];
  const Block sums = scratch.hidden[0].reshape(layer.units, inputs.rows, kernels_.lanes);
  weigh_sparse_inputs(kernels_, network.layout.panels()[0], network.parameters.data(), inputs,
                      nullptr, inputs.rows,
                      scratch.by_row.reshape(inputs.rows, layer.units, kernels_.lanes), sums);
  kernels_.activate(layer.activation, &network.parameters[layer.biases], sums, layer.units,
                    inputs.rows);
  if (network.layout.layers().size() > 1)
    return forward_many(network, sums, inputs.rows, logits, scratch, 1);
  for (std::size_t j = 0; j < layer.units; ++j) std::copy_n(sums[j], inputs.rows, logits[j]);
}

void Predictor::forward_many(const Packed& network, ConstBlock inputs, std::size_t rows,
                             Block logits, Scratch& scratch, std::size_t first_layer) const {
  const auto& layers = network.layout.layers();
  for (std::size_t l = first_layer; l < layers.size(); ++l) {
    const Block outputs = l + 1 == layers.size() ? logits
                                                 : scratch.hidden[l % 2].reshape(
                                                       layers[l].units, rows, kernels_.lanes);
    forward_layer(kernels_, network.layout, layers[l], network.parameters.data(), inputs, outputs,
                  rows);
    inputs = outputs;
  }
}

// The same sums in the same order as forward_many, with units across the lanes in place of rows.
void Predictor::forward_few(const Packed& network, ConstBlock by_row, std::size_t rows,
                            Block logits, Scratch& scratch) const {
  const auto& layers = network.layout.layers();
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
    for (std::size_t r = 0; r < rows; ++r) logits[j][r] = inputs[r][j];
  }
}

void Predictor::decide(ConstBlock logits, std::size_t rows, std::int32_t* out) const {
  for (std::size_t r = 0; r < rows; ++r) {
    if (task_ == Task::multiclass) {
      std::size_t best = 0;
      float largest = logits[0][r];
      for (std::size_t j = 1; j < logits_; ++j) {
        best = logits[j][r] > largest ? j : best;
        largest = std::max(largest, logits[j][r]);
      }
      *out++ = static_cast<std::int32_t>(best);
    } else {
      for (std::size_t j = 0; j < logits_; ++j) *out++ = logits[j][r] > 0 ? 1 : 0;
    }
  }
}

}  // namespace polytome::cpu
