#include <gmock/gmock.h>

#include <algorithm>
#include <cfenv>

#include "solve/minibatch.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

const History& history_of(const Model& model) { return model.parts().members[0].history; }

const std::vector<float>& parameters_of(const Model& model) {
  return model.parts().members[0].network().parameters;
}

TEST(Train, EveryOptimizerAndScheduleLearnsBlobs) {
  const Blobs blobs(300, 6, 4, 0.7F);
  for (const auto optimizer :
       {Optimizer::adam, Optimizer::adamw, Optimizer::sgd, Optimizer::rmsprop}) {
    for (const auto schedule : {Schedule::plateau, Schedule::cosine, Schedule::linear}) {
      const Model model = train(blobs.arrays(), {.hidden = {12},
                                                 .dropout = 0.1,
                                                 .optimizer = optimizer,
                                                 .epochs = 30,
                                                 .learning_rate = 0.01,
                                                 .schedule = schedule});
      EXPECT_GT(evaluate(model, Blobs(400, 6, 4, 0.7F, 5).arrays()).accuracy, 0.97);
    }
  }
}

TEST(Train, SchedulesFallAsDocumented) {
  EXPECT_EQ(schedule_factor(Schedule::constant, 0.7), 1);
  EXPECT_DOUBLE_EQ(schedule_factor(Schedule::linear, 0.25), 0.75);
  EXPECT_DOUBLE_EQ(schedule_factor(Schedule::cosine, 1.0 / 3), 0.75);
  const Blobs blobs(60, 2, 2);
  const Model stuck = train(blobs.arrays(), {.hidden = {2}, .learning_rate = 1e-12, .patience = 7});
  ASSERT_EQ(history_of(stuck).epochs.size(), 8);
  EXPECT_EQ(history_of(stuck).epochs[3].learning_rate, 1e-12);
  EXPECT_EQ(history_of(stuck).epochs[4].learning_rate, 0.5e-12);
  EXPECT_EQ(history_of(stuck).epochs[7].learning_rate, 0.25e-12);
}

TEST(Train, OneSeedGivesTheSameBytesOnAnyNumberOfThreads) {
  const Blobs blobs(1500, 260, 5, 12);
  for (Options options :
       {Options{.hidden = {70, 9}, .dropout = 0.2, .epochs = 2, .batch_size = 100},
        Options{.hidden = {60}, .epochs = 2}, Options{.C = 0.1, .max_iterations = 25}}) {
    std::vector<std::string> files;
    for (const std::int64_t threads : {1, 2, 4}) {
      options.threads = threads;
      files.push_back(train(blobs.arrays(), options).to_bytes());
    }
    EXPECT_TRUE(files[0] == files[1] && files[0] == files[2]);
  }
  EXPECT_NE(parameters_of(train(blobs.arrays(), {.hidden = {3}, .epochs = 1, .seed = 1})),
            parameters_of(train(blobs.arrays(), {.hidden = {3}, .epochs = 1, .seed = 2})));
}

TEST(Train, BestWeightsAreRestoredOnEveryWayOut) {
  const Blobs training(60, 10, 3, 6);
  const Blobs held_out(300, 10, 3, 6, 1);
  for (const Outcome way : {Outcome::stopped_early, Outcome::completed, Outcome::interrupted}) {
    const Options options{.hidden = {50},
                          .epochs = 40,
                          .learning_rate = 0.02,
                          .patience = way == Outcome::stopped_early ? 5 : 100};
    const Model model =
        train(training.arrays(), options,
              {.validation = held_out.arrays(), .on_progress = [&](const Progress& now) {
                 return way != Outcome::interrupted || now.epoch < 30;
               }});
    const History& history = history_of(model);
    const auto best = std::ranges::min_element(history.epochs, {}, &Epoch::validation_loss);
    EXPECT_EQ(history.outcome, way);
    EXPECT_EQ(history.kept_epoch, best - history.epochs.begin() + 1);
    EXPECT_LT(history.kept_epoch + 2, history.epochs.size());
    EXPECT_NEAR(evaluate(model, held_out.arrays()).log_loss, *best->validation_loss, 1e-6);
  }
}

TEST(Train, ProgressOffersEachEpochsNetwork) {
  const Blobs blobs(70, 4, 3);
  std::vector<Network> networks;
  const auto record = [&](const Progress& progress) {
    if (progress.epoch_ended) networks.push_back((*progress.network)());
    return true;
  };
  train(blobs.arrays(), {.hidden = {3}, .epochs = 4, .patience = 0}, {.on_progress = record});
  ASSERT_EQ(networks.size(), 4);
  EXPECT_EQ(networks[1].parameters,
            parameters_of(train(blobs.arrays(), {.hidden = {3}, .epochs = 2, .patience = 0})));
}

