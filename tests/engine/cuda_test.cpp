// Whole fits and predictions on the CUDA back end, against the CPU's.
#include <gmock/gmock.h>

#include "backend/backend.hpp"
#include "host_queue.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

class Cuda : public OnEveryTarget {};
INSTANTIATE_TEST_SUITE_P(, Cuda, testing::Values(Cuda::cuda_on_host, Cuda::cuda_on_gpu),
                         Cuda::name);

auto is_near(const std::vector<float>& expected, float tolerance) {
  return testing::Pointwise(testing::FloatNear(tolerance), expected);
}

TEST_P(Cuda, LossesAndGradientsMatchTheCpuForEveryTypeOfFeature) {
  const Blobs blobs(17'000, 3, 4);  // More than one block.
  std::vector<double> doubles(blobs.x.begin(), blobs.x.end());
  std::vector<std::uint8_t> bytes;
  for (double& value : doubles) {
    bytes.push_back(static_cast<std::uint8_t>(std::abs(value) * 10));
    value += 1e9;
  }
  doubles[4] = NAN;
  const Scaling none;
  const Scaling far{{1e9F, 1e9F, 1e9F}, {0.5F, 0, -1}, {2, 1, 0.5F}, {0, 0.7F, 0}};
  const Scaling small{{9, 0, 3}, {0, 0, 0}, {0.1F, 0.1F, 0.1F}};
  const Network network =
      random_network({{3, 9, Activation::selu}, {9, 4}}, Initializer::glorot, 1);
  const auto rows = first_rows(17'000);
  ThreadPool pool(1);
  const auto cpu = make_cpu_backend(network.layers, Head::softmax, 0, pool);
  const auto gpu = make_backend(device_options(), network.layers, Head::softmax, 0, pool);
  for (Dataset data : {Dataset{.features = {blobs.x.data(), 17'000, 3}, .scaling = &none},
                       Dataset{.features = {doubles.data(), 17'000, 3}, .scaling = &far},
                       Dataset{.features = {bytes.data(), 17'000, 3}, .scaling = &small}}) {
    data.labels = blobs.y;
    const auto results = [&](Backend& backend) {
      backend.write(Backend::Vector::parameters, network.parameters);
      std::vector<double> values(network.parameters.size());
      const Score score = backend.gradient(data, rows, values);
      values.insert(values.end(), {score.loss, score.right});
      return values;
    };
    const std::vector<double> expected = results(*cpu);
    for (const bool is_passing : {false, true}) {
      data.is_passing = is_passing;
      const std::vector<double> found = results(*gpu);
      for (std::size_t i = 0; i < expected.size(); ++i)
        ASSERT_NEAR(found[i], expected[i], 1e-4 * (std::abs(expected[i]) + 100)) << i;
    }
  }
}

TEST_P(Cuda, BothSolversReachTheCpusModel) {
  for (const std::size_t classes : {2, 5}) {
    const Blobs blobs(300, 6, classes, 3);
    for (Options options : {Options{.model = ModelKind::linear, .tolerance = 1e-7},
                            Options{.hidden = {9, 7}, .epochs = 4}}) {
      const auto expected = probabilities_of(train(blobs.arrays(), options), blobs);
      options.device = Device::cuda;
      const Model model = train(blobs.arrays(), options);
      EXPECT_THAT(probabilities_of(model, blobs), is_near(expected, 2e-3F));
      EXPECT_EQ(train(blobs.arrays(), options).to_bytes(), model.to_bytes());
    }
  }
}

TEST_P(Cuda, ManyThreadsMayReadFeaturesAtOnce) {
  const Blobs blobs(4'000, 30, 2);
  const Scaling scaling;
  const Dataset data{.features = blobs.arrays().features, .scaling = &scaling};
  const Layer layer{30, 1};
  ThreadPool pool(4);
  const auto backend = make_backend(device_options(), {&layer, 1}, Head::sigmoid, 0, pool);
  const auto rows = first_rows(4'000);
  std::vector<float> out(blobs.x.size());
  pool.run(40, [&](std::size_t task, std::size_t /*worker*/) {
    backend->features(data, Rows(rows).subspan(100 * task, 100),
                      std::span(out).subspan(3'000 * task));
  });
  EXPECT_EQ(out, blobs.x);
}

TEST_P(Cuda, AnEnsembleFromEitherDevicePredictsTheSameOnTheOther) {
  const Blobs blobs(60, 2, 3, 2);
  std::vector<double> losses;
  for (const Device device : {Device::cpu, Device::cuda}) {
    const Model model = train(blobs.arrays(), {.effort = Effort::fast, .device = device});
    const Model placed = model.on(Device::cuda);
    EXPECT_EQ(placed.device(), Device::cuda);
    EXPECT_THAT(probabilities_of(placed, blobs), is_near(probabilities_of(model, blobs), 1e-5F));
    losses.push_back(model.parts().validation.candidates.back().log_loss);
  }
  EXPECT_NEAR(losses[0], losses[1], 0.1);
}

TEST_P(Cuda, ManyRowsPredictAndBadOnesAreNamed) {
  const Model model = train(Blobs(50, 2, 2).arrays(), {.hidden = {3}, .epochs = 2});
  const Model placed = model.on(Device::cuda);
  Blobs blobs(20'000, 2, 2);
  const float kept = std::exchange(blobs.x[2 * 17'000 + 1], INFINITY);
  EXPECT_THAT(error_of([&] { probabilities_of(placed, blobs); }),
              testing::HasSubstr("row 17000, column 1"));
  blobs.x[2 * 17'000 + 1] = kept;
  EXPECT_THAT(probabilities_of(placed, blobs), is_near(probabilities_of(model, blobs), 1e-5F));
}

TEST_P(Cuda, WhatDoesNotFitIsStreamedOrRefused) {
  const Blobs blobs(3'000, 40, 3);
  const Options options{.hidden = {4}, .epochs = 2, .device = Device::cuda};
  const std::string resident = train(blobs.arrays(), options).to_bytes();
  host_queue_memory = 400'000;
  EXPECT_EQ(train(blobs.arrays(), options).to_bytes(), resident);
  ThreadPool pool(1);
  const std::vector<Layer> huge{{1'000'000, 1'000'000}};
  EXPECT_THAT(error_of([&] { make_backend(options, huge, {}, 1, pool); }),
              testing::HasSubstr("the GPU has no memory"));
  EXPECT_THAT(error_of([&] { make_backend(options, huge, {}, 1, pool, InputForm::sparse); }),
              testing::HasSubstr("needs dense features"));
}

TEST_P(Cuda, RoundedProductsStillReachTheModel) {
  const Blobs blobs(300, 16, 4, 3);
  Options options{.hidden = {16}, .epochs = 4};
  const auto expected = probabilities_of(train(blobs.arrays(), options), blobs);
  options.device = Device::cuda;
  for (const Precision precision : {Precision::tf32, Precision::bf16}) {
    options.precision = precision;
    EXPECT_THAT(probabilities_of(train(blobs.arrays(), options), blobs), is_near(expected, 0.05F));
  }
}

}  // namespace
}  // namespace polytome::test
