#include "backend/cpu/pass.hpp"

#include "backend/cpu/forward.hpp"
#include "base/random.hpp"

namespace polytome::cpu {

Tape::Tape(const Layout& layout, std::size_t rows, std::size_t lanes)
    : losses_(round_up(rows, lanes)), accuracy_(round_up(rows, lanes)) {
  for (const PackedLayer& layer : layout.layers()) {
    inputs_.emplace_back(rows, layer.inputs, lanes);
    deltas_.emplace_back(layer.units, rows, lanes);
  }
}

Score Tape::score(std::size_t rows) const {
  Score sum;
  for (std::size_t r = 0; r < rows; ++r) sum += {losses_[r], accuracy_[r]};
  return sum;
}

Pass::Pass(const Kernels& kernels, const Layout& layout, Head head, std::size_t most_rows)
    : kernels_(kernels),
      layout_(layout),
      head_(head),
      targets_(layout.outputs(), most_rows, kernels.lanes),
      labels_(round_up(most_rows, kernels.lanes)),
      weights_(round_up(most_rows, kernels.lanes)) {
  activations_.emplace_back(layout.inputs(), most_rows, kernels.lanes);
  for (const PackedLayer& layer : layout.layers()) {
    activations_.emplace_back(layer.units, most_rows, kernels.lanes);
  }
}

Dropout Pass::dropout(const Job& job, std::size_t layer) const {
  const double rate = layout_.layers()[layer].dropout;
  if (!job.dropout_key || rate == 0) return {};
  return {.rate = static_cast<float>(rate),
          .key = static_cast<std::uint32_t>(Random(*job.dropout_key, Stream::dropout, layer).next()),
          .first_row = static_cast<std::uint32_t>(job.batch_row)};
}

void Pass::forward(const Job& job) {
  const std::size_t rows = job.rows.size();
  gather_block(kernels_, job.data.features, *job.data.scaling, job.rows,
               job.tape.inputs(0).at(job.tape_row, 0), activations_[0].block());
  for (std::size_t l = 0; l < layout_.layers().size(); ++l) {
    const PackedLayer& layer = layout_.layers()[l];
    const Block inputs = activations_[l].block();
    if (const Dropout mask = dropout(job, l); mask.rate > 0) {
      kernels_.drop(mask, inputs, layer.inputs, rows);
    }
    forward_layer(kernels_, layer, job.parameters, inputs, activations_[l + 1].block(), rows);
  }
}

void Pass::loss(const Job& job) {
  const Dataset& data = job.data;
  const bool has_labels = !data.labels.empty();
  const Block targets = targets_.block();
  for (std::size_t r = 0; r < job.rows.size(); ++r) {
    const std::size_t row = job.rows[r];
    weights_[r] = data.weight(row);
    if (has_labels) {
      labels_[r] = static_cast<float>(data.labels[row]);
    } else {
      const float* row_targets = data.targets + row * data.target_stride;
      for (std::size_t j = 0; j < layout_.outputs(); ++j) targets[j][r] = row_targets[j];
    }
  }
  kernels_.loss(
      {.head = head_,
       .outputs = layout_.outputs(),
       .rows = job.rows.size(),
       .logits = activations_.back().block(),
       .labels = has_labels ? labels_.data() : nullptr,
       .targets = targets,
       .weights = weights_.data(),
       .positive_weights = data.positive_weights.empty() ? nullptr : data.positive_weights.data(),
       .factor = job.loss_factor,
       .deltas = job.tape.deltas(layout_.layers().size() - 1).at(0, job.tape_row),
       .losses = job.tape.losses() + job.tape_row,
       .accuracy = job.tape.accuracy() + job.tape_row});
}

void Pass::backward(const Job& job) {
  const std::size_t rows = job.rows.size();
  for (std::size_t l = layout_.layers().size(); l-- > 0;) {
    const PackedLayer& layer = layout_.layers()[l];
    const Block inputs = activations_[l].block();
    const Dropout mask = dropout(job, l);
    // The gathered features are on the tape already, unless dropout changed them.
    if (l > 0 || mask.rate > 0) {
      kernels_.transpose(inputs, layer.inputs, rows, job.tape.inputs(l).at(job.tape_row, 0));
    }
    if (l == 0) break;

    const Block earlier_deltas = job.tape.deltas(l - 1).at(0, job.tape_row);
    kernels_.multiply({.a = job.parameters + layer.weights,
                       .a_line_step = 1,
                       .a_depth_step = layer.stride,
                       .b = job.tape.deltas(l).at(0, job.tape_row),
                       .c = earlier_deltas,
                       .lines = layer.inputs,
                       .columns = rows,
                       .depth = layer.units});
    if (mask.rate > 0) kernels_.drop(mask, earlier_deltas, layer.inputs, rows);
    kernels_.apply_slope(layout_.layers()[l - 1].activation, inputs, 1 - mask.rate, earlier_deltas,
                         layer.inputs, rows);
  }
}

void Pass::probabilities(const Job& job, float* out) {
  const Block result = targets_.block();
  kernels_.normalize(head_, false, activations_.back().block(), result, layout_.outputs(),
                     job.rows.size());
  copy_by_row(result, layout_.outputs(), job.rows.size(), out);
}

}  // namespace polytome::cpu
