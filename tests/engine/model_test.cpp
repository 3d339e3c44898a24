#include <gmock/gmock.h>

#include <thread>

#include "reference.hpp"
#include "store/safetensors.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

using testing::HasSubstr;

ON_EVERY_TARGET(Prediction);

Model random_model(Task task, Activation activation, std::size_t features = 301) {
  ModelParts parts{.task = task,
                   .classes = {"a", "b"},
                   .schema = {.shape = {features}},
                   .encoder = {std::vector<double>(features), std::vector<float>(features, 1)}};
  if (task != Task::binary) parts.classes.emplace_back("c");
  const std::size_t members = task == Task::multilabel ? 3 : 1;
  for (std::size_t m = 0; m < members; ++m) {
    Network network = random_network(
        {{features, 19, activation}, {19, 7, activation}, {7, task == Task::multiclass ? 3U : 1U}},
        Initializer::glorot, m);
    network.parameters = normal_values(network.parameters.size(), m, 0.15F);
    parts.members.push_back({network});
  }
  return Model(parts);
}

TEST_P(Prediction, AWideNetworkGivesARowTheSameLogitsAloneAndInABlock) {
  const Network network =
      random_network({{400, 256, Activation::relu}, {256, 3}}, Initializer::glorot, 1);
  const Model model({.classes = {"a", "b", "c"},
                     .schema = {.shape = {400}},
                     .encoder = Encoder::identity(400),
                     .members = {{network}}});
  const std::vector<float> x = normal_values(400UZ * 41, 2);
  std::vector<float> all(3UZ * 41);
  model.logits(x, all);
  for (std::size_t r = 0; r < 41; r += 8) {
    std::array<float, 3> alone{};
    model.logits(std::span(x).subspan(400 * r, 400), alone);
    EXPECT_EQ(alone[2], all[3 * r + 2]);
    EXPECT_NEAR(
        alone[2],
        static_cast<double>(exact_logits(network.layers, network.parameters, &x[400 * r])[2]),
        1e-5);
  }
}

TEST_P(Prediction, MatchesLongDoubleAndIgnoresTheOtherRows) {
  constexpr std::size_t rows = 37;
  const std::vector<float> x = normal_values(rows * 301, 8);
  for (const Task task : {Task::multiclass, Task::binary, Task::multilabel}) {
    for (const Activation activation : activations) {
      const Model model = random_model(task, activation);
      const std::size_t classes = model.classes().size();
      std::vector<float> all(rows * classes);
      std::vector<float> logs(all.size());
      model.run({x.data(), rows, 301}, {.probabilities = all, .log_probabilities = logs});
      for (std::size_t r = 0; r < rows; ++r) {
        std::vector<Exact> odds(task == Task::binary ? 1 : 0, 1);
        for (const Member& member : model.parts().members) {
          for (const Exact z :
               exact_logits(member.network().layers, member.network().parameters, &x[r * 301])) {
            odds.push_back(std::exp(z));
          }
        }
        const std::size_t count = std::min(1 + r % 5, rows - r);
        std::vector<float> few(count * classes);
        model.probabilities(std::span(x).subspan(r * 301, count * 301), few);
        for (std::size_t j = 0; j < classes; ++j) {
          const Exact total = task == Task::multilabel
                                  ? 1 + odds[j]
                                  : std::accumulate(odds.begin(), odds.end(), 0.0L);
          ASSERT_NEAR(all[r * classes + j], static_cast<double>(odds[j] / total), 1e-6);
          ASSERT_NEAR(logs[r * classes + j], static_cast<double>(std::log(odds[j] / total)), 1e-5);
          ASSERT_EQ(few[j], all[r * classes + j]);
        }
      }
    }
  }
}

TEST(Model, PredictsWithoutAllocatingOnceWarm) {
  const Model model = random_model(Task::multiclass, Activation::relu);
  const std::vector<float> x = normal_values(std::size_t{200} * 301, 1);
  std::vector<std::int32_t> out(200);
  const std::function<void()> predict = [&] {
    model.predict(x, out);
    model.predict(std::span(x).first(301), std::span(out).first(1));
  };
  predict();
  EXPECT_EQ(allocations_in(predict), 0);
}

TEST(Model, ServesManyThreadsAtOnce) {
  const Model model = random_model(Task::multiclass, Activation::tanh);
  const std::vector<float> x = normal_values(std::size_t{2000} * 301, 1);
  std::vector<std::vector<float>> results(4, std::vector<float>(6000));
  model.run({x.data(), 2000, 301}, {.logits = results[0]}, 1);
  {
    std::vector<std::jthread> threads;
    for (std::size_t t = 1; t < 4; ++t)
      threads.emplace_back([&, t] { model.logits(x, results[t]); });
  }
  EXPECT_EQ(std::ranges::count(results, results[0]), 4);
}

TEST(Model, RefusesWrongSizesAndNamesBadValues) {
  const Model model = random_model(Task::binary, Activation::relu, 2);
  std::vector<float> out(4);
  const auto predict = [&](const std::vector<float>& x) {
    return error_of([&] { model.probabilities(x, out); });
  };
  EXPECT_THAT(predict({1, 2, 3}), HasSubstr("not whole rows of 2 features"));
  EXPECT_THAT(predict({1, 2}), HasSubstr("room for 2 values, not 4"));
  EXPECT_THAT(predict({1, 2, 3, NAN}), HasSubstr("row 1, column 1 (counted from 0) is NaN"));
}

TEST(ModelFile, RoundTripsExactly) {
  const Blobs blobs(90, 3, 3);
  const Model model =
      train(blobs.arrays(), {.hidden = {4}, .epochs = 3}, {.keep_optimizer_state = true});
  const TemporaryFolder folder;
  model.save(folder.path() / "m");
  EXPECT_EQ(Model::load(folder.path() / "m").to_bytes(), model.to_bytes());
  EXPECT_EQ(Model::load(folder.path() / "m").to_json(), model.to_json());
}

TEST(ModelFile, EveryCutAndEveryAlteredByteIsCaught) {
  const std::string bytes = random_model(Task::binary, Activation::relu, 2).to_bytes();
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string altered = bytes;
    altered[i] ^= 1;
    ASSERT_THAT(error_of([&] { Model::from_bytes(altered); }), HasSubstr("damaged"));
    ASSERT_THAT(error_of([&] { Model::from_bytes(bytes.substr(0, i)); }), HasSubstr("damaged"));
  }
}

TEST(ModelFile, WrongContentsUnderAGoodChecksumAreCaught) {
  const std::string bytes = random_model(Task::binary, Activation::relu, 2).to_bytes();
  const auto error_with = [&](const std::string& key, const std::string& value) {
    TensorFile file = deserialize(bytes);
    file.metadata.erase("checksum");
    file.metadata[key] = value;
    return error_of([&] { Model::from_bytes(serialize(file)); });
  };
  EXPECT_EQ(error_with("format", "polytome"), "no error");
  EXPECT_THAT(error_with("format_version", "99"), HasSubstr("needs a newer Polytome"));
  EXPECT_THAT(error_with("calibration", R"({"kind":"x"})"), HasSubstr("needs a newer Polytome"));
  EXPECT_THAT(error_with("classes", R"(["a"])"), HasSubstr("do not fit the classes"));
  EXPECT_THAT(error_with("members", "[]"), HasSubstr("no members"));
  EXPECT_THAT(error_with("members", "7"), HasSubstr("damaged"));
  EXPECT_THAT(error_with("options", std::string(1'000'000, '[')), HasSubstr("nested"));
}

}  // namespace
}  // namespace polytome::test
