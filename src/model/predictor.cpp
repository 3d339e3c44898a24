#include "model/predictor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "backend/cpu/decide.hpp"
#include "backend/cpu/forward.hpp"
#include "base/fail.hpp"

namespace polytome::cpu {

struct Predictor::Scratch {
  Buffer<std::uint32_t> rows;  // Of this block, and then of the next.
  OwnedBlock piece;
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
             sparse                      ? Layout::Input::sparse_tight
             : network.embedding.empty() ? Layout::Input::dense
                                         : Layout::Input::embedded),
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
    for_blocks_.emplace_back(member.network, Layout::Order::compact, kernels_.lanes, sparse);
    transposes_ = transposes_ || !for_blocks_.back().layout.panels()[0].dots;
    work_ += for_blocks_.back().layout.work();
    if (!sparse)
      for_few_.emplace_back(member.network, Layout::Order::by_input, kernels_.lanes, false);
  }
  block_rows_ = block_rows(for_blocks_.front().layout);
}

bool Predictor::worth_parallelizing(std::size_t rows) const {
  // Helpers may be asleep between calls, so sharing must gain more than it does in training.
  return rows > line_floats &&
         cpu::worth_parallelizing(for_blocks_.front().layout, rows * for_blocks_.size() / 8);
}

void Predictor::run(const Inputs& inputs, const Outputs& outputs, std::size_t threads) const {
  const std::size_t rows = inputs.rows();
  if (rows > 0 && rows <= line_floats) {
    const FlushSubnormals flush;
    return run_block(inputs, 0, rows, outputs);
  }
  ThreadPool pool(worth_parallelizing(rows) ? threads : 1);
  const std::size_t piece = even_piece(divide_up(rows, pool.size()), block_rows_, line_floats);
  pool.run(rows == 0 ? 0 : divide_up(rows, piece), [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = task * piece;
    run_block(inputs, first, std::min(piece, rows - first), outputs);
  });
}

