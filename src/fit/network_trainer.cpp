#include "fit/network_trainer.hpp"

namespace polytome {

NetworkTrainer::NetworkTrainer(const Problem& problem, const Member& member)
    : problem_(problem),
      layers_(member.network().layers),
      parameter_count_(member.network().parameters.size()),
      backend_(make_backend(
          problem.options, layers_, problem.head,
          most_batch_rows(*problem.options.batch_size, problem.training_rows, problem.feed),
          problem.pool, form_of(problem.training, *problem.options.lazy),
          member.network().embedding)),
      batches_(*backend_, problem.training, problem.training_rows, problem.options, problem.seed,
               member.optimizer, problem.feed) {
  backend_->write(Backend::Vector::parameters, member.network().parameters);
  if (member.optimizer.first_moments.empty()) return;
  backend_->write(Backend::Vector::first_moments, member.optimizer.first_moments);
  backend_->write(Backend::Vector::second_moments, member.optimizer.second_moments);
}

void NetworkTrainer::read(Network& network) {
  backend_->read(Backend::Vector::parameters, network.parameters);
  const std::span<const float> gains = backend_->gains();
  const std::size_t units = layers_[0].units;
  for (std::size_t i = 0; i < gains.size() * units; ++i) network.parameters[i] *= gains[i / units];
}

OptimizerState NetworkTrainer::optimizer_state() {
  const std::vector<float> zeros(parameter_count_);
  OptimizerState state{batches_.steps(), batches_.epochs(), zeros, zeros};
  backend_->read(Backend::Vector::first_moments, state.first_moments);
  backend_->read(Backend::Vector::second_moments, state.second_moments);
  return state;
}

void NetworkTrainer::validate(Epoch& epoch) {
  if (problem_.validation_rows.empty()) return;
  double penalty = 0;
  if (std::ranges::any_of(layers_, [](const Layer& layer) { return layer.l2 > 0; })) {
    Network network{layers_, std::vector<float>(parameter_count_)};
    read(network);
    penalty = penalty_of(network);
  }
  problem_.validate(*backend_, penalty, epoch);
}

void NetworkTrainer::archive_state(Archive& archive) {
  backend_->archive_state(archive);
  batches_.archive_state(archive);
}

}  // namespace polytome
