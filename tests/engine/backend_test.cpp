#include <algorithm>

#include "options/resolve.hpp"
#include "reference.hpp"
#include "solve/minibatch.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

using Vector = Backend::Vector;

ON_EVERY_DEVICE(Backends);

enum class Targets { classes, soft, binary, multilabel };

/// A random network with random, weighted rows.
struct Case {
  Case(std::vector<std::size_t> widths, Activation activation, Targets kind, std::size_t count)
      : head(kind == Targets::classes || kind == Targets::soft ? Head::softmax : Head::sigmoid),
        rows(first_rows(count)),
        x(normal_values(count * widths[0], 1)) {
    if (kind == Targets::binary) widths.back() = 1;
    for (std::size_t l = 1; l < widths.size(); ++l) {
      layers.push_back(
          {widths[l - 1], widths[l], l + 1 < widths.size() ? activation : Activation::linear});
      const float deviation = 1 / std::sqrt(static_cast<float>(widths[l - 1] + 1));
      const auto values = normal_values((widths[l - 1] + 1) * widths[l], l, deviation);
      parameters.append_range(values);
    }
    std::mt19937 random(3);
    std::ranges::shuffle(rows, random);
    const std::size_t outputs = widths.back();
    for (std::size_t i = 0; i < count * outputs; ++i) {
      const auto draw = static_cast<float>(random() % 5);
      targets.push_back(kind == Targets::soft ? draw / 8 : draw == 4 ? NAN : std::floor(draw / 2));
    }
    for (std::size_t r = 0; r < count; ++r) {
      labels.push_back(static_cast<std::int32_t>(random() % std::max<std::size_t>(outputs, 2)));
      weights.push_back(static_cast<float>(r == 0 ? 3 : random() % 4) / 2);
    }
    for (std::size_t j = 0; j < outputs; ++j) positive_weights.push_back(static_cast<float>(j + 2));
    data = {.features = {x.data(), count, widths[0]}, .scaling = &scaling, .weights = weights};
    if (kind == Targets::classes || kind == Targets::binary) data.labels = labels;
    if (kind == Targets::multilabel) data.positive_weights = positive_weights;
    data.targets = targets.data();
    data.target_stride = outputs;
  }

  std::unique_ptr<Backend> backend(ThreadPool& pool, std::size_t batch_size) const {
    auto backend = make_backend(device_options(), layers, head, batch_size, pool);
    backend->write(Vector::parameters, parameters);
    return backend;
  }

  [[nodiscard]] std::vector<float> read(Backend& backend) const {
    std::vector<float> values(parameters.size());
    backend.read(Vector::parameters, values);
    return values;
  }

  Head head;
  std::vector<std::uint32_t> rows;
  std::vector<float> x;
  std::vector<Layer> layers;
  std::vector<float> parameters;
  std::vector<float> targets;
  std::vector<std::int32_t> labels;
  std::vector<float> weights;
  std::vector<float> positive_weights;
  Scaling scaling;
  Dataset data;
};