void Predictor::run_block(const Inputs& inputs, std::size_t first, std::size_t rows,
                          const Outputs& outputs) const {
  thread_local Scratch scratch;
  const std::size_t lanes = kernels_.lanes;
  const bool sparse = for_few_.empty();
  const std::size_t columns = sparse ? 0 : inputs.dense.columns;
  scratch.rows.resize(std::min(2 * rows, inputs.rows() - first));
  std::iota(scratch.rows.data(), scratch.rows.data() + scratch.rows.size(),
            static_cast<std::uint32_t>(first));
  if (const bool few = are_few(rows, lanes); !sparse && (few || transposes_)) {
    const Block by_row = scratch.by_row.reshape(rows, columns, lanes);
    gather_rows(kernels_, inputs.dense, scaling_, scratch.rows.span().first(rows), {0, columns},
                by_row);
    clear_padding(kernels_, by_row, rows, columns);
    const Block by_feature = scratch.by_feature.reshape(transposes_ ? columns : 0, rows, lanes);
    if (!few) kernels_.transpose(by_row, rows, columns, by_feature);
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
  conclude(first, rows, outputs, scratch, [&](std::size_t member, Block out) {
    run_member({for_blocks_[member].layout.layers().size() - 1, member}, block, rows, out, scratch);
  });
}

void Predictor::run_from(std::span<const std::vector<float>> member_logits, Span rows,
                         const Outputs& outputs) const {
  Scratch scratch;
  for (std::size_t done = 0; done < rows.count; done += block_rows_) {
    const std::size_t count = std::min(block_rows_, rows.count - done);
    conclude(rows.first + done, count, outputs, scratch, [&](std::size_t member, Block out) {
      const std::size_t width = for_blocks_[member].layout.outputs();
      for (std::size_t i = 0; i < count * width; ++i)
        out[i % width][i / width] = member_logits[member][done * width + i];
    });
  }
}

template <class FindLogits>
void Predictor::conclude(std::size_t first, std::size_t rows, const Outputs& outputs,
                         Scratch& scratch, const FindLogits& find_logits) const {
  const std::size_t lanes = kernels_.lanes;
  // A binary model's classes get the scores −z and z.
  const std::size_t classes = model_.task == Task::binary ? 2 : logits_;
  const Block scores = scratch.logits.reshape(classes, rows, lanes);
  const Block logits = scores.at(classes - logits_, 0);
  combine(rows, logits, scratch, find_logits);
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

template <class FindLogits>
void Predictor::combine(std::size_t rows, Block logits, Scratch& scratch,
                        const FindLogits& find_logits) const {
  if (model_.shares.empty()) {
    for (std::size_t m = 0, done = 0; m < for_blocks_.size();
         done += for_blocks_[m++].layout.outputs()) {
      find_logits(m, logits.at(done, 0));
    }
    return;
  }
  const std::vector<float>& biases = model_.calibration.biases;
  for (std::size_t j = 0; j < logits_; ++j)
    std::fill_n(logits[j], rows, biases.empty() ? 0 : biases[j]);
  const Block own = scratch.member_logits.reshape(logits_, rows, kernels_.lanes);
  for (std::size_t m = 0; m < for_blocks_.size(); ++m) {
    find_logits(m, own);
    const auto weight = static_cast<float>(model_.shares[m] * model_.calibration.scale);
    for (std::size_t j = 0; j < logits_; ++j) {
      for (std::size_t r = 0; r < rows; ++r) logits[j][r] += weight * own[j][r];
    }
  }
}

// Dense inputs are in the scratch: by row if there are few, and by feature if a member needs that.
void Predictor::run_member(LayerIndex last, const Inputs& block, std::size_t rows, Block out,
                           Scratch& scratch) const {
  const std::size_t member = last.member;
  const std::size_t depth = last.layer + 1;
  const Packed& network = for_blocks_[member];
  const bool few = are_few(rows, kernels_.lanes);
  if (network.layout.sparse() || (network.layout.panels()[0].dots && !few))
    return forward_from_rows(network, depth, block, rows, out, scratch);
  Block by_row = scratch.by_row.block();
  Block by_feature = scratch.by_feature.block();
  if (const Embedding& embedding = model_.members[member].network.embedding; !embedding.empty()) {
    const std::size_t inputs = for_blocks_[member].layout.inputs();
    const Block embedded = scratch.embedded.reshape(inputs, rows, kernels_.lanes);
    if (few) kernels_.transpose(by_row, rows, block.dense.columns, by_feature);
    kernels_.embed(embedding, nullptr, by_feature, block.dense.columns, embedded, rows);
    by_feature = embedded;
    if (few) {
      by_row = scratch.embedded_by_row.reshape(rows, inputs, kernels_.lanes);
      kernels_.transpose(embedded, inputs, rows, by_row);
    }
  }
  if (few) return forward_few(for_few_[member], depth, by_row, rows, out, scratch);
  forward_many(network, {0, depth}, by_feature, rows, out, scratch);
}

// For a first layer that reads its rows where they are.
void Predictor::forward_from_rows(const Packed& network, std::size_t depth, const Inputs& block,
                                  std::size_t rows, Block out, Scratch& scratch) const {
  const PackedLayer& layer = network.layout.layers()[0];
  const Panel& panel = network.layout.panels()[0];
  const float* parameters = network.parameters.data();
  const Block sums = scratch.hidden[0].reshape(layer.units, rows, kernels_.lanes);
  const Block piece = scratch.piece.reshape(
      rows, panel.dots ? dot_piece(layer.inputs) : layer.units, kernels_.lanes);
  if (panel.dots) {
    const Rows both = scratch.rows.span();
    gather_and_weigh(kernels_, panel, parameters,
                     {block.dense, scaling_, both.first(rows), both.subspan(rows)}, piece, false,
                     sums);
  } else {
    weigh_sparse_inputs(kernels_, panel, parameters, block.sparse, nullptr, rows, piece, sums);
  }
  kernels_.activate(layer.activation, parameters + layer.biases, sums, layer.units, rows);
  if (depth > 1) return forward_many(network, {1, depth - 1}, sums, rows, out, scratch);
  for (std::size_t j = 0; j < layer.units; ++j) std::copy_n(sums[j], rows, out[j]);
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
    const Block outputs = scratch.hidden[l % 2].reshape(rows, layers[l].units, kernels_.lanes);
    forward_layer_by_row(kernels_, network.layout, layers[l], network.parameters.data(), inputs,
                         outputs, rows);
    inputs = outputs;
  }
  for (std::size_t j = 0; j < layers.back().units; ++j) {
    for (std::size_t r = 0; r < rows; ++r) out[j][r] = inputs[r][j];
  }
}

}  // namespace polytome::cpu
