#include "images/patches.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "backend/cpu/layout.hpp"
#include "base/random.hpp"

namespace polytome {
namespace {

/// Returns random patches of zero mean and unit contrast, one per column, as [channel][y][x].
Eigen::MatrixXf draw_patches(std::span<const std::uint8_t> pictures, const ImageEncoding& encoding,
                             Eigen::Index count, Random& random) {
  const PictureSize size = size_of(encoding);
  Eigen::MatrixXf patches(patch_values(encoding), count);
  for (auto patch : patches.colwise()) {
    const std::uint8_t* picture =
        &pictures[random.next() % (pictures.size() / size.values()) * size.values()];
    const std::size_t top = random.next() % (size.height - encoding.patch + 1);
    const std::size_t left = random.next() % (size.width - encoding.patch + 1);
    Eigen::Index i = 0;
    for (std::size_t c = 0; c < size.channels; ++c) {
      for (std::size_t y = top; y < top + encoding.patch; ++y) {
        for (std::size_t x = left; x < left + encoding.patch; ++x)
          patch[i++] = picture[(y * size.width + x) * size.channels + c];
      }
    }
    patch.array() -= patch.mean();
    patch /= std::sqrt(patch.array().square().mean() + least_patch_variance);
  }
  return patches;
}

}  // namespace

void learn_filters(std::span<const std::uint8_t> pictures, std::size_t count, std::uint64_t seed,
                   ImageEncoding& encoding) {
  Random random(seed, Stream::patches);
  const auto filter_count = static_cast<Eigen::Index>(count);
  Eigen::MatrixXf patches =
      draw_patches(pictures, encoding, std::max<Eigen::Index>(8'000, 16 * filter_count), random);
  const Eigen::VectorXf mean = patches.rowwise().mean();
  patches.colwise() -= mean;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> axes(patches * patches.transpose() /
                                                            static_cast<float>(patches.cols()));
  const Eigen::MatrixXf whitening =
      axes.eigenvectors() * (axes.eigenvalues().array() + 0.1F).rsqrt().matrix().asDiagonal() *
      axes.eigenvectors().transpose();
  patches = whitening * patches;

  // Flat patches, such as a plain background's, would all give the same filter.
  const float faint = (whitening * mean).norm() + 1;
  Eigen::MatrixXf filters = patches.rightCols(filter_count);
  for (Eigen::Index p = 0, found = 0; p < patches.cols() && found < filter_count; ++p) {
    if (patches.col(p).norm() > faint) filters.col(found++) = patches.col(p);
  }
  for (auto filter : filters.colwise()) filter.normalize();

  // The filters absorb the whitening and the removal of a patch's mean, to apply to raw pixels.
  filters = whitening * filters;
  const Eigen::RowVectorXf biases = -mean.transpose() * filters;
  filters.rowwise() -= filters.colwise().mean().eval();
  encoding.filters.resize((patch_values(encoding) + 1) * count);
  Eigen::Map<Eigen::MatrixXf>(encoding.filters.data(), filter_count, filters.rows() + 1)
      << filters.transpose(),
      biases.transpose();
}

void pool_patches(const ImageEncoding& encoding, const std::uint8_t* pixels, float* out) {
  const cpu::Kernels& kernels = cpu::kernels();
  const auto [height, width, channels] = size_of(encoding);
  const std::size_t stride = encoding.stride;
  const std::size_t grid = encoding.grid;
  const std::size_t down = (height - encoding.patch) / stride + 1;
  const std::size_t across = (width - encoding.patch) / stride + 1;
  const std::size_t depth = patch_values(encoding);
  const std::size_t filters = filter_count(encoding);
  const std::size_t per_cell = features_per_cell(encoding);
  thread_local cpu::OwnedBlock patch_memory;
  thread_local cpu::OwnedBlock response_memory;
  thread_local std::vector<float> scales;
  const cpu::Block patches =
      patch_memory.reshape(depth, across, kernels.lanes);  // [value][position]
  const cpu::Block responses = response_memory.reshape(across, filters, kernels.lanes);
  std::fill_n(out, grid * grid * per_cell, 0.0F);

  for (std::size_t cell_y = 0; cell_y < grid; ++cell_y) {
    const std::size_t top = down * cell_y / grid;
    const std::size_t bottom = down * (cell_y + 1) / grid;
    for (std::size_t row = top; row < bottom; ++row) {
      for (std::size_t i = 0; i < depth; ++i) {
        const std::size_t y = row * stride + i / encoding.patch % encoding.patch;
        const std::uint8_t* from = pixels + (y * width + i % encoding.patch) * channels +
                                   i / (encoding.patch * encoding.patch);
        for (std::size_t x = 0; x < across; ++x) patches[i][x] = from[x * stride * channels];
      }
      scales.resize(round_up(across, kernels.lanes));
      kernels.contrasts(patches, depth, across, least_patch_variance, scales.data());
      kernels.multiply({patches.data,
                        1,
                        patches.stride,
                        {encoding.filters.data(), filters},
                        responses,
                        across,
                        filters,
                        depth});
      for (std::size_t cell_x = 0; cell_x < grid; ++cell_x) {
        const std::size_t left = across * cell_x / grid;
        const std::size_t count = across * (cell_x + 1) / grid - left;
        float* cell = out + (cell_y * grid + cell_x) * per_cell;
        const float weight = 1 / static_cast<float>(count * (bottom - top));
        kernels.pool({responses.at(left, 0), count, filters, &scales[left],
                      &encoding.filters[depth * filters], response_threshold, weight, cell});
        for (std::size_t c = 0; c < channels; ++c) {
          const float* middle = patches[(c * encoding.patch + encoding.patch / 2) * encoding.patch +
                                        encoding.patch / 2] +
                                left;
          for (std::size_t x = 0; x < count; ++x) cell[2 * filters + c] += middle[x] * weight / 255;
        }
      }
    }
  }
}

}  // namespace polytome
