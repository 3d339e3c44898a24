#include "model/predictor.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cpu/decide.hpp"
#include "base/fail.hpp"

namespace polytome {

using cpu::Block;
using cpu::copy_by_row;
using cpu::line_floats;
using cpu::Span;

struct Predictor::Scratch {
  RowBlock block;
  cpu::OwnedBlock member_logits;
  cpu::OwnedBlock logits;
  cpu::OwnedBlock normalized;
};

Predictor::Predictor(const ModelParts& model, Scaling scaling)
    : model_(model),
      scaling_(std::move(scaling)),
      logits_(model.task == Task::binary ? 1 : model.classes.size()) {
  for (const Member& member : model.members) {
    scorers_.push_back(kind_of(member).scorer(member, model.encoder.sparse));
    widths_.push_back(kind_of(member).outputs(member));
    work_ += scorers_.back()->work();
  }
  block_rows_ = scorers_.front()->block_rows();
}

bool Predictor::worth_parallelizing(std::size_t rows) const {
  // Helper threads may be asleep between calls, so they must gain more than they do in training.
  return rows > line_floats && rows * work_ >= 8 * cpu::least_parallel_work;
}

void Predictor::run(const Inputs& inputs, const Outputs& outputs, std::size_t threads) const {
  const Dataset data{.features = inputs.dense, .sparse = inputs.sparse, .scaling = &scaling_};
  const std::size_t rows = inputs.rows();
  if (rows == 0) return;
  if (rows <= line_floats) {
    const FlushSubnormals flush;
    return run_block(data, rows, {0, rows}, outputs);
  }
  ThreadPool pool(worth_parallelizing(rows) ? threads : 1);
  const std::size_t piece = even_piece(divide_up(rows, pool.size()), block_rows_, line_floats);
  pool.run(divide_up(rows, piece), [&](std::size_t task, std::size_t /*worker*/) {
    run_block(data, rows, {task * piece, std::min(piece, rows - task * piece)}, outputs);
  });
}

void Predictor::run_block(const Dataset& data, std::size_t total_rows, Span rows,
                          const Outputs& outputs) const {
  thread_local Scratch scratch;
  scratch.block.reset(kernels_, data, total_rows, rows);
  if (!outputs.activations.empty()) {
    const auto [layer, member] = outputs.activations_of;
    const std::size_t units = outputs.activations.size() / total_rows;
    const Block activations = scratch.normalized.reshape(units, rows.count, kernels_.lanes);
    scorers_[member]->score(scratch.block, layer, activations);
    copy_by_row(activations, units, rows.count, &outputs.activations[rows.first * units]);
  }
  if (outputs.logits.empty() && outputs.probabilities.empty() &&
      outputs.log_probabilities.empty() && outputs.decisions.empty())
    return;
  conclude(rows.first, rows.count, outputs, scratch, [&](std::size_t member, Block out) {
    scorers_[member]->score(scratch.block, std::nullopt, out);
  });
}

void Predictor::run_from(std::span<const std::vector<float>> member_logits, Span rows,
                         const Outputs& outputs) const {
  Scratch scratch;
  for (std::size_t done = 0; done < rows.count; done += block_rows_) {
    const std::size_t count = std::min(block_rows_, rows.count - done);
    conclude(rows.first + done, count, outputs, scratch, [&](std::size_t member, Block out) {
      const std::size_t width = widths_[member];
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
  cpu::decide(model_.task, model_.decision, {logits.data, logits_, rows, 1, logits.stride},
              &outputs.decisions[first * (model_.task == Task::multilabel ? logits_ : 1)]);
}

template <class FindLogits>
void Predictor::combine(std::size_t rows, Block logits, Scratch& scratch,
                        const FindLogits& find_logits) const {
  if (model_.shares.empty()) {
    for (std::size_t m = 0, done = 0; m < scorers_.size(); done += widths_[m++])
      find_logits(m, logits.at(done, 0));
    return;
  }
  const std::vector<float>& biases = model_.calibration.biases;
  for (std::size_t j = 0; j < logits_; ++j)
    std::fill_n(logits[j], rows, biases.empty() ? 0 : biases[j]);
  const Block own = scratch.member_logits.reshape(logits_, rows, kernels_.lanes);
  for (std::size_t m = 0; m < scorers_.size(); ++m) {
    find_logits(m, own);
    const auto weight = static_cast<float>(model_.shares[m] * model_.calibration.scale);
    for (std::size_t j = 0; j < logits_; ++j) {
      for (std::size_t r = 0; r < rows; ++r) logits[j][r] += weight * own[j][r];
    }
  }
}

}  // namespace polytome
