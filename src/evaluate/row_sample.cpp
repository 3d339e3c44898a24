#include "evaluate/row_sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"

namespace polytome {

RowSample::RowSample(const Model& model)
    : model_(model),
      indicators_per_row_(model.task() == Task::multilabel ? model.classes().size() : 0),
      inputs_(std::make_unique<InputRows>(model)) {
  const Transformer& transformer = model.state().transformer;
  const std::size_t width =
      model.classes().size() + (transformer.is_sparse() ? 0 : transformer.inputs());
  most_ = std::clamp<std::size_t>(2'000'000 / width, 500, 10'000);
}

void RowSample::add(const ScoredRows& rows) {
  for (std::size_t r = 0; r < rows.cells.rows; ++r) {
    const std::uint64_t draw = Random(0, Stream::permutation, rows.first + r).next();
    if (draw > highest_draw_ || !rows.truth.is_known(r, model_.classes().size())) continue;
    std::ranges::copy(rows.truth.indicators.subspan(r * indicators_per_row_, indicators_per_row_),
                      std::back_inserter(indicators_));
    if (indicators_per_row_ == 0) labels_.push_back(rows.truth.labels[r]);
    draws_.push_back(draw);
    inputs_->append(rows.cells.some(r, 1), rows.source);
    if (size() < 2 * most_) continue;
    settle();
    highest_draw_ = draws_.back();
  }
}

void RowSample::settle() {
  std::vector<std::size_t> order(size());
  std::ranges::iota(order, 0);
  std::ranges::sort(order, {}, [&](std::size_t row) { return draws_[row]; });
  order.resize(std::min(order.size(), most_));

  const auto rearrange = [&]<class T>(std::vector<T>& values, std::size_t width) {
    std::vector<T> kept;
    for (const std::size_t row : order)
      std::copy_n(values.data() + row * width, width, std::back_inserter(kept));
    values = std::move(kept);
  };
  rearrange(draws_, 1);
  rearrange(labels_, indicators_per_row_ > 0 ? 0 : 1);
  rearrange(indicators_, indicators_per_row_);
  auto kept = std::make_unique<InputRows>(model_);
  for (const std::size_t row : order) kept->append(*inputs_, row);
  inputs_ = std::move(kept);
}

}  // namespace polytome
