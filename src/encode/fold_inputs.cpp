#include "encode/fold_inputs.hpp"

#include <cmath>
#include <ranges>

namespace polytome {
namespace {

/// Holds the squared norms of one part of a row, and the factor that makes them equal.
struct Lengths {
  float before = 0;
  float after = 0;
  float factor = 1;
};

void scale_entries(const SparseMatrix& matrix, const FoldEncoding& encoding, float* out) {
  const std::vector<float>& factors = encoding.scaling.factors;
  std::vector<std::uint32_t> part_of(factors.size());  // Part 0 has the inputs outside the others.
  for (const auto& [part, range] : std::views::enumerate(encoding.keep_length))
    std::fill_n(part_of.data() + range.first, range.count, part + 1);
  std::vector<Lengths> parts(encoding.keep_length.size() + 1);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    const auto entries = std::views::iota(matrix.starts[row], matrix.starts[row + 1]);
    std::ranges::fill(parts, Lengths());
    for (const std::int64_t e : entries) {
      out[e] = matrix.values[e] * factors[matrix.indices[e]];
      Lengths& part = parts[part_of[matrix.indices[e]]];
      part.before += matrix.values[e] * matrix.values[e];
      part.after += out[e] * out[e];
    }
    for (Lengths& part : std::span(parts).subspan(1))
      part.factor = part.after > 0 ? std::sqrt(part.before / part.after) : 1;
    for (const std::int64_t e : entries) out[e] *= parts[part_of[matrix.indices[e]]].factor;
  }
}

}  // namespace

FoldInputs::FoldInputs(const Dataset& of_model, const FoldEncoding& encoding) : data_(of_model) {
  if (encoding.scaling.empty()) return;
  if (const SparseMatrix& sparse = of_model.sparse; is_given(sparse)) {
    values_.resize(sparse.starts[sparse.rows]);
    scale_entries(sparse, encoding, values_.data());
    data_.sparse.values = values_.data();
  } else {
    scaling_ = of_model.scaling->followed_by(encoding.scaling);
    data_.scaling = &scaling_;
  }
}

void adopt_scaling(const InputScaling& scaling, Network& network) {
  if (!network.embedding.empty()) {
    network.scaling = scaling;
    return;
  }
  const Layer& first = network.layers[0];
  float* biases = &network.parameters[first.inputs * first.units];
  for (std::size_t j = 0; j < scaling.factors.size(); ++j) {
    float* weights = &network.parameters[j * first.units];
    for (std::size_t u = 0; u < first.units; ++u) {
      weights[u] *= scaling.factors[j];
      biases[u] -= weights[u] * scaling.offsets[j];
    }
  }
}

}  // namespace polytome
