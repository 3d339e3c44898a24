#include "polytome/model.hpp"

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "data/examples.hpp"
#include "model/checks.hpp"
#include "model/state.hpp"
#include "model/widen.hpp"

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

void check_sizes(const Model& model, std::size_t rows, std::size_t columns,
                 const Outputs& outputs) {
  require_matrix_fits(model.parts(), columns);
  const std::size_t classes = model.classes().size();
  if (rows > limits::rows) fail("there are more than {} rows", with_commas(limits::rows));
  check_room(outputs.logits.size(), rows, model.logit_count(), "the logits");
  check_room(outputs.probabilities.size(), rows, classes, "the probabilities");
  check_room(outputs.log_probabilities.size(), rows, classes, "the log-probabilities");
  check_room(outputs.decisions.size(), rows, model.task() == Task::multilabel ? classes : 1,
             "the decisions");
  if (outputs.activations.empty()) return;
  check_room(outputs.activations.size(), rows, model.layer(outputs.activations_of).units,
             "the activations");
}

}  // namespace

void Model::State::run(const Cells& cells, const CellSource& source, const Outputs& outputs,
                       std::size_t threads) const {
  if (transformer.passes(cells)) return run(Inputs{cells.numbers, cells.sparse}, outputs, threads);
  const std::size_t piece = transformer.piece_rows();
  ThreadPool pool(predictor.worth_parallelizing(cells.rows) ? threads : 1);
  pool.run(divide_up(cells.rows, piece), [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = task * piece;
    const std::size_t rows = std::min(piece, cells.rows - first);
    const auto part = [&](auto all) {
      return all.subspan(all.size() / cells.rows * first, all.size() / cells.rows * rows);
    };
    run(transformer.apply(cells.some(first, rows), source),
        {part(outputs.logits), part(outputs.probabilities), part(outputs.log_probabilities),
         part(outputs.decisions), part(outputs.activations), outputs.activations_of},
        1);
  });
}

Model::Model(ModelParts parts) {
  check_parts(parts);
  state_ = std::make_shared<const State>(std::move(parts));
}

Model Model::on(Device device) const {
  if (device == this->device()) return *this;
  auto state = std::make_shared<State>(parts());
  if (device == Device::cuda)
    state->gpu = std::make_unique<GpuMembers>(state->parts, state->transformer.scaling());
  Model placed = *this;
  placed.state_ = std::move(state);
  return placed;
}

Device Model::device() const { return state_->gpu ? Device::cuda : Device::cpu; }

const ModelParts& Model::parts() const { return state_->parts; }

std::size_t Model::logit_count() const { return task() == Task::binary ? 1 : classes().size(); }

std::size_t Model::multiplications_per_row() const { return state_->predictor.work(); }

const Layer& Model::layer(LayerIndex index) const {
  const std::vector<Member>& members = parts().members;
  if (index.member >= members.size())
    fail<UsageError>("there is no member {}; they run from 0 to {}", index.member,
                     members.size() - 1);
  const std::vector<Layer>& layers = members[index.member].network().layers;
  if (index.layer >= layers.size())
    fail<UsageError>("there is no layer {}; they run from 0 to {}", index.layer, layers.size() - 1);
  return layers[index.layer];
}

std::vector<std::string> Model::input_names() const {
  std::vector<std::string> names;
  for (auto& input : state_->transformer.describe_inputs())
    names.push_back(std::move(input.second));
  return names;
}

std::vector<double> Model::unscaled_parameters(std::size_t member) const {
  const Network& network = parts().members.at(member).network();
  if (!network.embedding.empty())
    fail<UsageError>("a network with an embedding has no weights on the features themselves");
  const Encoder& encoder = parts().encoder;
  const std::size_t inputs = network.layers[0].inputs;
  const std::size_t units = network.layers[0].units;
  std::vector<double> parameters(network.parameters.begin(), network.parameters.end());
  const bool is_table = !encoder.columns.empty();
  const std::span<const std::size_t> numbers = state_->transformer.number_features();
  for (std::size_t i = 0; i < (is_table ? numbers.size() : encoder.scales.size()) * units; ++i) {
    const std::size_t j = is_table ? numbers[i / units] : i / units;
    parameters[i] *= encoder.scales[j];
    if (!encoder.centers.empty())
      parameters[inputs * units + i % units] -= parameters[i] * encoder.centers[j];
  }
  if (encoder.kept.empty()) return parameters;
  return with_every_feature<double>(parameters, network.layers, encoder.kept, feature_count());
}

void Model::run(const Matrix& features, const Outputs& outputs, std::size_t threads) const {
  check_sizes(*this, features.rows, features.columns, outputs);
  state_->run({.rows = features.rows, .numbers = features}, {}, outputs, threads);
}

void Model::run(const SparseMatrix& features, const Outputs& outputs, std::size_t threads) const {
  check_sizes(*this, features.rows, features.columns, outputs);
  check_sparse(features);
  state_->run({.rows = features.rows, .sparse = features}, {}, outputs, threads);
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