TEST(Train, ThreeEpochsThenThreeMoreEqualSix) {
  const Blobs blobs(70, 4, 3);
  const auto options = [](std::int64_t epochs) {
    return Options{.epochs = epochs, .schedule = Schedule::constant, .patience = 0};
  };
  const auto fresh = [&](std::int64_t epochs) {
    Options network = options(epochs);
    network.hidden = {6};
    network.dropout = 0.2;
    return train(blobs.arrays(), network, {.keep_optimizer_state = true});
  };
  const Model resumed =
      train(blobs.arrays(), options(3), {.start = Model::from_bytes(fresh(3).to_bytes())});
  EXPECT_EQ(parameters_of(resumed), parameters_of(fresh(6)));
}

TEST(Train, WeightsEqualCopiesAndRemoval) {
  const Blobs blobs(90, 3, 3, 3);
  std::vector<float> weights;
  Blobs copied(0, 3, 3);
  for (std::size_t r = 0; r < 90; ++r) {
    weights.push_back(static_cast<float>(r % 4));
    for (std::size_t copy = 0; copy < r % 4; ++copy) {
      copied.x.insert(copied.x.end(), &blobs.x[3 * r], &blobs.x[3 * r] + 3);
      copied.y.push_back(blobs.y[r]);
    }
  }
  Arrays weighted = blobs.arrays();
  weighted.weights = weights;
  const Options options{.C = 0.1, .tolerance = 1e-12};
  EXPECT_THAT(
      probabilities_of(train(weighted, options), blobs),
      Pointwise(FloatNear(1e-5F), probabilities_of(train(copied.arrays(), options), blobs)));
}

TEST(Train, OneHotTargetsEqualLabels) {
  const Blobs blobs(90, 3, 3);
  std::vector<float> one_hot(270);
  for (std::size_t r = 0; r < 90; ++r) one_hot[3 * r + blobs.y[r]] = 1;
  const Options options{.hidden = {5}, .epochs = 4};
  EXPECT_EQ(train({Arrays{.features = blobs.arrays().features, .distributions = one_hot}}, options)
                .to_bytes(),
            train(blobs.arrays(), options).to_bytes());
}

TEST(Train, AnyIntegersAreLabels) {
  Blobs blobs(90, 3, 3, 0.1F);
  for (std::int32_t& label : blobs.y) label = std::array{500, -1, 10}.at(label);
  const Model model = train(blobs.arrays(), {.C = 1});
  EXPECT_THAT(model.classes(), ElementsAre("-1", "10", "500"));
  EXPECT_EQ(evaluate(model, blobs.arrays()).accuracy, 1);
}

TEST(Train, DivergenceIsAnError) {
  const Blobs blobs(200, 5, 3, 4);
  for (const auto optimizer : {Optimizer::sgd, Optimizer::adam}) {
    EXPECT_THAT(
        error_of([&] { train(blobs.arrays(), {.optimizer = optimizer, .learning_rate = 100}); }),
        HasSubstr("diverged in epoch 1"));
  }
}

TEST(Train, SolverSaysWhenItRanOutOfIterations) {
  const Blobs blobs(200, 5, 3, 4);
  EXPECT_EQ(history_of(train(blobs.arrays(), {.C = 1})).outcome, Outcome::converged);
  EXPECT_EQ(history_of(train(blobs.arrays(), {.C = 1, .max_iterations = 2})).outcome,
            Outcome::not_converged);
}

TEST(Train, DecayLeavesNoSubnormalsAndTheCallersModeAlone) {
  Blobs blobs(64, 4, 2);
  for (std::size_t i = 0; i < blobs.x.size(); i += 4) blobs.x[i] = 0;  // a dead input
  const Options options{.hidden = {4},
                        .epochs = 420,
                        .learning_rate = 0.01,
                        .schedule = Schedule::constant,
                        .weight_decay = 10,
                        .patience = 0};
  const Model model = train(blobs.arrays(), options);
  for (const float value : parameters_of(model)) EXPECT_NE(std::fpclassify(value), FP_SUBNORMAL);
  EXPECT_LT(std::abs(parameters_of(model)[0]), 1e-35);
  const volatile float smallest = std::numeric_limits<float>::min();
  EXPECT_EQ(std::fpclassify(smallest / 2), FP_SUBNORMAL);
}

TEST(Train, BadArraysAreNamed) {
  Blobs blobs(60, 2, 2);
  const auto error_with = [&](const std::function<void(Arrays&)>& change,
                              const Options& options = {}) {
    Arrays arrays = blobs.arrays();
    change(arrays);
    return error_of([&] { train(arrays, options); });
  };
  const std::vector<float> negative(60, -1);
  EXPECT_THAT(error_with([](Arrays& a) { a.labels = a.labels.first(9); }),
              HasSubstr("9 labels for 60"));
  EXPECT_THAT(error_with([](Arrays& a) { a.classes = {"only"}; }),
              HasSubstr("label of row 1 is 1"));
  EXPECT_THAT(error_with([&](Arrays& a) { a.weights = negative; }), HasSubstr("weight of row 0"));
  blobs.x[15] = INFINITY;
  for (const Options& options : {Options{}, Options{.scale = Scale::none}, Options{.C = 1}}) {
    EXPECT_THAT(error_with([](Arrays&) {}, options), HasSubstr("row 7, column 1"));
  }
}

}  // namespace
}  // namespace polytome::test
