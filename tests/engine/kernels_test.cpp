#include <limits>

#include "backend/cpu/layout.hpp"
#include "reference.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

using cpu::Block;
using cpu::kernels;
using cpu::OwnedBlock;

constexpr float infinity = std::numeric_limits<float>::infinity();

ON_EVERY_TARGET(Kernels);

OwnedBlock random_block(std::size_t lines, std::size_t columns, unsigned seed,
                        float deviation = 1) {
  OwnedBlock owned(lines, columns, kernels().lanes);
  const std::vector<float> values = normal_values(lines * columns, seed, deviation);
  for (std::size_t i = 0; i < values.size(); ++i)
    owned.block()[i / columns][i % columns] = values[i];
  return owned;
}

TEST_P(Kernels, MultiplyMatchesTheTripleLoop) {
  std::mt19937 random(1);
  const auto up_to = [&](std::size_t most) { return 1 + random() % most; };
  for (unsigned trial = 0; trial < 60; ++trial) {
    const bool large = trial < 2;
    const std::size_t lines = large ? 230 + trial : up_to(27);
    const std::size_t columns = up_to(large ? 9 : 70);
    const std::size_t depth = large ? 500 + trial : up_to(trial % 4 == 0 ? 600 : 20);
    const bool transposed = trial % 2 == 0;
    const bool add = trial % 3 == 0;
    OwnedBlock a =
        transposed ? random_block(depth, lines, trial) : random_block(lines, depth, trial);
    OwnedBlock b = random_block(depth, columns, trial + 100);
    OwnedBlock before = random_block(lines, columns, trial + 200);
    OwnedBlock c = random_block(lines, columns, trial + 200);
    const std::size_t line_step = transposed ? 1 : a.block().stride;
    const std::size_t depth_step = transposed ? a.block().stride : 1;
    kernels().multiply(
        {a.block().data, line_step, depth_step, b.block(), c.block(), lines, columns, depth, add});
    for (std::size_t i = 0; i < lines; ++i) {
      for (std::size_t j = 0; j < columns; ++j) {
        double sum = add ? before.block()[i][j] : 0;
        for (std::size_t k = 0; k < depth; ++k) {
          sum += double{a.block().data[i * line_step + k * depth_step]} * b.block()[k][j];
        }
        ASSERT_NEAR(c.block()[i][j], sum, 1e-4) << lines << 'x' << columns << 'x' << depth;
      }
    }
  }
}

TEST_P(Kernels, TransposeAndSumsHandleEveryEdge) {
  for (const std::size_t lines : {1, 3, 8, 17, 33}) {
    for (const std::size_t columns : {1, 2, 5, 16, 47}) {
      OwnedBlock from = random_block(lines, 64, 2);  // Junk lies past `columns`.
      OwnedBlock to(columns, lines, kernels().lanes);
      kernels().transpose(from.block(), lines, columns, to.block());
      std::vector<float> sums(lines, 1);
      kernels().add_row_sums(from.block(), lines, columns, sums.data());
      for (std::size_t i = 0; i < lines; ++i) {
        double sum = 1;
        for (std::size_t j = 0; j < columns; ++j) {
          ASSERT_EQ(to.block()[j][i], from.block()[i][j]);
          sum += from.block()[i][j];
        }
        ASSERT_NEAR(sums[i], sum, 1e-5);
      }
    }
  }
}

