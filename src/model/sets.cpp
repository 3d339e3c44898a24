#include "base/fail.hpp"
#include "polytome/predict.hpp"

namespace polytome {

std::vector<float> set_thresholds(const Model& model, double coverage, bool per_class) {
  if (!(coverage > 0 && coverage < 1))
    fail<UsageError>("`coverage` takes a number between 0 and 1, such as 0.9, not {}", coverage);
  const auto& quantiles = model.parts().validation.quantiles;
  if (quantiles.empty())
    fail<UsageError>("`coverage` needs a calibrated model; train one with `model` auto");
  std::vector<float> thresholds;
  for (std::size_t j = 0; j < model.classes().size(); ++j) {
    // A new row's value falls below the k-th of m held-out ones with probability k / (m + 1).
    const std::vector<float>& sorted = per_class ? quantiles[j] : quantiles.back();
    const auto k =
        static_cast<std::size_t>((1 - coverage) * static_cast<double>(sorted.size() + 1) + 1e-9);
    // The slack admits a row that ties with the threshold, whatever the rounding.
    thresholds.push_back(
        k == 0 || sorted.empty() ? 0 : sorted[std::min(k, sorted.size()) - 1] * (1 - 1e-6F));
  }
  return thresholds;
}

}  // namespace polytome
