#include "data/split.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "support.hpp"

namespace polytome::test {
namespace {

using testing::ElementsAre;

struct Splittable {
  explicit Splittable(const Arrays& arrays) : rows(first_rows(arrays.features.rows)) {
    take_matrix(arrays, nullptr, examples);
    take_targets(arrays, nullptr, examples);
    ThreadPool pool(2);
    clusters = Clusters(examples, rows, pool);
  }

  std::vector<std::uint32_t> rows;
  Examples examples;
  Clusters clusters;
};

TEST(Split, IsStratifiedAndLeavesEveryClassToTrainOn) {
  Blobs blobs(101, 1, 2);
  for (std::size_t r = 0; r < 101; ++r) blobs.y[r] = r < 70 ? 0 : r < 100 ? 1 : 2;
  const Splittable data(blobs.arrays());
  auto splits = stratified_folds(data.examples, data.rows, data.clusters, 10, 3);
  splits.push_back(stratified_split(data.examples, data.rows, data.clusters, 0.1, 3));
  ASSERT_EQ(splits.size(), 11);
  for (const Split& split : splits) {
    std::array<int, 3> held_out{};
    for (const std::uint32_t row : split.validation) ++held_out.at(blobs.y[row]);
    EXPECT_THAT(held_out, ElementsAre(7, 3, 0));
    EXPECT_EQ(split.training.size(), 91);
  }
}

TEST(Split, ScalingComesFromTheTrainingRowsAlone) {
  const Blobs blobs(100, 1, 2);
  const Splittable data(blobs.arrays());
  double sum = 0;
  for (const std::uint32_t row :
       stratified_split(data.examples, data.rows, data.clusters, 0.1, 0).training)
    sum += blobs.x[row];
  EXPECT_NEAR(train(blobs.arrays(), {.epochs = 1}).parts().encoder.centers[0], sum / 90, 1e-12);
}

TEST(Split, NoGroupOrDuplicateStraddlesAndNoFoldSeesTheFuture) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const std::size_t rows = 100 + random() % 200;
    Blobs blobs(rows, 1, 2 + seed % 3, 1, seed);
    std::vector<std::int64_t> groups;
    std::vector<double> times;
    for (std::size_t r = 0; r < rows; ++r) {
      if (r % 9 == 8) blobs.x[r] = blobs.x[random() % r];
      groups.push_back(static_cast<std::int64_t>(random() % rows));
      times.push_back(static_cast<double>(random() % 40));
    }
    Arrays arrays = blobs.arrays();
    arrays.groups = groups;
    arrays.times = times;
    const Splittable data(arrays);
    auto splits = stratified_folds(data.examples, data.rows, data.clusters, 2 + seed % 5, seed);
    std::multiset<std::uint32_t> held;
    for (const Split& split : splits) held.insert(split.validation.begin(), split.validation.end());
    EXPECT_TRUE(std::ranges::equal(held, data.rows)) << seed;
    splits.push_back(stratified_split(data.examples, data.rows, data.clusters, 0.2, seed));
    for (const Split& split : forward_folds(data.examples, data.rows, data.clusters, 0.4, 3)) {
      const auto time_of = [&](std::uint32_t row) { return times[row]; };
      EXPECT_LT(times[std::ranges::max(split.training, {}, time_of)],
                times[std::ranges::min(split.validation, {}, time_of)]);
      splits.push_back(split);
    }
    for (const Split& split : splits) {
      for (const std::uint32_t a : split.training) {
        const auto is_kin = [&](std::uint32_t b) {
          return groups[a] == groups[b] || blobs.x[a] == blobs.x[b];
        };
        ASSERT_TRUE(std::ranges::none_of(split.validation, is_kin)) << seed;
      }
    }
  }
}

}  // namespace
}  // namespace polytome::test
