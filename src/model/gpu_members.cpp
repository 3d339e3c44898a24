#include "model/gpu_members.hpp"

#include <numeric>

namespace polytome {

GpuMembers::GpuMembers(const ModelParts& model, const Scaling& scaling) : model_(model) {
  for (const Member& member : model.members) {
    const Network& network = member.network();
    scalings_.push_back(scaling.followed_by(network.scaling));
    backends_.push_back(make_backend(
        {.device = Device::cuda}, network.layers, Head::softmax, 0, pool_,
        model.encoder.sparse ? InputForm::sparse : InputForm::dense, network.embedding));
    backends_.back()->write(Backend::Vector::parameters, network.parameters);
  }
}

void GpuMembers::run(const Matrix& features, const Predictor& predictor, const Outputs& outputs) {
  constexpr std::size_t piece = 16'384;
  const std::scoped_lock lock(mutex_);
  std::vector<std::vector<float>> logits(backends_.size());
  for (std::size_t first = 0; first < features.rows; first += piece) {
    std::vector<std::uint32_t> rows(std::min(piece, features.rows - first));
    std::ranges::iota(rows, static_cast<std::uint32_t>(first));
    for (std::size_t m = 0; m < backends_.size(); ++m) {
      logits[m].resize(rows.size() * model_.members[m].network().layers.back().units);
      backends_[m]->logits({.features = features, .scaling = &scalings_[m]}, rows, logits[m]);
    }
    predictor.run_from(logits, {first, rows.size()}, outputs);
  }
}

}  // namespace polytome