TEST_P(Kernels, GatherGivesTheSameBitsForEveryTypeAndSpotsBadValues) {
  for (const std::size_t width : {1, 7, 16, 37}) {
    std::vector<std::uint8_t> bytes(5 * width);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::uint8_t>(i * 37);
    std::vector<float> floats(bytes.begin(), bytes.end());
    const std::vector<double> doubles(bytes.begin(), bytes.end());
    const Scaling scaling{normal_values(width, 1, 50), normal_values(width, 2),
                          normal_values(width, 3)};
    const std::vector<std::uint32_t> rows{4, 0, 2};
    OwnedBlock out(3, width, kernels().lanes);
    for (const Matrix& matrix : {Matrix{bytes.data(), 5, width}, Matrix{floats.data(), 5, width},
                                 Matrix{doubles.data(), 5, width}}) {
      ASSERT_TRUE(kernels().gather(matrix, scaling, rows, {0, width}, out.block()));
      for (std::size_t i = 0; i < 3 * width; ++i) {
        const std::size_t j = i % width;
        const float x = floats[rows[i / width] * width + j];
        ASSERT_EQ(out.block()[i / width][j],
                  (x - scaling.high[j] - scaling.low[j]) * scaling.scale[j]);
      }
    }
    for (std::size_t j = 0; j < width; ++j) {
      const float saved = std::exchange(floats[j], j % 2 == 0 ? NAN : -infinity);
      EXPECT_FALSE(kernels().gather({floats.data(), 5, width}, {}, rows, {0, width}, out.block()));
      floats[j] = saved;
    }
  }
}

TEST_P(Kernels, ActivationsAreAccurateFromTinyToHuge) {
  std::vector<float> inputs = normal_values(30, 5, 4);
  for (const float size : {1e-20F, 1e-4F, 30.0F, 80.0F, 1e4F, 1e12F, 1e30F}) {
    inputs.insert(inputs.end(), {size, -size});
  }
  for (const Activation activation : activations) {
    OwnedBlock values(1, inputs.size(), kernels().lanes);
    std::ranges::copy(inputs, values.block().data);
    const float bias = 0;
    kernels().activate(activation, &bias, values.block(), 1, inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto expected = static_cast<double>(exact_activation(activation, inputs[i]));
      EXPECT_NEAR(values.block()[0][i], expected, 1e-6 * std::abs(expected) + 1e-37) << inputs[i];
    }
  }
}

TEST_P(Kernels, DropoutZeroesItsShareIndependently) {
  constexpr std::size_t size = 200;
  OwnedBlock owned(size, size, kernels().lanes);
  const Block values = owned.block();
  for (std::size_t u = 0; u < size; ++u) std::fill_n(values[u], size, 1.0F);
  kernels().drop({.rate = 0.25F, .key = 7}, values, size, size);
  double kept = 0;
  double kept_with_neighbors = 0;
  for (std::size_t u = 0; u < size; ++u) {
    for (std::size_t r = 0; r < size; ++r) {
      ASSERT_TRUE(values[u][r] == 0 || values[u][r] == 1 / 0.75F);
      kept += values[u][r];
      kept_with_neighbors += values[u][r] * values[(u + 1) % size][r] * values[u][(r + 1) % size];
    }
  }
  EXPECT_NEAR(kept / (size * size), 1, 0.01);
  EXPECT_NEAR(kept_with_neighbors / (size * size), 1, 0.03);
}

template <class T>
void check_array_functions(double tolerance) {
  for (const std::size_t classes : {1, 3, 10, 33, 70}) {
    constexpr std::size_t rows = 19;
    const std::vector<float> values = normal_values(rows * classes, 6, 5);
    const std::vector<T> z(values.begin(), values.end());
    const std::vector<std::int32_t> labels(rows, static_cast<std::int32_t>(classes / 2));
    std::vector<T> p(z.size());
    std::vector<T> logs(z.size());
    std::vector<T> sigmoids(z.size());
    std::vector<T> losses(rows);
    softmax<T>(z, classes, p);
    log_softmax<T>(z, classes, logs);
    sigmoid<T>(z, sigmoids);
    cross_entropy<T>(z, classes, labels, losses);
    for (std::size_t i = 0; i < z.size(); ++i) {
      Exact total = 0;
      for (std::size_t j = 0; j < classes; ++j)
        total += std::exp(Exact{z[i / classes * classes + j]} - z[i]);
      ASSERT_NEAR(static_cast<double>(p[i] * total), 1, tolerance);
      ASSERT_NEAR(static_cast<double>(logs[i] + std::log(total)), 0, 2 * tolerance);
      ASSERT_NEAR(static_cast<double>(sigmoids[i] / exact_activation(Activation::sigmoid, z[i])), 1,
                  tolerance);
      if (i % classes == classes / 2) {
        ASSERT_NEAR(losses[i / classes], -logs[i], 2 * tolerance);
      }
    }
  }
}

