// Fits an encoder again on the rows of one fold.
//
// A model has one encoder, which is fitted on all its training rows. What an encoder fitted on a
// fold would give differs from that only by an offset and a factor for each input, and by the
// length of a text's vector. So the cells are parsed once, and each fold fits just those
// differences from the encoded rows.
#pragma once

#include <optional>

#include "data/dataset.hpp"

namespace polytome {

struct InputRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Says how the inputs of a fold's own encoder follow from those of the model's.
struct FoldEncoding {
  InputScaling scaling;  // The scaling is empty if the fold trains on all the rows.
  /// After scaling, each of these parts of a row gets back the length that it had.
  std::vector<InputRange> keep_length;
  std::vector<double> mean_squares;  // There is one for each dense input, over the fold's rows.
};

/// Holds counts and weighted sums for each input, over some rows.
struct InputSums {
  /// `given` holds the weights as the user gave them, and may be empty.
  InputSums(const Dataset& data, Rows rows, std::span<const float> given = {});

  /// Returns the mean of (x − offset)², which is exactly 0 for an input that always equals it.
  [[nodiscard]] double mean_square(std::size_t input, double offset = 0) const;

  double copies = 0;  // A row stands for as many copies as its weight, but at least one.
  double weight = 0;
  std::vector<float> nonzeros;
  std::vector<float> nonzero_copies;
  std::vector<float> ones;
  std::vector<float> largest;  // Each input's largest magnitude is kept here.
  std::vector<double> sums;
  std::vector<double> squares;
};

/// Collects what each type of column learns from a fold's rows. See ColumnKind::refit.
class FoldFitter {
 public:
  FoldFitter(const Dataset& data, Rows rows, std::span<const float> copies);

  [[nodiscard]] const InputSums& sums() const { return sums_; }
  /// A factor of 0 takes the input out.
  void multiply(std::size_t input, double factor) {
    encoding_.scaling.factors[input] = static_cast<float>(factor);
  }
  /// Centers and scales a number by its quantiles, over the rows where `indicator` marks no gap.
  void standardize(std::size_t input, std::optional<std::size_t> indicator) {
    numbers_.emplace_back(input, indicator);
  }
  void keep_length(InputRange range) { encoding_.keep_length.push_back(range); }

  FoldEncoding finish();

 private:
  void standardize_numbers();

  const Dataset& data_;
  Rows rows_;
  InputSums sums_;
  std::vector<std::pair<std::size_t, std::optional<std::size_t>>> numbers_;
  FoldEncoding encoding_;
};

}  // namespace polytome
