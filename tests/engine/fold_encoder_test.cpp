// A fold's inputs must be those of an encoder that never saw the other rows.
#include <fmt/format.h>

#include <map>

#include "backend/cpu/gather.hpp"
#include "encode/fold_inputs.hpp"
#include "fit/prepare.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

/// A table that is prepared for the automatic model, on its rows of weight 1.
struct PreparedTable {
  explicit PreparedTable(const std::filesystem::path& path)
      : data(path),
        run(data, {.weight = "weight"}, context),
        source(open_rows(data, run.reading())) {
    model = {.task = source->examples.task,
             .classes = source->examples.classes,
             .schema = source->examples.schema};
    prepared = prepare(*source, run, model);
  }

  /// Returns the inputs of one row that are not 0, by name.
  [[nodiscard]] std::map<std::string, float> inputs_of(const Dataset& inputs,
                                                       std::uint32_t row) const {
    std::vector<float> values(inputs.width());
    if (const SparseMatrix& sparse = inputs.sparse; is_given(sparse)) {
      for (std::int64_t e = sparse.starts[row]; e < sparse.starts[row + 1]; ++e)
        values[sparse.indices[e]] = sparse.values[e];
    } else {
      cpu::scaled_features(inputs, {&row, 1}, values);
    }
    const auto names = Transformer(model.schema, model.encoder).describe_inputs();
    std::map<std::string, float> named;
    for (std::size_t j = 0; j < values.size(); ++j) {
      if (std::abs(values[j]) > 1e-5F)
        named[names.empty() ? std::to_string(j) : names[j].second] = values[j];
    }
    return named;
  }

  Data data;
  Context context;
  Run run;
  std::unique_ptr<RowSource> source;
  ModelParts model;
  std::unique_ptr<const Prepared> prepared;
};

/// The fold trains on the first 300 of 400 rows.
void expect_fold_like_its_own_encoder(const std::string& header,
                                      const std::function<std::string(int row)>& cells,
                                      bool packs) {
  TemporaryFolder folder;
  std::string all = header + ",weight,label\n";
  std::string own = all;
  for (int row = 0; row < 400; ++row) {
    const std::string line = cells(row);
    all += fmt::format("{},1,{}\n", line, row % 2);
    own += fmt::format("{},{},{}\n", line, row < 300 ? 1 : 0, row % 2);
  }
  const PreparedTable whole(folder.write("all.csv", all));
  const PreparedTable alone(folder.write("own.csv", own));
  const Dataset of_model = whole.prepared->training.dataset(0);
  EXPECT_EQ(is_given(of_model.packed), packs);
  const FoldEncoding encoding = refit_encoder(
      *whole.prepared, Transformer(whole.model.schema, whole.model.encoder), first_rows(300));
  const FoldInputs fold(of_model, encoding);
  for (std::uint32_t row = 0; row < 400; row += 3) {
    const auto found = whole.inputs_of(fold.data(), row);
    const auto expected = alone.inputs_of(alone.prepared->training.dataset(0), row);
    ASSERT_EQ(found.size(), expected.size()) << row;
    for (const auto& [name, value] : expected)
      ASSERT_NEAR(found.at(name), value, 1e-4 * (1 + std::abs(value))) << name << ' ' << row;
  }
}

TEST(FoldEncoder, ScalesNumbersByItsOwnRows) {
  const std::vector<float> noise = normal_values(400, 1);
  const auto cells = [&](int row) {
    return fmt::format("{},{}", noise[row] + 0.02 * row, std::exp(noise[399 - row]));
  };
  expect_fold_like_its_own_encoder("drifting,skewed", cells, false);
}

TEST(FoldEncoder, CutsCategoriesByItsOwnRows) {
  std::mt19937 random(2);
  const auto cells = [&](int row) {
    return fmt::format("shop {},{}", random() % 150, std::sin(row) * row);
  };
  expect_fold_like_its_own_encoder("shop,number", cells, true);
}

TEST(FoldEncoder, CutsAndWeighsNgramsByItsOwnRows) {
  std::mt19937 random(3);
  const auto cells = [&](int /*row*/) {
    return fmt::format("w{} x{} y{}", random() % 20, random() % 200, random() % 500);
  };
  expect_fold_like_its_own_encoder("text", cells, false);
}

TEST(FoldEncoder, ALinearMemberKeepsItsLogitsOnTheModelsInputs) {
  Network network{{{2, 1}}, {3, -2, 0.5F}};
  adopt_scaling({{1, -4}, {2, 0.25F}}, network);
  // 3 · 2(x − 1) − 2 · (y + 4) / 4 + 0.5
  EXPECT_EQ(network.parameters, (std::vector<float>{6, -0.5F, -7.5F}));
}

}  // namespace
}  // namespace polytome::test
