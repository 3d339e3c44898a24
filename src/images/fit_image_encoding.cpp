#include "images/fit_image_encoding.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "backend/cpu/kernels.hpp"
#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/random.hpp"
#include "images/backbone.hpp"
#include "images/patches.hpp"

namespace polytome {
namespace {

constexpr std::size_t finest_grid = 4;

/// Holds a random sample of labelled pictures, turned upright and shrunk to fit `longest`.
class PictureSample {
 public:
  PictureSample(const ImageList& image_list, const Examples& labelled, std::size_t longest,
                std::uint64_t seed, ThreadPool& pool) {
    for (std::uint32_t row = 0; row < image_list.rows; ++row) {
      if (labelled.is_labelled(row)) rows.push_back(row);
    }
    if (rows.empty())
      fail("{} has no labelled picture; put each class's in a folder of its own",
           image_list.header.source);
    Random(seed, Stream::patches, 1).shuffle(std::span(rows));
    rows.resize(std::min({rows.size(), std::size_t{512}, 16 + 40'000'000 / (longest * longest)}));
    pictures_.resize(rows.size());
    pool.run(rows.size(), [&](std::size_t i, std::size_t /*worker*/) {
      const Picture whole = image_list.picture(rows[i], longest);
      PictureSize size = whole.size;
      if (whole.lies_on_its_side()) std::swap(size.height, size.width);
      size = fitted(size, longest, false);
      pictures_[i] = {size, std::vector<std::uint8_t>(size.values())};
      resize_picture(whole, size, pictures_[i].pixels.data());
    });
  }

  /// Returns the median height and width, with three channels if any picture has colour.
  [[nodiscard]] PictureSize usual_size() const {
    const auto median = [&](std::size_t PictureSize::* side) {
      std::vector<std::size_t> sides;
      sides.reserve(pictures_.size());
      for (const Picture& picture : pictures_) sides.push_back(picture.size.*side);
      std::ranges::sort(sides);
      return sides[sides.size() / 2];
    };
    return {median(&PictureSize::height), median(&PictureSize::width),
            std::ranges::any_of(pictures_, has_colour) ? 3U : 1U};
  }

  /// Scales the longer side to `longest`, keeping the aspect ratio. It enlarges only if `may_grow`.
  static PictureSize fitted(PictureSize size, std::size_t longest, bool may_grow) {
    const double factor = ratio(longest, std::max(size.height, size.width));
    if (factor >= 1 && !may_grow) return size;
    for (std::size_t* side : {&size.height, &size.width})
      *side = std::max(std::lround(factor * static_cast<double>(*side)), 1L);
    return size;
  }

  [[nodiscard]] std::vector<std::uint8_t> at_size(PictureSize size, ThreadPool& pool) const {
    std::vector<std::uint8_t> all(pictures_.size() * size.values());
    pool.run(pictures_.size(), [&](std::size_t i, std::size_t /*worker*/) {
      resize_picture(pictures_[i], size, &all[i * size.values()]);
    });
    return all;
  }

  std::vector<std::uint32_t> rows;

 private:
  static bool has_colour(const Picture& picture) {
    constexpr int rounding = 3;
    const std::vector<std::uint8_t>& pixels = picture.pixels;
    for (std::size_t i = 0; picture.size.channels == 3 && i < pixels.size(); i += 3) {
      if (std::max(std::abs(pixels[i] - pixels[i + 1]), std::abs(pixels[i + 1] - pixels[i + 2])) >
          rounding)
        return true;
    }
    return false;
  }

