// These types describe a model's columns, and how they are encoded as its networks' inputs.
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

  std::vector<std::size_t> shape;  ///< A row's shape is {features} or an image's dimensions.
  std::vector<std::string> feature_names;  ///< Arrays, images and sparse data have none.
  std::vector<std::string> target_names;   ///< A model trained on arrays has none.
  std::vector<std::string> unused_names;
  std::string roles;   ///< This has a Role for each column of the training table, in order.
  bool header = true;  ///< If false, the file had no header and the names were generated.

  std::optional<std::string> label_separator;  ///< It splits a column that lists the labels.
  std::vector<std::string> missing_labels;
  std::optional<std::int64_t> index_base;  ///< This is the first index in a LIBSVM training file.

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
  std::vector<std::uint32_t> ngrams;    ///< The n-grams are stored as hashes, in ascending order.
  /// For text, this holds each n-gram's inverse document frequency. For categories, it holds the
  /// value that each category's input takes when the category is unknown; empty means 0.
  std::vector<float> weights;
  std::optional<DateOrder> date_order;
};

/// Describes how a picture becomes the features that the rest of the encoder reads.
struct ImageEncoding {
  ImageFeatures features = ImageFeatures::pixels;
  std::size_t height = 0;  ///< Every picture is resized to this height and width.
  std::size_t width = 0;
  std::size_t channels = 0;

  std::size_t patch = 0;       ///< A patch is this many pixels on a side.
  std::size_t stride = 0;      ///< Patches start this many pixels apart.
  std::size_t grid = 0;        ///< The pooling grid has this many cells per side.
  std::vector<float> filters;  ///< [channel][y][x][filter], and then a bias per filter.

  std::string backbone;  ///< This is the file's hash. Its feature count and input scaling follow.
  std::size_t outputs = 0;
  std::vector<float> means;
  std::vector<float> deviations;

  std::string column;  ///< This names the training manifest's column of paths, if any.
};

struct Encoder {
  /// Each feature's number becomes (x − center) · scale. A sparse matrix has no centers, and either
  /// one scale per input or none.
  std::vector<double> centers;
  std::vector<float> scales;
  /// Each feature's fill replaces a missing number. Without fills, NaN is an error.
  std::vector<double> fills;
  /// This is empty if every feature is a number that gives one input.
  std::vector<ColumnEncoding> columns;
  /// If true, the networks' inputs are sparse.
  bool sparse = false;
  /// A sparse matrix uses only these features as inputs, in ascending order. Empty means all.
  std::vector<std::uint32_t> kept;
  /// A number outside its feature's bounds is far from the training range. Both may be empty.
  std::vector<double> lows;
  std::vector<double> highs;
  std::optional<ImageEncoding> image;

  static Encoder identity(std::size_t features) {
    return {std::vector<double>(features), std::vector<float>(features, 1)};
  }
};

}  // namespace polytome
