#include <algorithm>

#include "backend/cpu/kernels.hpp"
#include "reference.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

using Vector = Backend::Vector;

ON_EVERY_TARGET(Sparse);

/// The same random rows in both forms. Column j is used in about one row in j + 1.
struct Twins {
  Twins(std::size_t rows, std::size_t columns, std::size_t classes)
      : values(normal_values(rows * columns, 1)) {
    std::mt19937 random(2);
    for (std::size_t r = 0; r < rows; ++r) {
      for (std::size_t j = 0; j < columns; ++j) {
        float& value = values[r * columns + j];
        if (random() % (j + 1) != 0) value = 0;
        if (value != 0) entries.add(j, value);
      }
      entries.end_row();
      labels.push_back(static_cast<std::int32_t>(random() % classes));
    }
    data = {.features = {values.data(), rows, columns},
            .sparse = entries.view(columns),
            .scaling = &scaling,
            .labels = labels};
  }

  std::vector<float> values;
  SparseRows entries;
  std::vector<std::int32_t> labels;
  Scaling scaling;
  Dataset data;
};

TEST_P(Sparse, MultiplyMatchesTheTripleLoopAndStaysInBounds) {
  const Twins twins(9, 23, 2);
  for (const std::size_t columns : {1, 2, 3, 4, 5, 15, 16, 17, 47, 161, 333}) {
    const std::vector<float> b = normal_values(23 * columns, 3);
    std::vector<float> c(9 * columns);
    cpu::kernels().sparse_multiply(
        {twins.data.sparse, nullptr, 9, {b.data(), columns}, {c.data(), columns}, columns});
    for (std::size_t i = 0; i < c.size(); ++i) {
      double sum = 0;
      for (std::size_t k = 0; k < 23; ++k)
        sum += double{twins.values[i / columns * 23 + k]} * b[k * columns + i % columns];
      ASSERT_NEAR(c[i], sum, 1e-5) << columns;
    }
  }
}

std::vector<float> after_steps(const Twins& twins, const Network& network, InputForm form,
                               const UpdateRule& rule, std::size_t threads) {
  ThreadPool pool(threads);
  const auto backend = make_cpu_backend(network.layers, Head::softmax, 50, pool, form);
  backend->write(Vector::parameters, network.parameters);
  const std::vector<std::uint32_t> rows = first_rows(twins.labels.size());
  const std::function<void()> epoch = [&] {
    for (std::size_t first = 0; first < rows.size(); first += 50) {
      const Rows batch = Rows(rows).subspan(first, std::min<std::size_t>(50, rows.size() - first));
      backend->step(twins.data, {batch, rule, 0.02F});
    }
  };
  epoch();
  EXPECT_EQ(allocations_in(epoch), 0);
  std::vector<float> parameters(network.parameters.size());
  backend->read(Vector::parameters, parameters);
  return parameters;
}

TEST_P(Sparse, StepsMatchDenseOnes) {
  const Twins twins(333, 700, 3);
  for (const std::size_t width : {3, 101}) {
    Network network =
        random_network({{700, width, Activation::tanh}, {width, 3}}, Initializer::glorot, 0);
    const auto expect_same = [&](InputForm form, const UpdateRule& rule) {
      const std::vector<float> dense = after_steps(twins, network, InputForm::dense, rule, 1);
      const std::vector<float> sparse = after_steps(twins, network, form, rule, 1);
      for (std::size_t i = 0; i < dense.size(); ++i) ASSERT_NEAR(sparse[i], dense[i], 1e-5) << i;
      EXPECT_EQ(after_steps(twins, network, form, rule, 3), sparse);
    };
    // With no moments to stand still, catching up on decay is exact.
    expect_same(InputForm::lazy, {.rate = 0.3F, .decay = 0.02F});
    network.layers[0].l2 = 0.01;
    expect_same(InputForm::sparse, {UpdateRule::Kind::adam, 0.01F, 0, 0.1F, 0.01F, 1e-4F, 0.02F});
  }
}

TEST_P(Sparse, AnIdleWeightOwesThePenaltyOfEveryStep) {
  SparseRows rows;
  rows.end_row();
  rows.add(0, 1e-20F);
  rows.end_row();
  const std::vector<std::int32_t> labels{0, 1};
  const Dataset data{.sparse = rows.view(1), .labels = labels};
  ThreadPool pool(1);
  const std::vector<Layer> layers{{.inputs = 1, .units = 2, .l2 = 0.01}};
  const auto backend = make_cpu_backend(layers, Head::softmax, 1, pool, InputForm::lazy);
  std::vector<float> parameters{1, 2, 0, 0};
  backend->write(Vector::parameters, parameters);
  for (const std::uint32_t row : {0, 0, 0, 1}) backend->step(data, {{&row, 1}, {.rate = 0.5F}});
  backend->read(Vector::parameters, parameters);
  EXPECT_NEAR(parameters[1], 2 * (1 - 4 * 0.5 * 0.01), 1e-6);
}

TEST_P(Sparse, BothFormsOfRowsPredictAlike) {
  const Twins twins(200, 300, 5);
  const Arrays dense{.features = twins.data.features, .labels = twins.labels};
  const Arrays sparse{.sparse = twins.data.sparse, .labels = twins.labels};
  for (const Arrays& training : {dense, sparse}) {
    const Model model = Model::from_bytes(train(training, {.hidden = {7}, .epochs = 2}).to_bytes());
    EXPECT_NEAR(evaluate(model, dense).log_loss, evaluate(model, sparse).log_loss, 1e-6);
  }
}

}  // namespace
}  // namespace polytome::test
