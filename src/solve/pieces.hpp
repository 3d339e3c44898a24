// These helpers parallelize work on a long vector. The pieces have a fixed length and their sums
// are added in order, so the result does not depend on the number of threads.
#pragma once

#include <numeric>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/thread_pool.hpp"

namespace polytome {

/// One piece of a range of indices.
struct Piece {
  static constexpr std::size_t length = 16'384;

  /// Returns this piece of an Eigen vector.
  template <class Vector>
  auto operator()(Vector& vector) const {
    return vector.segment(first, count);
  }

  std::size_t first, count;
};

template <class Work>
void for_each_piece(ThreadPool& pool, std::size_t size, const Work& work) {
  const auto run = [&](std::size_t task, std::size_t /*worker*/) {
    const std::size_t first = task * Piece::length;
    work(Piece{first, std::min(Piece::length, size - first)});
  };
  pool.run(divide_up(size, Piece::length), run);
}

/// Returns the sum of term(piece) over the pieces.
template <class Term>
double sum_over_pieces(ThreadPool& pool, std::size_t size, const Term& term) {
  std::vector<double> terms(divide_up(size, Piece::length));
  for_each_piece(pool, size,
                 [&](Piece piece) { terms[piece.first / Piece::length] = term(piece); });
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

}  // namespace polytome
