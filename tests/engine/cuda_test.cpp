// Whole fits and predictions on the CUDA back end, against the CPU's.
#include <gmock/gmock.h>

#include <deque>

#include "backend/backend.hpp"
#include "base/arithmetic.hpp"
#include "host_queue.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

ON_EVERY(Cuda, cuda_queues);

auto is_near(const std::vector<float>& expected, float tolerance) {
  return testing::Pointwise(testing::FloatNear(tolerance), expected);
}

TEST_P(Cuda, LossesAndGradientsMatchTheCpuForEveryTypeOfFeature) {
  constexpr std::size_t count = 140'000;  // They fill more than one block.
  const Blobs blobs(count, 3, 4);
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
  const auto rows = first_rows(count);
  ThreadPool pool(1);
  DeviceCopies copies;
  const auto cpu = make_cpu_backend(network.layers, Head::softmax, 0, pool);
  const auto gpu = make_backend(device_options(), network.layers, Head::softmax, 0, pool);
  for (Dataset data : {Dataset{.features = {blobs.x.data(), count, 3}, .scaling = &none},
                       Dataset{.features = {doubles.data(), count, 3}, .scaling = &far},
                       Dataset{.features = {bytes.data(), count, 3}, .scaling = &small}}) {
    data.labels = blobs.y;
    const auto results = [&](Backend& backend) {
      backend.write(Backend::Vector::parameters, network.parameters);
      std::vector<double> values(network.parameters.size());
      const Score score = backend.differentiate(data, rows, Derivative::gradient, values);
      values.insert(values.end(), {score.loss, score.right});
      return values;
    };
    const std::vector<double> expected = results(*cpu);
    for (DeviceCopies* const place : {&copies, static_cast<DeviceCopies*>(nullptr)}) {
      data.device_copies = place;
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

/// A network with every kind of layer, and weighted rows with one kind of target.
struct Workload {
  Workload(std::vector<std::size_t> widths, std::size_t rows, Head head, bool has_labels,
           unsigned seed)
      : blobs(rows, widths[0], std::max<std::size_t>(widths.back(), 2), 1, seed), head(head) {
    const std::size_t features = widths[0];
    Embedding embedding{.squash = seed % 2 == 1};
    for (std::size_t k = 0; embedding.squash && k < 2 * features; ++k) {
      embedding.sources.push_back(k % features);
      embedding.centers.push_back(k < features ? -1 : 1);
      embedding.slopes.push_back(0.5F);
    }
    widths[0] += embedding.sources.size();
    constexpr std::array smooth{Activation::tanh, Activation::sigmoid, Activation::linear};
    std::vector<Layer> layers;
    for (std::size_t l = 1; l < widths.size(); ++l) {
      layers.push_back({widths[l - 1], widths[l],
                        smooth.at(l + 1 < widths.size() ? (seed + l) % 3 : 2),
                        (seed + l) % 2 == 0 ? 0.2 : 0, (seed + l) % 3 == 0 ? 0.01 : 0});
      rates.push_back(1 / static_cast<float>(l));
    }
    network = random_network(layers, Initializer::glorot, seed);
    network.embedding = embedding;
    for (const float value : normal_values(rows * widths.back(), seed))
      targets.push_back(head == Head::sigmoid && value > 1
                            ? NAN
                            : std::min(std::abs(value), 1.0F) /
                                  (head == Head::softmax ? static_cast<float>(widths.back()) : 1));
    for (std::size_t r = 0; r < rows; ++r) weights.push_back(static_cast<float>(r % 3));
    for (std::size_t j = 0; j < widths.back(); ++j)
      positive_weights.push_back(static_cast<float>(1 + j % 5));
    data = {.features = blobs.arrays().features,
            .scaling = &scaling,
            .labels = has_labels ? std::span(blobs.y) : std::span<const std::int32_t>(),
            .targets = targets.data(),
            .target_stride = widths.back(),
            .weights = weights,
            .positive_weights = positive_weights,
            .smoothing = 0.1F,
            .device_copies = seed % 3 == 0 ? nullptr : &copies};
  }

  std::unique_ptr<Backend> backend(const Options& options, std::size_t batch_size,
                                   ThreadPool& pool) const {
    auto made = make_backend(options, network.layers, head, batch_size, pool, InputForm::dense,
                             network.embedding);
    made->write(Backend::Vector::parameters, network.parameters);
    return made;
  }

  void step(Backend& backend, Rows batch, std::uint64_t key) const {
    backend.step(data, {.batch = batch,
                        .rule = {.rate = 0.05F, .momentum = 0.5F, .decay = 0.001F},
                        .loss_factor = 1 / static_cast<float>(batch.size()),
                        .dropout_key = key,
                        .layer_rates = rates,
                        .gain_rate = 0.5F});
  }

  /// The parameters, the gains and the mean scores.
  std::vector<float> results(Backend& backend, std::size_t rows_taken) const {
    std::vector<float> values(network.parameters.size());
    backend.read(Backend::Vector::parameters, values);
    values.append_range(backend.gains());
    const Score score = backend.running_score();
    values.push_back(static_cast<float>(ratio(score.loss, rows_taken) / 10));
    values.push_back(static_cast<float>(ratio(score.right, rows_taken) / 100));
    return values;
  }

  Blobs blobs;
  Head head;
  Network network;
  std::vector<float> rates, targets, weights, positive_weights;
  Scaling scaling;
  DeviceCopies copies;
  Dataset data;
};

TEST_P(Cuda, StepsOfRandomNetworksMatchTheCpu) {
  ThreadPool pool(2);
  for (unsigned seed = 0; seed < (is_on_gpu() ? 120U : 16U); ++seed) {
    std::mt19937 random(seed);
    const auto size = [&](double most) {
      return std::lround(std::pow(most, ratio(random() % 101, 100)));
    };
    std::vector<std::size_t> widths(2 + random() % 3);
    for (std::size_t& width : widths) width = size(is_on_gpu() ? 600 : 100);
    const Head head = widths.back() > 1 && random() % 3 > 0 ? Head::softmax : Head::sigmoid;
    const bool has_labels = (head == Head::softmax || widths.back() == 1) && random() % 2 == 0;
    const std::size_t batch = 16 + size(is_on_gpu() ? 2'000 : 200);
    const Workload work(widths, 3 * batch, head, has_labels, seed);
    const auto rows = first_rows(3 * batch);
    const auto results_on = [&](Device device) {
      const auto backend = work.backend({.device = device}, batch, pool);
      for (std::size_t s = 0; s < 6; ++s)
        work.step(*backend, Rows(rows).subspan(s % 3 * batch, s == 2 ? batch / 2 : batch), s);
      return work.results(*backend, 6 * batch);
    };
    const std::vector<float> found = results_on(Device::cuda);
    const std::vector<float> expected = results_on(Device::cpu);
    for (std::size_t i = 0; i < found.size(); ++i)
      ASSERT_NEAR(found[i], expected[i], 1e-4)
          << "seed " << seed << ", value " << i << " of " << found.size();
    ASSERT_TRUE(results_on(Device::cuda) == found) << seed;
  }
}

TEST_P(Cuda, MembersThatStepTogetherMatchTheCpuAndThemselvesAlone) {
  constexpr std::size_t batch = 40;
  ThreadPool pool(1);
  const auto rows = first_rows(batch);
  std::deque<Workload> works;
  for (unsigned m = 0; m < 35; ++m)  // They are too many for one launch.
    works.emplace_back(std::vector<std::size_t>{3, 5 + m, 3}, batch, Head::softmax, true, m);
  const auto results_on = [&](Device device, bool together) {
    std::vector<std::unique_ptr<Backend>> backends;
    std::vector<Backend*> ensemble;
    ensemble.reserve(works.size());
    for (const Workload& work : works)
      ensemble.push_back(
          backends.emplace_back(work.backend({.device = device}, batch, pool)).get());
    for (Backend* member : ensemble) member->share_device(ensemble.size());
    for (std::size_t leg = 0; leg < 6; ++leg) {
      for (std::size_t m = 0; m < works.size(); ++m) {
        for (std::size_t s = 0; s < (m + leg) % 3; ++s) works[m].step(*ensemble[m], rows, leg);
        if (leg == m % 6) ensemble[m]->set_running_score({});
      }
      if (together) ensemble[0]->start_together(ensemble, leg % 3 == 1);
    }
    std::vector<float> all;
    for (std::size_t m = works.size(); m-- > 0;)
      all.append_range(works[m].results(*ensemble[m], 6 * batch));
    return all;
  };
  const std::vector<float> found = results_on(Device::cuda, true);
  EXPECT_THAT(found, is_near(results_on(Device::cpu, true), 1e-4F));
  EXPECT_TRUE(found == results_on(Device::cuda, false));
}

TEST_P(Cuda, BackEndsMayComeAndGoWhileOthersRecordTheirSteps) {
  const Workload work({6, 9, 4}, 32, Head::softmax, true, 1);
  const auto rows = first_rows(32);
  std::vector<std::vector<float>> results(64);
  ThreadPool(8).run(results.size(), [&](std::size_t task, std::size_t /*worker*/) {
    ThreadPool pool(1);
    const auto backend = work.backend(device_options(), 32, pool);
    for (std::size_t s = 0; s < 5; ++s) work.step(*backend, rows, s);
    results[task] = work.results(*backend, 32);
  });
  EXPECT_THAT(results, testing::Each(results[0]));
}

TEST_P(Cuda, AStepNamesAFeatureThatIsOutOfRange) {
  Workload work({6, 9, 4}, 32, Head::softmax, true, 1);
  work.blobs.x[6UZ * 20 + 3] = work.blobs.x[6UZ * 25] = INFINITY;
  ThreadPool pool(1);
  const auto backend = work.backend(device_options(), 32, pool);
  work.step(*backend, first_rows(32), 0);
  EXPECT_THAT(error_of([&] { backend->running_score(); }), testing::HasSubstr("row 20, column 3"));
}

/// These tests count calls, which only the queue on the host can do.
class CudaCalls : public OnEveryTarget {
 protected:
  static std::size_t count(const std::atomic<std::size_t>& counter, const Blobs& blobs,
                           Options options) {
    options.device = Device::cuda;
    const std::size_t before = counter;
    train(blobs.arrays(), options);
    return counter - before;
  }
};
INSTANTIATE_TEST_SUITE_P(, CudaCalls,
                         testing::Values(CudaCalls::on_host, CudaCalls::layered_on_host),
                         CudaCalls::name);

TEST_P(CudaCalls, AnEpochWaitsOnce) {
  const Blobs blobs(24, 2, 2);
  const auto waits = [&](std::int64_t epochs) {
    return count(host_queue_counts.waits, blobs,
                 {.hidden = {2}, .epochs = epochs, .batch_size = 2, .patience = 0});
  };
  // An epoch of 12 steps waits again only to report, if it has lasted 50 ms.
  EXPECT_THAT(waits(21) - waits(1), testing::AllOf(testing::Ge(19), testing::Lt(30)));
}

TEST_P(CudaCalls, FeaturesAreSentOnceForAllTheBackEndsThatReadThem) {
  const Workload work({200, 2}, 2'000, Head::softmax, true, 2);
  const auto rows = first_rows(2'000);
  ThreadPool pool(1);
  const std::size_t before = host_queue_counts.bytes_copied;
  for (int use = 0; use < 4; ++use) work.backend(device_options(), 0, pool)->score(work.data, rows);
  EXPECT_NEAR(ratio(host_queue_counts.bytes_copied - before, 4 * work.blobs.x.size()), 1, 0.1);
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
