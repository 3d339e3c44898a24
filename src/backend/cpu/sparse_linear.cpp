#include "backend/cpu/sparse_linear.hpp"

#include <Eigen/Core>
#include <cmath>

namespace polytome::cpu {
namespace {

constexpr std::size_t band_floats = 4096;

Eigen::Map<Eigen::ArrayXf> array_at(float* values, std::size_t count) {
  return {values, static_cast<Eigen::Index>(count)};
}

}  // namespace

SparseLinear::SparseLinear(const Dataset& data, Rows rows, const Layer& layer, Head head,
                           ThreadPool& pool)
    : kernels_(kernels()),
      data_(data),
      rows_(rows),
      head_(head),
      pool_(pool),
      layout_({&layer, 1}, Layout::Order::compact, kernels_.lanes, 1, Layout::Input::sparse_tight),
      block_rows_(layer.units > 32 ? 64 : 256),
      block_scores_(divide_up(rows.size(), block_rows_)),
      left_(rows.size() * stride()),
      curvatures_(rows.size() * layer.units),
      row_curvatures_(rows.size()) {
  transpose(data.sparse, rows, {}, layer.inputs, by_feature_);
  for (std::size_t r = 0; r < rows.size(); ++r) by_feature_.add(r, 1);
  by_feature_.end_row();
  parallel_ = (by_feature_.values.size() + layer.inputs) * (layer.units + 8) > 200'000;

  // A band's work is its entries and its lines; a common feature may have one to itself.
  const std::size_t most_lines = divide_up(band_floats, stride());
  const auto most_entries = static_cast<std::int64_t>(divide_up(64 * band_floats, stride() + 16));
  for (std::size_t line = 0; line <= layer.inputs; ++line) {
    if (line == 0 || line == layer.inputs || bands_.back().count == most_lines ||
        by_feature_.starts[line] - by_feature_.starts[bands_.back().first] > most_entries) {
      bands_.push_back({line, 0});
    }
    ++bands_.back().count;
  }
  workers_.reserve(pool.size());
  while (workers_.size() < pool.size()) {
    workers_.push_back({Pass(kernels_, layout_, head, block_rows_),
                        Tape(layout_, block_rows_, kernels_.lanes),
                        OwnedBlock(block_rows_, layer.units, kernels_.lanes),
                        Buffer<float>(most_lines * stride())});
  }
}

Rows SparseLinear::block(std::size_t index) const {
  const std::size_t first = index * block_rows_;
  return rows_.subspan(first, std::min(block_rows_, rows_.size() - first));
}

Score SparseLinear::evaluate(const float* parameters) {
  const std::size_t outputs = layout_.outputs();
  const auto run_block = [&](std::size_t index, std::size_t worker) {
    Worker& mine = workers_[worker];
    const std::size_t first = index * block_rows_;
    const Pass::Job job{data_, parameters, block(index), mine.tape};
    mine.pass.forward(job);
    mine.pass.loss(job);
    block_scores_[index] = mine.tape.score(kernels_, job.rows.size());
    const Block by_row = mine.by_row.block();
    kernels_.transpose(mine.tape.deltas(0), outputs, job.rows.size(), by_row);
    for (std::size_t r = 0; r < job.rows.size(); ++r) {
      std::copy_n(by_row[r], outputs, &left_[(first + r) * stride()]);
    }
    mine.pass.outputs(job, true, &curvatures_[first * outputs]);
    record_curvatures(first, job.rows);
  };
  pool_.run(block_scores_.size(), run_block, parallel_);
  Score total;
  for (const Score& score : block_scores_) total += score;
  return total;
}

void SparseLinear::record_curvatures(std::size_t first, Rows rows) {
  const std::size_t outputs = layout_.outputs();
  const float per_output = 1 / static_cast<float>(outputs);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    auto p = array_at(&curvatures_[(first + r) * outputs], outputs);
    const float weight = data_.weight(rows[r]);
    if (head_ == Head::softmax) {
      row_curvatures_[first + r] = weight * (p * (1 - p)).mean();
      continue;
    }
    for (std::size_t j = 0; j < outputs; ++j) {
      const float y = data_.target(rows[r], j, outputs);
      const float boost =
          data_.positive_weights.empty() ? 1 : 1 - y + data_.positive_weights[j] * y;
      float& value = p.data()[j];
      value = std::isnan(y) ? 0 : weight * per_output * boost * value * (1 - value);
    }
    row_curvatures_[first + r] = p.mean();
  }
}

double SparseLinear::curvature_along(const float* direction) {
  const std::size_t outputs = layout_.outputs();
  const auto biases = Eigen::ArrayXf::Map(direction + layout_.layers()[0].biases,
                                          static_cast<Eigen::Index>(outputs));
  const auto run_block = [&](std::size_t index, std::size_t worker) {
    const Rows rows = block(index);
    const Block changes = workers_[worker].by_row.block();
    kernels_.sparse_multiply(
        {data_.sparse, rows.data(), rows.size(), {direction, stride()}, changes, outputs});
    double sum = 0;
    for (std::size_t r = 0, place = index * block_rows_; r < rows.size(); ++r, ++place) {
      auto change = array_at(changes[r], outputs);
      const auto curvature = array_at(&curvatures_[place * outputs], outputs);
      auto result = array_at(&left_[place * stride()], outputs);
      change += biases;
      if (head_ == Head::softmax) {  // (diag p − p pᵀ) · change
        change -= (curvature * change).sum();
        result = data_.weight(rows[r]) * curvature * change;
      } else {
        result = curvature * change;
      }
      sum += (result * change).sum();
    }
    block_scores_[index].loss = sum;
  };
  pool_.run(block_scores_.size(), run_block, parallel_);
  double total = 0;
  for (const Score& score : block_scores_) total += score.loss;
  return total;
}

void SparseLinear::mean_diagonal(std::span<float> out) {
  const auto run_band = [&](std::size_t band, std::size_t /*worker*/) {
    const auto [first, count] = bands_[band];
    for (std::size_t line = first; line < first + count; ++line) {
      double sum = 0;
      for (std::int64_t e = by_feature_.starts[line]; e < by_feature_.starts[line + 1]; ++e) {
        const double value = by_feature_.values[e];
        sum += value * value * row_curvatures_[by_feature_.indices[e]];
      }
      out[line] = static_cast<float>(sum);
    }
  };
  pool_.run(bands_.size(), run_band, parallel_);
}

void SparseLinear::for_each_band(const BandVisitor& visit) {
  const auto run_band = [&](std::size_t band, std::size_t worker) {
    const Span lines = bands_[band];
    const Block product{workers_[worker].band.data(), stride()};
    kernels_.sparse_multiply({.a = some_rows(by_feature_.view(0), lines.first, lines.count),
                              .lines = lines.count,
                              .b = {left_.data(), stride()},
                              .c = product,
                              .columns = layout_.outputs()});
    visit(band, lines, product);
  };
  pool_.run(bands_.size(), run_band, parallel_);
}

}  // namespace polytome::cpu