TEST_P(Kernels, ArrayFunctionsMatchLongDouble) {
  check_array_functions<float>(3e-6);
  check_array_functions<double>(1e-14);
}

struct OneRow {
  OneRow(Head head, const std::vector<float>& logits, float label) {
    const std::size_t count = logits.size();
    OwnedBlock in(count, 1, kernels().lanes);
    OwnedBlock out(count, 1, kernels().lanes);
    for (std::size_t j = 0; j < count; ++j) in.block()[j][0] = logits[j];
    kernels().normalize(head, false, in.block(), out.block(), count, 1);
    for (std::size_t j = 0; j < count; ++j) probabilities.push_back(out.block()[j][0]);
    const std::vector<float> labels(16, label);
    const std::vector<float> weights(16, 1);
    std::vector<float> losses(16);
    std::vector<float> accuracy(16);
    kernels().loss({.head = head,
                    .outputs = count,
                    .rows = 1,
                    .logits = in.block(),
                    .labels = labels.data(),
                    .weights = weights.data(),
                    .deltas = out.block(),
                    .losses = losses.data(),
                    .accuracy = accuracy.data()});
    loss = losses[0];
    right = accuracy[0] == 1;
    for (std::size_t j = 0; j < count; ++j) gradient.push_back(out.block()[j][0]);
  }

  std::vector<float> probabilities;
  std::vector<float> gradient;
  float loss;
  bool right;
};

TEST_P(Kernels, SoftmaxHoldsAtExtremes) {
  const OneRow plain(Head::softmax, {1, 2, 3, 4}, 3);
  const std::vector<float> expected{0.0320586F, 0.08714432F, 0.23688282F, 0.64391426F};
  for (std::size_t j = 0; j < 4; ++j) EXPECT_FLOAT_EQ(plain.probabilities[j], expected[j]);
  EXPECT_TRUE(plain.right);

  const OneRow sure(Head::softmax, {0, -40}, 0);
  EXPECT_FLOAT_EQ(sure.loss, 4.248354e-18F);
  EXPECT_FLOAT_EQ(sure.gradient[0], -4.248354e-18F);
  EXPECT_FLOAT_EQ(OneRow(Head::softmax, {1e8F, 1e8F}, 1).loss, std::log(2.0F));

  const OneRow wrong(Head::softmax, {1000, -1000}, 1);
  EXPECT_EQ(wrong.loss, 2000);
  EXPECT_EQ(wrong.gradient, (std::vector<float>{1, -1}));
  EXPECT_FALSE(wrong.right);

  const OneRow low(Head::softmax, {-1000, -1001}, 0);
  EXPECT_FLOAT_EQ(low.probabilities[0], 0.7310586F);
  EXPECT_FLOAT_EQ(low.probabilities[1], 0.2689414F);

  const OneRow masked(Head::softmax, {-infinity, 0}, 1);
  EXPECT_EQ(masked.probabilities, (std::vector<float>{0, 1}));
  EXPECT_EQ(masked.loss, 0);
}

TEST_P(Kernels, SigmoidHoldsAtExtremes) {
  const OneRow sure(Head::sigmoid, {40}, 1);
  EXPECT_FLOAT_EQ(sure.loss, 4.248354e-18F);
  EXPECT_FLOAT_EQ(sure.gradient[0], -4.248354e-18F);
  const OneRow wrong(Head::sigmoid, {2000}, 0);
  EXPECT_EQ(wrong.loss, 2000);
  EXPECT_EQ(wrong.gradient[0], 1);
  EXPECT_FLOAT_EQ(OneRow(Head::sigmoid, {-40}, 0).probabilities[0], 4.248354e-18F);
}

}  // namespace
}  // namespace polytome::test
