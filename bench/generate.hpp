#pragma once

#include <filesystem>

/// Each class is some clusters of standard normal noise, around random centers that lie about
/// `radius` from the origin.
struct Mixture {
  std::size_t rows, columns, classes, clusters_per_class;
  float radius;
};

/// Writes the features as raw float32, and the labels as raw int32.
void write_mixture(const Mixture& mixture, const std::filesystem::path& features_path,
                   const std::filesystem::path& labels_path);
