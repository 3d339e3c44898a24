#include "polytome/model.hpp"

#include "backend/cpu/predictor.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/encoder.hpp"
#include "model/checks.hpp"

namespace polytome {
namespace {

void check_room(std::size_t size, std::size_t rows, std::size_t per_row, std::string_view what) {
  if (size == 0 || size == rows * per_row) return;
  fail<UsageError>("{} of {} need room for {} values, not {}", what, count_of(rows, "row"),
                   rows * per_row, size);
}

Matrix whole_rows(std::span<const float> values, std::size_t features, std::size_t room) {
  if (values.size() % features != 0) {
    fail<UsageError>("{} are not whole rows of {}", count_of(values.size(), "value"),
                     count_of(features, "feature"));
  }
  if (room == 0 && !values.empty()) fail<UsageError>("there is no room for the results");
  return {values.data(), values.size() / features, features};
}

}  // namespace

struct Model::State {
  explicit State(ModelParts checked)
      : parts(std::move(checked)),
        predictor(parts.members, parts.task, scaling_of(parts.encoder)) {}

  ModelParts parts;
  cpu::Predictor predictor;
};

Model::Model(ModelParts parts) {
  check_parts(parts);
  state_ = std::make_shared<const State>(std::move(parts));
}

const ModelParts& Model::parts() const { return state_->parts; }

std::size_t Model::logit_count() const { return task() == Task::binary ? 1 : classes().size(); }

std::vector<double> Model::unscaled_parameters(std::size_t member) const {
  const Network& network = parts().members.at(member).network;
  const Encoder& encoder = parts().encoder;
  const std::size_t units = network.layers[0].units;
  std::vector<double> parameters(network.parameters.begin(), network.parameters.end());
  for (std::size_t i = 0; i < feature_count() * units; ++i) {
    parameters[i] *= encoder.scales[i / units];
    parameters[feature_count() * units + i % units] -= parameters[i] * encoder.centers[i / units];
  }
  return parameters;
}

void Model::run(const Matrix& features, const Outputs& outputs, std::size_t threads) const {
  if (features.columns != feature_count()) {
    fail("the rows have {}, but the model reads {}", count_of(features.columns, "feature"),
         feature_count());
  }
  const std::size_t rows = features.rows;
  if (rows > limits::rows) fail("there are more than {} rows", with_commas(limits::rows));
  check_room(outputs.logits.size(), rows, logit_count(), "the logits");
  check_room(outputs.probabilities.size(), rows, classes().size(), "the probabilities");
  check_room(outputs.log_probabilities.size(), rows, classes().size(), "the log-probabilities");
  check_room(outputs.decisions.size(), rows, task() == Task::multilabel ? classes().size() : 1,
             "the decisions");
  state_->predictor.run(features, outputs, threads);
}

void Model::logits(std::span<const float> rows, std::span<float> out) const {
  run(whole_rows(rows, feature_count(), out.size()), {.logits = out});
}

void Model::probabilities(std::span<const float> rows, std::span<float> out) const {
  run(whole_rows(rows, feature_count(), out.size()), {.probabilities = out});
}

void Model::predict(std::span<const float> rows, std::span<std::int32_t> out) const {
  run(whole_rows(rows, feature_count(), out.size()), {.decisions = out});
}

}  // namespace polytome
