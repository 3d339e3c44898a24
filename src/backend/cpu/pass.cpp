#include "backend/cpu/pass.hpp"

#include <algorithm>
#include <array>

#include "base/random.hpp"

namespace polytome::cpu {

Tape::Tape(const Layout& layout, std::size_t rows, std::size_t lanes, bool by_row)
    : scores_(2, rows, lanes) {
  for (const Panel& panel : layout.panels()) {
    inputs_.emplace_back(layout.sparse() && panel.layer == 0 ? 0 : rows, panel.inputs.count, lanes);
  }
  for (const PackedLayer& layer : layout.layers()) {
    const bool is_sparse = layout.sparse() && deltas_.empty();
    deltas_.emplace_back(layer.units, rows, lanes);
    deltas_by_row_.emplace_back(by_row || !(layout.panel_of(layer).by_unit || is_sparse) ? rows : 0,
                                layer.units, lanes);
  }
}

Score Tape::score(const Kernels& kernels, std::size_t rows) {
  std::array<float, 2> sums{};
  kernels.add_row_sums(scores_.block(), sums.size(), rows, sums.data());
  return {sums[0], sums[1]};
}

void Tape::gradient(const Kernels& kernels, const Panel& panel, const Tile& tile, std::size_t rows,
                    Block weights, float* biases, bool add) {
  const auto multiply = [&](const float* a, std::size_t line_step, std::size_t depth_step,
                            Block b) {
    kernels.multiply({a, line_step, depth_step, b, weights, tile.lines, tile.columns, rows, add});
  };
  const Block in = inputs(tile.panel).at(0, tile.inputs.first);
  if (deltas_by_row(panel.layer).data == nullptr) {
    const Block by_unit = deltas(panel.layer).at(tile.units.first, 0);
    multiply(by_unit.data, by_unit.stride, 1, in);
    if (tile.owns_biases) kernels.add_row_sums(by_unit, tile.units.count, rows, biases);
    return;
  }
  const Block by_row = deltas_by_row(panel.layer).at(0, tile.units.first);
  panel.by_unit ? multiply(by_row.data, 1, by_row.stride, in)
                : multiply(in.data, 1, in.stride, by_row);
  static constexpr float one = 1;
  if (tile.owns_biases)
    kernels.multiply({&one, 0, 0, by_row, {biases, 0}, 1, tile.units.count, rows, true});
}

Pass::Pass(const Kernels& kernels, const Layout& layout, Head head, std::size_t most_rows,
           const Gains* gains)
    : kernels_(kernels),
      layout_(layout),
      head_(head),
      gains_(gains),
      targets_(layout.outputs(), most_rows, kernels.lanes),
      labels_(round_up(most_rows, kernels.lanes)),
      weights_(round_up(most_rows, kernels.lanes)) {
  activations_.emplace_back(layout.sparse() ? 0 : layout.inputs(), most_rows, kernels.lanes);
  if (layout.sparse()) sparse_sums_.reshape(most_rows, layout.layers()[0].units, kernels.lanes);
  for (const PackedLayer& layer : layout.layers()) {
    activations_.emplace_back(layer.units, most_rows, kernels.lanes);
  }
}

Dropout Pass::dropout(const Job& job, std::size_t layer) const {
  const double rate = layout_.layers()[layer].dropout;
  if (!job.dropout_key || rate == 0) return {};
  return {
      .rate = static_cast<float>(rate),
      .key = static_cast<std::uint32_t>(Random(*job.dropout_key, Stream::dropout, layer).next()),
      .first_row = static_cast<std::uint32_t>(job.batch_row)};
}

void Pass::forward(const Job& job) {
  if (layout_.sparse()) {
    forward_of(job).weigh_sparse(job.data.sparse, job.rows, sparse_sums_.block(),
                                 activations_[1].block());
  }
  for (std::size_t slice = 0; slice < layout_.slices() && !layout_.sparse(); ++slice) {
    forward_slice(job, slice, activations_[1].block(), slice > 0);
  }
  forward_after_first_sums(job);
}

void Pass::forward_slice(const Job& job, std::size_t slice, Block sums, bool add) {
  const std::size_t rows = job.rows.size();
  const Panel& panel = layout_.panels()[slice];
  const Block by_row = job.tape.inputs(slice).at(job.tape_row, 0);
  const Block by_feature = activations_[0].block();
  const Span columns = gains_ != nullptr ? Span{0, job.data.features.columns} : panel.inputs;
  Dropout mask = dropout(job, 0);
  if (panel.dots && mask.rate == 0) {
    return forward_of(job).gather_and_weigh(panel, job.data, job.rows, job.upcoming, by_row, true,
                                            sums, add);
  }
  gather_rows(kernels_, job.data, job.rows, columns, by_row);
  kernels_.transpose(by_row, rows, columns.count, by_feature);
  if (gains_ != nullptr) {
    kernels_.embed(gains_->embedding(), gains_->values().data(), by_feature, columns.count,
                   by_feature, rows);
  }
  mask.key += panel.inputs.first;
  if (mask.rate > 0) kernels_.drop(mask, by_feature, panel.inputs.count, rows);
  if (mask.rate > 0 || gains_ != nullptr) {
    // The tape's padding must stay zero, whatever a wider slice left in these lines.
    for (std::size_t j = panel.inputs.count; j % kernels_.lanes != 0; ++j) {
      std::fill_n(by_feature[j], by_feature.stride, 0.0F);
    }
    kernels_.transpose(by_feature, panel.inputs.count, rows, by_row);
  }
  forward_of(job).weigh(panel, panel.dots ? by_row : by_feature, sums, add);
}

void Pass::forward_from_slices(const Job& job, std::span<OwnedBlock> sums) {
  const Block total = activations_[1].block();
  for (std::size_t s = 1; s < sums.size(); ++s) {
    kernels_.add(s == 1 ? sums[0].block().at(0, job.tape_row) : total,
                 sums[s].block().at(0, job.tape_row), total, layout_.layers()[0].units,
                 job.rows.size());
  }
  forward_after_first_sums(job);
}

void Pass::forward_after_first_sums(const Job& job) {
  const auto outputs_of = [&](std::size_t l) { return activations_[l + 1].block(); };
  forward_of(job).finish(layout_.layers().size(), outputs_of, [&](std::size_t l, Block inputs) {
    if (const Dropout mask = dropout(job, l); mask.rate > 0)
      kernels_.drop(mask, inputs, layout_.layers()[l].inputs, job.rows.size());
  });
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
       .smoothing = data.smoothing,
       .factor = job.loss_factor,
       .deltas = job.tape.deltas(layout_.layers().size() - 1).at(0, job.tape_row),
       .losses = job.tape.losses() + job.tape_row,
       .accuracy = job.tape.accuracy() + job.tape_row});
}

