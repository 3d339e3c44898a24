#include "generate.hpp"

#include <fstream>
#include <random>

#include "base/arithmetic.hpp"
#include "base/buffer.hpp"
#include "base/thread_pool.hpp"

namespace {

template <class T>
void write(const std::filesystem::path& path, const polytome::Buffer<T>& values) {
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(T)));
  file.close();
}

}  // namespace

void write_mixture(const Mixture& mixture, const std::filesystem::path& features_path,
                   const std::filesystem::path& labels_path) {
  const std::size_t columns = mixture.columns;
  const std::size_t clusters = mixture.classes * mixture.clusters_per_class;
  std::vector<float> centers(clusters * columns);
  std::mt19937 first(0);
  std::normal_distribution<float> spread(0,
                                         mixture.radius / std::sqrt(static_cast<float>(columns)));
  for (float& value : centers) value = spread(first);

  constexpr std::size_t piece = 1024;
  polytome::Buffer<float> features(mixture.rows * columns);
  polytome::Buffer<std::int32_t> labels(mixture.rows);
  polytome::ThreadPool(0).run(
      polytome::divide_up(mixture.rows, piece), [&](std::size_t task, std::size_t /*worker*/) {
        std::mt19937 random(task + 1);
        std::normal_distribution<float> noise;
        for (std::size_t r = task * piece; r < std::min((task + 1) * piece, mixture.rows); ++r) {
          const std::size_t cluster = random() % clusters;
          labels[r] = static_cast<std::int32_t>(cluster % mixture.classes);
          for (std::size_t j = 0; j < columns; ++j)
            features[r * columns + j] = centers[cluster * columns + j] + noise(random);
        }
      });
  write(features_path, features);
  write(labels_path, labels);
}