/// One shape for each way that a step is cut up: not at all, by rows, by features, and in shards;
/// and for batches so small that units go across the lanes.
const std::vector<std::pair<std::vector<std::size_t>, std::size_t>>& step_shapes() {
  static const std::vector<std::pair<std::vector<std::size_t>, std::size_t>> shapes{
      {{3, 5, 2}, 7},       {{131, 101, 37, 5}, 75}, {{603, 27, 9, 3}, 29}, {{90, 7, 3}, 11'000},
      {{2, 150, 3, 41}, 1}, {{301, 5, 33, 19}, 2},   {{2, 150, 3, 41}, 40}};
  return shapes;
}

TEST_P(Backends, GradientsMatchFiniteDifferences) {
  ThreadPool pool(2);
  for (const Targets kind :
       {Targets::classes, Targets::soft, Targets::binary, Targets::multilabel}) {
    for (const Activation activation : activations) {
      const bool linear = activation == Activation::linear && kind != Targets::soft;
      const Case test(
          linear ? std::vector<std::size_t>{9, 3} : std::vector<std::size_t>{5, 7, 2, 3},
          activation, kind, 19);
      std::vector<double> gradient(test.parameters.size());
      const Score score = test.backend(pool, 0)->differentiate(test.data, test.rows,
                                                               Derivative::gradient, gradient);
      std::vector<Exact> point(test.parameters.begin(), test.parameters.end());
      const auto loss = [&] {
        return exact_loss(test.layers, point, test.head, test.data, test.rows);
      };
      EXPECT_NEAR(score.loss, static_cast<double>(loss()), 1e-6 * score.loss);
      for (std::size_t i = 0; i < point.size(); ++i) {
        constexpr Exact step = 1e-7L;
        point[i] += step;
        const Exact above = loss();
        point[i] -= 2 * step;
        const auto slope = static_cast<double>((above - loss()) / (2 * step));
        point[i] += step;
        ASSERT_NEAR(gradient[i], slope, 1e-5 * (1 + std::abs(slope)))
            << static_cast<int>(kind) << ' ' << static_cast<int>(activation) << ' ' << i;
      }
    }
  }
}

TEST_P(Backends, EveryKindOfStepDescendsTheExactSlope) {
  ThreadPool pool(2);
  for (const auto& [widths, batch] : step_shapes()) {
    const Case test(widths, Activation::tanh, Targets::classes, batch);
    const auto backend = test.backend(pool, batch);
    const float factor = 1 / static_cast<float>(batch);
    backend->step(test.data, {.batch = test.rows, .rule = {.rate = 1}, .loss_factor = factor});
    const std::vector<float> after = test.read(*backend);

    const std::vector<float> direction = normal_values(after.size(), 9);
    double slope = 0;
    std::vector<Exact> above;
    std::vector<Exact> below;
    for (std::size_t i = 0; i < after.size(); ++i) {
      slope += (double{test.parameters[i]} - after[i]) * direction[i];
      above.push_back(test.parameters[i] + 1e-7L * direction[i]);
      below.push_back(test.parameters[i] - 1e-7L * direction[i]);
    }
    const Exact rise = exact_loss(test.layers, above, test.head, test.data, test.rows) -
                       exact_loss(test.layers, below, test.head, test.data, test.rows);
    EXPECT_NEAR(slope, static_cast<double>(rise / 2e-7L) * factor, 1e-4) << widths[0];
  }
}

TEST_P(Backends, DropoutAndPenaltyHaveTheGradientOfTheirLoss) {
  ThreadPool pool(1);
  for (const auto& [widths, batch] : step_shapes()) {
    Case test(widths, Activation::sigmoid, Targets::multilabel, batch);
    for (Layer& layer : test.layers) std::tie(layer.dropout, layer.l2) = std::pair(0.3, 0.01);
    const auto backend = test.backend(pool, batch);
    const float factor = 1 / static_cast<float>(batch);
    const auto step_from = [&](const std::vector<float>& parameters, std::uint64_t key) {
      backend->write(Vector::parameters, parameters);
      backend->set_running_score({});
      backend->step(test.data, {test.rows, {.rate = 1}, factor, key});
      return backend->running_score().loss * factor;
    };
    const double with_another_mask = step_from(test.parameters, 4);
    EXPECT_NE(step_from(test.parameters, 5), with_another_mask);
    const std::vector<float> after = test.read(*backend);
    std::vector<float> above = test.parameters;
    std::vector<float> below = test.parameters;
    double squares = 0;
    for (std::size_t i = 0; i < after.size(); ++i)
      squares += std::pow(test.parameters[i] - after[i], 2);
    const float share = 0.02F / std::max(static_cast<float>(squares), 1.0F);
    for (std::size_t i = 0; i < after.size(); ++i) {
      above[i] += share * (test.parameters[i] - after[i]);
      below[i] -= share * (test.parameters[i] - after[i]);
    }
    EXPECT_NEAR((step_from(above, 5) - step_from(below, 5)) / (2 * share), squares, 2e-3 * squares);
  }
}

TEST_P(Backends, StepsDoNotDependOnThreadsAndDoNotAllocate) {
  for (const auto& [widths, batch] : step_shapes()) {
    Case test(widths, Activation::relu, Targets::classes, batch);
    for (Layer& layer : test.layers) layer.dropout = 0.2;
    const UpdateRule adam = update_rule(resolve({.model = ModelKind::mlp}, {}), 0.01, 1);
    std::vector<std::vector<float>> results;
    for (const std::size_t threads : {1, 2, 5}) {
      ThreadPool pool(threads);
      const auto backend = test.backend(pool, batch);
      backend->step(test.data, {test.rows, adam});
      const std::function<void()> steps = [&] {
        backend->step(test.data, {test.rows, adam, 1, 2});
        backend->step(test.data, {Rows(test.rows).first(test.rows.size() / 5 + 1), adam, 1, 3});
      };
      const std::size_t allocations = allocations_in(steps);
      EXPECT_TRUE(allocations == 0 || is_on_gpu());  // NVIDIA's libraries allocate as they like.
      results.push_back(test.read(*backend));
    }
    EXPECT_TRUE(results[0] == results[1] && results[0] == results[2]) << widths[0];
  }
}

TEST_P(Backends, OptimizersFollowTheirPublishedRules) {
  const std::vector<Options> variants{{.optimizer = Optimizer::sgd},
                                      {.optimizer = Optimizer::sgd, .nesterov = true},
                                      {.optimizer = Optimizer::rmsprop, .momentum = 0.5},
                                      {.optimizer = Optimizer::adam, .epsilon = 0.01},
                                      {.optimizer = Optimizer::adamw, .weight_decay = 0.5}};
  ThreadPool pool(1);
  const Case test({11, 3}, Activation::linear, Targets::classes, 13);
  for (const Options& variant : variants) {
    const Options options = resolve(variant, {});
    const auto backend = test.backend(pool, 13);
    std::vector<double> w(test.parameters.begin(), test.parameters.end());
    std::vector<double> m(w.size());
    std::vector<double> v(w.size());
    std::vector<double> g(w.size());
    constexpr double rate = 0.02;
    for (int t = 1; t <= 5; ++t) {
      backend->differentiate(test.data, test.rows, Derivative::gradient, g);
      backend->step(test.data, {test.rows, update_rule(options, rate, t)});
      for (std::size_t i = 0; i < w.size(); ++i) {
        w[i] *= 1 - rate * *options.weight_decay;
        if (options.optimizer == Optimizer::sgd) {
          m[i] = 0.9 * m[i] - rate * g[i];
          w[i] += *options.nesterov ? 0.9 * m[i] - rate * g[i] : m[i];
        } else if (options.optimizer == Optimizer::rmsprop) {
          v[i] = 0.9 * v[i] + 0.1 * g[i] * g[i];
          m[i] = 0.5 * m[i] + rate * g[i] / std::sqrt(v[i] + 1e-7);
          w[i] -= m[i];
        } else {
          m[i] = 0.9 * m[i] + 0.1 * g[i];
          v[i] = 0.999 * v[i] + 0.001 * g[i] * g[i];
          w[i] -= rate * std::sqrt(1 - std::pow(0.999, t)) / (1 - std::pow(0.9, t)) * m[i] /
                  (std::sqrt(v[i]) + *options.epsilon);
        }
      }
    }
    const std::vector<float> result = test.read(*backend);
    for (std::size_t i = 0; i < w.size(); ++i) ASSERT_NEAR(result[i], w[i], 1e-6);
  }
}

TEST_P(Backends, CurvaturesMatchThePlainSum) {
  ThreadPool pool(2);
  for (const Targets kind : {Targets::classes, Targets::multilabel}) {
    const Case test({21, 37}, Activation::linear, kind, 301);
    std::vector<double> found(test.parameters.size());
    test.backend(pool, 0)->differentiate(test.data, test.rows, Derivative::curvature, found);
    std::vector<Exact> expected(found.size());
    for (std::size_t r = 0; r < 301; ++r) {
      const float* x = &test.x[21 * r];
      const auto z = exact_logits(test.layers, test.parameters, x);
      Exact total = 0;
      for (const Exact logit : z) total += std::exp(logit);
      for (std::size_t c = 0; c < 37; ++c) {
        const Exact p = std::exp(z[c]) / (kind == Targets::classes ? total : 1 + std::exp(z[c]));
        for (std::size_t j = 0; j <= 21; ++j)
          expected[j * 37 + c] += test.weights[r] * p * (1 - p) * (j < 21 ? x[j] : 1);
      }
    }
    const double tolerance = GetParam() < 0 ? 0.05 : 1e-4;  // A GPU rounds here.
    for (std::size_t i = 0; i < found.size(); ++i)
      ASSERT_NEAR(found[i], expected[i], tolerance) << i;
  }
}

TEST_P(Backends, SecondMomentsMatchThePlainSum) {
  ThreadPool pool(2);
  const Case test({101, 2}, Activation::linear, Targets::classes, 300);
  const std::vector<float> scales = normal_values(102, 4);
  std::vector<float> out(std::size_t{102} * 102);
  test.backend(pool, 0)->second_moments(test.data, test.rows, test.weights, scales, out);
  const auto u = [&](std::size_t r, std::size_t j) {
    return j == 101 ? 1 : double{test.x[std::size_t{test.rows[r]} * 101 + j]} * scales[j];
  };
  for (std::size_t i = 0; i < 102; ++i) {
    for (std::size_t j = i; j < 102; ++j) {
      double sum = 0;
      for (std::size_t r = 0; r < 300; ++r) sum += test.weights[r] * u(r, i) * u(r, j);
      ASSERT_NEAR(out[i * 102 + j], sum, 1e-4 + 1e-5 * std::abs(sum));
    }
  }
}

}  // namespace
}  // namespace polytome::test