void Pass::curvatures(const Job& job) {
  const Block values = job.tape.deltas(layout_.layers().size() - 1).at(0, job.tape_row);
  kernels_.normalize(head_, false, activations_.back().block(), values, layout_.outputs(),
                     job.rows.size());
  for (std::size_t j = 0; j < layout_.outputs(); ++j) {
    for (std::size_t r = 0; r < job.rows.size(); ++r)
      values[j][r] *= weights_[r] * (1 - values[j][r]);
  }
}

void Pass::backward(const Job& job) {
  const std::size_t rows = job.rows.size();
  for (std::size_t l = layout_.layers().size() - 1; l > 0; --l) {
    const PackedLayer& layer = layout_.layers()[l];
    const Block inputs = activations_[l].block();
    const Dropout mask = dropout(job, l);
    kernels_.transpose(inputs, layer.inputs, rows,
                       job.tape.inputs(layer.panel).at(job.tape_row, 0));
    const Block earlier_deltas = job.tape.deltas(l - 1).at(0, job.tape_row);
    kernels_.multiply({.a = job.parameters + layout_.panel_of(layer).offset,
                       .a_line_step = layout_.panel_of(layer).input_step(),
                       .a_depth_step = layout_.panel_of(layer).unit_step(),
                       .b = job.tape.deltas(l).at(0, job.tape_row),
                       .c = earlier_deltas,
                       .lines = layer.inputs,
                       .columns = rows,
                       .depth = layer.units});
    if (mask.rate > 0) kernels_.drop(mask, earlier_deltas, layer.inputs, rows);
    kernels_.apply_slope(layout_.layers()[l - 1].activation, inputs, 1 - mask.rate, earlier_deltas,
                         layer.inputs, rows);
  }
  for (std::size_t l = 0; l < layout_.layers().size(); ++l) {
    const Block by_row = job.tape.deltas_by_row(l);
    if (by_row.data == nullptr) continue;
    kernels_.transpose(job.tape.deltas(l).at(0, job.tape_row), layout_.layers()[l].units, rows,
                       by_row.at(job.tape_row, 0));
  }
}

// Dropout and slopes treat every value alike, so here rows and units change places in their calls.
void Pass::run_by_row(const Job& job) {
  const std::size_t rows = job.rows.size();
  const std::vector<PackedLayer>& layers = layout_.layers();
  const std::size_t last = layers.size() - 1;
  Tape& tape = job.tape;
  const Forward forward = forward_of(job);
  gather_rows(kernels_, job.data, job.rows, {0, layout_.inputs()}, tape.inputs(0));
  const auto outputs_of = [&](std::size_t l) {
    return l < last ? tape.inputs(l + 1) : tape.deltas_by_row(last);
  };
  const auto drop = [&](std::size_t l, Block inputs) {
    if (const Dropout mask = dropout(job, l); mask.rate > 0)
      kernels_.drop(mask, inputs, rows, layers[l].inputs);
  };
  const Block logits = forward.run_by_row(layers.size(), tape.inputs(0), outputs_of, drop);
  kernels_.transpose(logits, rows, layout_.outputs(), activations_.back().block());
  loss(job);
  kernels_.transpose(tape.deltas(last), layout_.outputs(), rows, tape.deltas_by_row(last));
  for (std::size_t l = last; l > 0; --l) {
    const Block earlier = tape.deltas_by_row(l - 1);
    forward.multiply_by_row(layout_.panel_of(layers[l]), true, tape.deltas_by_row(l), earlier);
    drop(l, earlier);
    kernels_.apply_slope(layers[l - 1].activation, tape.inputs(l), 1 - dropout(job, l).rate,
                         earlier, rows, layers[l].inputs);
    clear_padding(kernels_, earlier, rows, layers[l].inputs);
  }
}

void Pass::outputs(const Job& job, bool as_probabilities, float* out) {
  const Block logits = activations_.back().block();
  const Block result = as_probabilities ? targets_.block() : logits;
  if (as_probabilities)
    kernels_.normalize(head_, false, logits, result, layout_.outputs(), job.rows.size());
  copy_by_row(result, layout_.outputs(), job.rows.size(), out);
}

}  // namespace polytome::cpu
