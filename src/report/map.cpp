#include "report/map.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/random.hpp"
#include "load/column_types.hpp"
#include "model/chunk_predictor.hpp"
#include "report/page.hpp"

namespace polytome {
namespace {

using Grid = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Plane = Eigen::Matrix<double, Eigen::Dynamic, 2>;

constexpr std::size_t most_points = 2'000;
/// A class's center is shown only if it averages enough rows to reveal none of them.
constexpr std::size_t least_rows_for_center = 5;

struct Projection {
  Eigen::MatrixXf places;     // [row][axis]
  Eigen::VectorXf explained;  // Each axis explains this fraction of the variance.
};

/// Finds the leading principal components by subspace iteration.
Projection principal_components(Grid values, Eigen::Index count) {
  values.rowwise() -= values.colwise().mean().eval();
  Random random(0, Stream::weights);
  Eigen::MatrixXf axes(values.cols(), count);
  for (float& value : axes.reshaped()) value = static_cast<float>(random.uniform() - 0.5);
  for (int round = 0; round < 30; ++round) {
    for (Eigen::Index k = 0; k < count; ++k) {
      const Eigen::VectorXf places = values * axes.col(k);
      Eigen::VectorXf axis = values.transpose() * places;
      if (k > 0) axis -= axes.col(0) * axes.col(0).dot(axis);
      axes.col(k) = axis.stableNormalized();
    }
  }
  Projection projection{values.lazyProduct(axes)};
  projection.explained =
      projection.places.colwise().squaredNorm() / std::max(values.squaredNorm(), 1e-30F);
  return projection;
}

/// Standardizes dense inputs, or folds sparse ones into 256 columns, which keeps most distances.
Grid dense_inputs(const Inputs& inputs, Eigen::Index rows) {
  if (const SparseMatrix& sparse = inputs.sparse; is_given(sparse)) {
    Grid values = Grid::Zero(rows, 256);
    for (Eigen::Index r = 0; r < rows; ++r) {
      for (std::int64_t e = sparse.starts[r]; e < sparse.starts[r + 1]; ++e)
        values(r, sparse.indices[e] % values.cols()) += sparse.values[e];
    }
    return values;
  }
  Eigen::ArrayXXd values =
      Eigen::ArrayXXd::Map(std::get<const double*>(inputs.dense.values),
                           static_cast<Eigen::Index>(inputs.dense.columns), rows);
  for (auto column : values.rowwise()) {
    const double mean = column.isNaN().select(0, column).sum() /
                        static_cast<double>(std::max<Eigen::Index>((!column.isNaN()).count(), 1));
    column = column.isNaN().select(0, column - mean);
    column /= std::max(std::sqrt(column.square().mean()), 1e-30);
  }
  return values.transpose().cast<float>();
}

Plane project(const Model& model, const Inputs& inputs, Predictions& predictions, Json& map) {
  const auto rows = static_cast<Eigen::Index>(predictions.rows);
  Grid logits =
      Grid::Map(predictions.logits.data(), rows, static_cast<Eigen::Index>(model.logit_count()));
  Plane plane(rows, 2);
  map["kind"] = "projection";
  if (logits.cols() == 1) {
    plane << logits.cast<double>(),
        principal_components(dense_inputs(inputs, rows), 1).places.cast<double>();
    map["axes"] = {"Log-odds of " + model.classes().back(),
                   "First principal component of the inputs"};
    return plane;
  }
  // A softmax ignores what its logits have in common.
  if (model.task() == Task::multiclass) logits.colwise() -= logits.rowwise().mean().eval();
  const Projection projection = principal_components(std::move(logits), 2);
  for (const int k : {0, 1}) {
    map["axes"].push_back(
        fmt::format("Principal component {} of the scores ({:.0f}% of their variance)", k + 1,
                    100 * projection.explained[k]));
  }
  return projection.places.cast<double>();
}

bool reads_two_numbers(const Model& model) {
  const Encoder& encoder = model.parts().encoder;
  return model.feature_count() == 2 && !encoder.sparse && !encoder.image &&
         std::ranges::none_of(encoder.columns, is_textual, &ColumnEncoding::type);
}

/// Returns the features as the user gave them, with NaN for a missing one.
Plane unscaled_features(const Model& model, const Matrix& inputs, Eigen::Index rows) {
  const Encoder& encoder = model.parts().encoder;
  const auto all = Eigen::MatrixXd::Map(std::get<const double*>(inputs.values),
                                        static_cast<Eigen::Index>(inputs.columns), rows);
  Plane plane = all.topRows(2).transpose();
  Eigen::Index flag = 2;
  for (std::size_t j = 0; j < encoder.columns.size(); ++j) {
    auto column = plane.col(static_cast<Eigen::Index>(j)).array();
    column = column / encoder.scales[j] + encoder.centers[j];
    if (encoder.columns[j].indicator)
      column = (all.row(flag++).transpose().array() > 0).select(NAN, column);
  }
  return plane;
}

/// Returns round axis limits around the values, so that the limits reveal no single value.
std::array<double, 2> limits_of(const Eigen::VectorXd& values, double fallback) {
  const double low = values.array().isNaN().select(fallback, values).minCoeff();
  const double high = values.array().isNaN().select(fallback, values).maxCoeff();
  const double width = high > low ? high - low : std::max(std::abs(low), 1.0);
  const double step = std::pow(10, std::floor(std::log10(width / 2)));
  return {step * std::floor((low - width / 30) / step),
          step * std::ceil((high + width / 30) / step)};
}

/// Adds the predictions on a grid as runs of (answer, length), starting from the lower left.
/// Multi-label has a list of runs per label.
void add_regions(const Model& model, const Plane& plane, std::size_t threads, Json& map) {
  const bool multilabel = model.task() == Task::multilabel;
  const std::size_t lists = multilabel ? model.classes().size() : 1;
  const auto side = static_cast<std::size_t>(std::min(240.0, std::sqrt(ratio(2'000'000, lists))));
  const std::vector<double>& centers = model.parts().encoder.centers;
  const std::array limits{limits_of(plane.col(0), centers[0]), limits_of(plane.col(1), centers[1])};
  std::vector<double> places;
  for (std::size_t cell = 0; cell < side * side; ++cell) {
    places.push_back(std::lerp(limits[0][0], limits[0][1], ratio(2 * (cell % side) + 1, 2 * side)));
    places.push_back(std::lerp(limits[1][0], limits[1][1], ratio(2 * (cell / side) + 1, 2 * side)));
  }
  std::vector<std::int32_t> answers(side * side * lists);
  model.run(Matrix{places.data(), side * side, 2}, {.decisions = answers}, threads);
  map["kind"] = "regions";
  map["axes"] =
      Json::array({feature_name(model.parts().schema, 0), feature_name(model.parts().schema, 1)});
  map["limits"] = limits;
  map["side"] = side;
  for (std::size_t list = 0; list < lists; ++list) {
    std::vector<std::array<std::int32_t, 2>> runs;
    for (std::size_t i = list; i < answers.size(); i += lists) {
      if (runs.empty() || runs.back()[0] != answers[i]) runs.push_back({answers[i], 0});
      ++runs.back()[1];
    }
    map["regions"].push_back(runs);
  }
}

/// Returns the mean position of each class's rows, or null for a class with too few.
Json centers_of(const Plane& plane, const std::vector<std::vector<Eigen::Index>>& rows_by_class) {
  Json centers = Json::array();
  for (const std::vector<Eigen::Index>& rows : rows_by_class) {
    Json& center = centers.emplace_back();
    for (int k = 0; k < 2 && rows.size() >= least_rows_for_center; ++k)
      center.push_back(plane.col(k)(rows).mean());
  }
  return centers;
}

}  // namespace

Json map_of(const Model& model, const RowSample& sample, bool points, std::size_t threads) {
  const std::size_t classes = model.classes().size();
  const bool multilabel = model.task() == Task::multilabel;
  const std::size_t rows =
      std::min({sample.size(), most_points, multilabel ? 300'000 / classes : most_points});
  Inputs inputs = sample.inputs().view();
  inputs.dense.rows = inputs.sparse.rows = rows;
  Predictions predictions;
  model.state().predictor.run(
      inputs, make_room(model, {.logits = true, .decisions = true}, rows, predictions), threads);

  Json map = Json::object();
  const bool flat = reads_two_numbers(model);
  const Plane plane = flat ? unscaled_features(model, inputs.dense, static_cast<Eigen::Index>(rows))
                           : project(model, inputs, predictions, map);
  if (flat) add_regions(model, plane, threads, map);

  // A point is x, y, its true classes and its predicted classes.
  Json listed = Json::array();
  std::vector<std::vector<Eigen::Index>> rows_by_class(classes);
  const Truth truth = sample.truth();
  for (Eigen::Index r = 0; r < plane.rows(); ++r) {
    if (plane.row(r).hasNaN()) continue;
    std::vector<std::size_t> actual;
    std::vector<std::size_t> answered;
    for (std::size_t j = 0; j < classes; ++j) {
      if (multilabel ? truth.indicators[r * classes + j] > 0.5F
                     : std::cmp_equal(truth.labels[r], j))
        actual.push_back(j);
      if (multilabel ? predictions.decisions[r * classes + j] != 0
                     : std::cmp_equal(predictions.decisions[r], j))
        answered.push_back(j);
    }
    for (const std::size_t j : actual) rows_by_class[j].push_back(r);
    if (points) listed.push_back({plane(r, 0), plane(r, 1), actual, answered});
  }
  map["points"] = std::move(listed);
  map["centers"] = centers_of(plane, rows_by_class);
  return map;
}

}  // namespace polytome
