#include "backend/cpu/sparse_update.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace polytome::cpu {
namespace {

constexpr std::size_t band_lines = 32;

}  // namespace

SparseUpdate::SparseUpdate(const Kernels& kernels, const Layout& layout, Vectors vectors,
                           std::size_t batch_size, bool lazy, ThreadPool& pool)
    : kernels_(kernels),
      layer_(layout.layers()[0]),
      panel_(layout.panels()[0]),
      vectors_(vectors),
      lazy_(lazy),
      pool_(pool),
      used_(layer_.inputs),
      places_(layer_.inputs),
      by_row_(batch_size, layer_.units, kernels.lanes),
      penalties_(divide_up(layer_.inputs, band_lines)),
      updated_at_(layer_.inputs),
      log_kept_at_(layer_.inputs) {
  std::iota(used_.data(), used_.data() + used_.size(), 0);
  std::ranges::iota(places_, 0);
  while (gradients_.size() < pool.size())
    gradients_.emplace_back(band_lines, layer_.units, kernels.lanes);
}

void SparseUpdate::begin(const SparseMatrix& features, Rows batch) {
  if (lazy_) {
    used_.resize(0);
    for (const std::size_t row : batch) {
      for (std::int64_t e = features.starts[row]; e < features.starts[row + 1]; ++e) {
        const auto line = static_cast<std::uint32_t>(features.indices[e]);
        if (places_[line] < used_.size() && used_[places_[line]] == line) continue;
        places_[line] = used_.size();
        *used_.extend(1) = line;
        if (log_kept_ != 0) catch_up(line);
      }
    }
  }
  transpose(features, batch, places_, used_.size(), by_line_);
}

void SparseUpdate::catch_up(std::size_t line) {
  const double missed = log_kept_ - std::exchange(log_kept_at_[line], log_kept_);
  if (missed == 0) return;
  const auto kept = static_cast<float>(std::exp(missed));
  for (float& weight : std::span(vectors_.parameters + line * panel_.stride, layer_.units))
    weight *= kept;
}

void SparseUpdate::settle() {
  for (std::size_t line = 0; log_kept_ != 0 && line < layer_.inputs; ++line) catch_up(line);
}

void SparseUpdate::archive_state(Archive& archive) {
  archive("lazy.step", step_);
  archive("lazy.log_kept", log_kept_);
  archive("lazy.updated_at", updated_at_);
  archive("lazy.log_kept_at", log_kept_at_);
}

double SparseUpdate::finish(const UpdateRule& rule, ConstBlock deltas, std::size_t rows,
                            bool parallel) {
  ++step_;
  log_kept_ += std::log(std::max(1.0 - rule.decay, 1e-30));
  kernels_.transpose(deltas, layer_.units, rows, by_row_.block());
  penalties_.resize(divide_up(used_.size(), band_lines));
  const auto run_band = [&](std::size_t band, std::size_t worker) {
    const std::size_t first = band * band_lines;
    penalties_[band] = update_band(rule, {first, std::min(band_lines, used_.size() - first)},
                                   gradients_[worker].block());
  };
  pool_.run(penalties_.size(), run_band, parallel);

  const FlushSubnormals flush;
  float* biases = gradients_[0].block().data;
  std::fill_n(biases, layer_.units, 0.0F);
  kernels_.add_row_sums(deltas, layer_.units, rows, biases);
  update(rule, layer_.biases, biases, 0);
  return std::accumulate(penalties_.data(), penalties_.data() + penalties_.size(), 0.0);
}

double SparseUpdate::update_band(const UpdateRule& rule, Span band, Block gradient) {
  kernels_.sparse_multiply({.a = some_rows(by_line_.view(0), band.first, band.count),
                            .lines = band.count,
                            .b = by_row_.block(),
                            .c = gradient,
                            .columns = layer_.units});
  double penalty = 0;
  for (std::size_t i = 0; i < band.count; ++i) {
    const std::size_t line = used_[band.first + i];
    const auto steps = static_cast<double>(step_ - std::exchange(updated_at_[line], step_));
    // However long a line was idle, its penalty must not push its weights past zero.
    const double l2 = std::min(layer_.l2 * steps, std::max(layer_.l2, 0.1 / rule.rate));
    log_kept_at_[line] = log_kept_;
    penalty += l2 / 2 * update(rule, line * panel_.stride, gradient[i], l2);
  }
  return penalty;
}

float SparseUpdate::update(const UpdateRule& rule, std::size_t offset, const float* gradient,
                           double l2) {
  return kernels_.update(rule, {.parameters = {vectors_.parameters + offset},
                                .first_moments = vectors_.first_moments + offset,
                                .second_moments = vectors_.second_moments + offset,
                                .gradient = {gradient},
                                .lines = 1,
                                .columns = layer_.units,
                                .l2 = static_cast<float>(l2)});
}

}  // namespace polytome::cpu
