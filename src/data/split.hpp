// These functions hold rows out. Each takes rows in ascending order, and never splits a cluster.
#pragma once

#include <cstdint>
#include <vector>

#include "data/clusters.hpp"

namespace polytome {

struct Split {
  std::vector<std::uint32_t> training;  // Both lists are in ascending order.
  std::vector<std::uint32_t> validation;
};

/// Holds out `fraction` of each class at random, but never a class's last row. Multi-label rows go
/// by their rarest label.
Split stratified_split(const Examples& examples, Rows rows, const Clusters& clusters,
                       double fraction, std::uint64_t seed);

/// Returns up to `count` splits that hold out each row once, except the only row of a class.
std::vector<Split> stratified_folds(const Examples& examples, Rows rows, const Clusters& clusters,
                                    std::size_t count, std::uint64_t seed);

/// Cuts the latest `fraction` of the rows into up to `count` periods, and holds each out from the
/// rows before it. No cut falls between equal times. Of the clusters that span one, a third keep
/// only their later rows, and the others only their earlier ones.
std::vector<Split> forward_folds(const Examples& examples, Rows rows, const Clusters& clusters,
                                 double fraction, std::size_t count);

/// Splits by time if the examples have times, and otherwise makes a stratified split.
Split one_split(const Examples& examples, Rows rows, const Clusters& clusters, double fraction,
                std::uint64_t seed);

}  // namespace polytome
