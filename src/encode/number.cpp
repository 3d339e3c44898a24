#include "encode/number.hpp"

#include <cmath>

#include "base/limits.hpp"

namespace polytome {
namespace {

class GapIndicator final : public ColumnEncoder {
 public:
  void apply(const InputCell& cell, InputRow inputs) const override {
    if (std::isnan(cell.number())) inputs.put(0, 1);
  }
};

class NumberKind final : public ColumnKind {
 public:
  NumberScaling fit(const TrainingColumn& data, ColumnEncoding& encoding) const override {
    encoding.indicator = data.moments.has_gaps[data.column.slot];
    return scaling_for(data.moments, data.column.slot, data.plan);
  }

  [[nodiscard]] bool is_valid(const ColumnEncoding& encoding) const override {
    return encoding.categories.empty() && encoding.ngrams.empty() && encoding.weights.empty();
  }

  [[nodiscard]] std::size_t input_count(const ColumnEncoding& encoding) const override {
    return encoding.indicator ? 1 : 0;
  }

  [[nodiscard]] std::vector<std::string> input_names(
      const ColumnEncoding& encoding) const override {
    std::vector<std::string> names(input_count(encoding), ".missing");
    return names;
  }

  [[nodiscard]] std::unique_ptr<ColumnEncoder> encoder(const ColumnEncoding& /*encoding*/,
                                                       NumberScaling /*scaling*/) const override {
    return std::make_unique<GapIndicator>();
  }
};

}  // namespace

const ColumnKind& number_kind() {
  static const NumberKind kind;
  return kind;
}

NumberScaling scaling_for(const ColumnMoments& moments, std::size_t slot, const EncoderPlan& plan) {
  const double mean = moments.means[slot];
  if (plan.scales && !plan.is_image)
    return {mean, standardizing_scale(mean, moments.variances[slot]), mean};
  // Biases have no penalty, so centering leaves the optimum as it is and only saves digits.
  return {plan.centers ? mean : 0, plan.scales ? 1.0F / 255 : 1, mean};
}

std::vector<std::uint32_t> rows_for_quantiles(Rows rows, std::size_t columns) {
  const std::size_t count =
      std::min(rows.size(), std::clamp<std::size_t>(1'000'000 / (columns + 1), 1'000, 10'000));
  std::vector<std::uint32_t> sample(count);
  for (std::size_t i = 0; i < count; ++i) sample[i] = rows[i * rows.size() / count];
  return sample;
}

std::pair<double, double> robust_spread(std::span<double> values) {
  const auto place = [&](double fraction) {
    return values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  };
  // Each quantile is sought only between two that are already in their places.
  const auto quantile = [&](double fraction, auto from, auto to) {
    if (from <= place(fraction) && place(fraction) < to)
      std::nth_element(from, place(fraction), to);
    return *place(fraction);
  };
  const double median = quantile(0.5, values.begin(), values.end());
  const double lower = quantile(0.25, values.begin(), place(0.5));
  const double upper = quantile(0.75, place(0.5) + 1, values.end());
  const double lowest = quantile(0.01, values.begin(), place(0.25));
  const double highest = quantile(0.99, place(0.75) + 1, values.end());
  // The mean of the three middle values is as robust as the median, and is no one row's cell.
  const auto middle = place(0.5);
  const double below =
      middle == values.begin()
          ? median
          : *std::max_element(place(0.25) - (place(0.25) == middle ? 1 : 0), middle);
  const double above = middle + 1 == values.end()
                           ? median
                           : *std::min_element(middle + 1, std::max(place(0.75) + 1, middle + 2));
  return {median + (below - median + above - median) / 3,
          std::max(upper - lower, (highest - lowest) / 6)};
}

float standardizing_scale(double mean, double variance) {
  const double deviation = std::sqrt(variance);
  // A spread within rounding of the mean, as between 0.3 and 0.1 + 0.2, is no signal.
  const double noise = std::max(1e-14 * std::abs(mean), 1 / limits::magnitude);
  return deviation > noise ? static_cast<float>(1 / deviation) : 1;
}

}  // namespace polytome
