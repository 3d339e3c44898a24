// What a model knows of its columns, and how it turns them into its networks' inputs.
// docs/model-file.md has the formulas.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "polytome/options.hpp"

namespace polytome {

enum class ColumnType { number, boolean, category, date, text, identifier };

/// The columns that a model reads.
struct Schema {
  enum Role : char { feature = 'f', target = 't', unused = '-' };

  std::vector<std::size_t> shape;          ///< Of one row: {features}, or an image's dimensions.
  std::vector<std::string> feature_names;  ///< Empty for arrays, images and sparse data.
  std::vector<std::string> target_names;   ///< Empty for a model trained on arrays.
  std::vector<std::string> unused_names;
  std::string roles;   ///< A Role for each column of the training table, in its order.
  bool header = true;  ///< False where the names were made up, for a file with no header.

  std::optional<std::string> label_separator;  ///< Where one column lists each row's labels.
  std::vector<std::string> missing_labels;
  std::optional<std::int64_t> index_base;  ///< Of the LIBSVM file that the model was trained on.

  [[nodiscard]] bool has_names() const { return header && !feature_names.empty(); }
  [[nodiscard]] std::size_t feature_count() const {
    std::size_t count = 1;
    for (const std::size_t extent : shape) count *= extent;
    return count;
  }
};

struct ColumnEncoding {
  ColumnType type = ColumnType::number;
  bool indicator = false;               ///< A missing number or date sets an input of its own.
  std::vector<std::string> categories;  ///< "" stands for a missing value.
  std::vector<std::uint32_t> ngrams;    ///< Hashes, ascending.
  /// Per n-gram, its inverse document frequency. Per category, what an unknown one gives its input;
  /// empty means 0.
  std::vector<float> weights;
  std::optional<DateOrder> date_order;
};

/// How a picture becomes the features that the rest of the encoder reads.
struct ImageEncoding {
  ImageFeatures features = ImageFeatures::pixels;
  std::size_t height = 0;  ///< What every picture is resized to.
  std::size_t width = 0;
  std::size_t channels = 0;

  std::size_t patch =
      0;  ///< The side of a patch, the step between patches, and the cells per side.
  std::size_t stride = 0;
  std::size_t grid = 0;
  std::vector<float> filters;  ///< [channel][y][x][filter], and then a bias per filter.

  std::string backbone;  ///< Its file's hash, its number of features, and its input's scaling.
  std::size_t outputs = 0;
  std::vector<float> means;
  std::vector<float> deviations;

  std::string column;  ///< The column of paths in the training manifest, if there was one.
};

struct Encoder {
  /// Per feature: a number becomes (x − center) · scale. For a sparse matrix there are only scales,
  /// one per input, or none.
  std::vector<double> centers;
  std::vector<float> scales;
  /// Per feature: what stands in for a missing number. Without them, NaN is an error.
  std::vector<double> fills;
  /// Empty where each feature is a number that gives one input.
  std::vector<ColumnEncoding> columns;
  /// Whether the networks' inputs are sparse.
  bool sparse = false;
  /// For a sparse matrix: the features that are inputs, ascending. Empty means all.
  std::vector<std::uint32_t> kept;
  /// Per feature, or empty: a number past these lies far outside the range of training.
  std::vector<double> lows;
  std::vector<double> highs;
  std::optional<ImageEncoding> image;

  static Encoder identity(std::size_t features) {
    return {std::vector<double>(features), std::vector<float>(features, 1)};
  }
};

}  // namespace polytome