  std::vector<Picture> pictures_;
};

/// Returns the centered targets as [picture][output], with 0 for an unknown target.
Eigen::MatrixXf targets_of(const Examples& labelled, Rows rows) {
  const Dataset data{.labels = labelled.labels.span(),
                     .targets = labelled.targets.data(),
                     .target_stride = labelled.outputs()};
  Eigen::ArrayXXf targets(rows.size(), labelled.outputs());
  for (Eigen::Index j = 0; j < targets.cols(); ++j) {
    auto column = targets.col(j);
    for (Eigen::Index i = 0; i < column.size(); ++i)
      column[i] = data.target(rows[i], j, labelled.outputs());
    const auto mean = static_cast<float>(
        ratio(column.isNaN().select(0, column).sum(), column.isFinite().count()));
    column = column.isNaN().select(0, column - mean);
  }
  return targets;
}

/// Returns ridge regression's leave-one-out squared error, which has a closed form. `means` is
/// [feature on the finest grid][picture], and is pooled further to `grid`.
double trial_error(const Eigen::ArrayXXf& means, std::size_t grid, const Eigen::MatrixXf& targets) {
  const Eigen::Index per_cell = means.rows() / static_cast<Eigen::Index>(finest_grid * finest_grid);
  const auto pictures = static_cast<std::size_t>(means.cols());
  const std::size_t stride = round_up(pictures, cpu::line_floats);
  Eigen::ArrayXXf padded = Eigen::ArrayXXf::Zero(static_cast<Eigen::Index>(stride),
                                                 per_cell * static_cast<Eigen::Index>(grid * grid));
  auto features = padded.topRows(means.cols());
  for (std::size_t cell = 0; cell < finest_grid * finest_grid; ++cell) {
    const std::size_t into =
        cell / finest_grid * grid / finest_grid * grid + cell % finest_grid * grid / finest_grid;
    features.middleCols(static_cast<Eigen::Index>(into) * per_cell, per_cell) +=
        means.middleRows(static_cast<Eigen::Index>(cell) * per_cell, per_cell).transpose();
  }
  for (auto feature : features.colwise()) {
    feature = feature.sqrt() - feature.sqrt().mean();
    feature /= std::sqrt(feature.square().mean() * static_cast<float>(features.cols()) + 1e-6F);
  }
  Eigen::MatrixXf gram(stride, pictures);
  cpu::kernels().multiply({padded.data(),
                           1,
                           stride,
                           {padded.data(), stride},
                           {gram.data(), stride},
                           pictures,
                           pictures,
                           static_cast<std::size_t>(features.cols())});
  const auto identity = Eigen::MatrixXf::Identity(means.cols(), means.cols());
  // Adding 1 fits an intercept. Without it, the centering would leak each row's own target.
  const Eigen::MatrixXf system = (gram.topRows(means.cols()) + 0.5F * identity).array() + 1;
  const Eigen::MatrixXf root = system.llt().matrixL().solve(identity);
  return ((root.transpose() * (root * targets)).array().colwise() /
          root.colwise().squaredNorm().transpose().array())
      .square()
      .sum();
}

ImageEncoding patch_layout(PictureSize size) {
  const std::size_t side = std::min(size.height, size.width);
  const std::size_t patch = std::clamp<std::size_t>(side / 5, 3, 6);
  const std::size_t stride = side <= 48 ? 1 : 2;
  const std::size_t least = patch + (finest_grid - 1) * stride;
  return {.features = ImageFeatures::patches,
          .height = std::max(size.height, least),
          .width = std::max(size.width, least),
          .channels = size.channels,
          .patch = patch,
          .stride = stride,
          .grid = finest_grid};
}

ImageEncoding choose_patches(const PictureSample& sample, std::span<const PictureSize> sizes,
                             const Examples& labelled, const Options& options, ThreadPool& pool) {
  const auto seed = static_cast<std::uint64_t>(options.seed.value_or(0));
  const Eigen::MatrixXf targets = targets_of(labelled, sample.rows);
  constexpr std::array<std::size_t, 3> grids{1, 2, finest_grid};
  ImageEncoding best;
  double least_error = INFINITY;
  for (const PictureSize size : sizes) {
    ImageEncoding trial = patch_layout(size);
    const std::vector<std::uint8_t> pictures = sample.at_size(size_of(trial), pool);
    learn_filters(pictures, 64, seed, trial);
    Eigen::ArrayXXf means(finest_grid * finest_grid * features_per_cell(trial), sample.rows.size());
    pool.run(sample.rows.size(), [&](std::size_t i, std::size_t /*worker*/) {
      pool_patches(trial, &pictures[i * size_of(trial).values()],
                   &means(0, static_cast<Eigen::Index>(i)));
    });
    std::array<double, grids.size()> errors{};
    pool.run(grids.size(), [&](std::size_t g, std::size_t /*worker*/) {
      errors.at(g) = trial_error(means, grids.at(g), targets);
    });
    for (std::size_t g = 0; g < grids.size(); ++g) {
      // A larger size or finer grid must cut the error by 1%. Finer grids get a discount where
      // there are more pictures than the sample holds.
      const double error = errors.at(g) * std::pow(ratio(labelled.rows(), sample.rows.size()),
                                                   -0.02 * static_cast<double>(g));
      if (error >= 0.99 * least_error) continue;
      least_error = error;
      best = trial;
      best.grid = grids.at(g);
    }
  }
  const std::size_t filters = best.grid == finest_grid ? 128 : 256;
  learn_filters(sample.at_size(size_of(best), pool), filters, seed, best);
  return best;
}

}  // namespace

ImageEncoding fit_image_encoding(const ImageList& image_list, const Examples& labelled,
                                 ImageFeatures features, const Options& options, ThreadPool& pool) {
  if (features == ImageFeatures::backbone)
    return Backbone::open(BackboneFile(*options.backbone), options.device.value_or(Device::cpu))
        ->encoding();
  std::vector<std::size_t> sides = features == ImageFeatures::pixels
                                       ? std::vector<std::size_t>{32}
                                       : std::vector<std::size_t>{48, 96, 144};
  if (options.image_size) sides = {static_cast<std::size_t>(*options.image_size)};
  const PictureSample sample(image_list, labelled, sides.back(),
                             static_cast<std::uint64_t>(options.seed.value_or(0)), pool);
  const PictureSize usual = sample.usual_size();
  std::vector<PictureSize> sizes;
  for (const std::size_t side : sides) {
    const PictureSize size = PictureSample::fitted(usual, side, options.image_size.has_value());
    if (sizes.empty() || size.values() > sizes.back().values()) sizes.push_back(size);
  }
  if (features == ImageFeatures::patches)
    return choose_patches(sample, sizes, labelled, options, pool);
  return {.height = sizes[0].height, .width = sizes[0].width, .channels = sizes[0].channels};
}

}  // namespace polytome
