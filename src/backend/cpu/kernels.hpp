// The SIMD kernels form a table of functions, for the best instruction set of this machine.
//
// Most kernels work on blocks laid out [unit][row]: the rows of a batch fill the vector lanes, so
// no odd layer width is padded and a softmax needs no sum across lanes. Kernels run to the end of
// the last vector, so strides are multiples of `lanes`; spare lanes hold junk that never mixes with
// real rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/backend.hpp"
#include "base/arithmetic.hpp"
#include "base/buffer.hpp"

namespace polytome::cpu {

inline constexpr std::size_t line_floats = cache_line / sizeof(float);

/// Views a two-dimensional array, whose shape is passed separately.
template <class T>
struct Strided {
  T* data = nullptr;
  std::size_t stride = 0;

  T* operator[](std::size_t line) const { return data + line * stride; }
  [[nodiscard]] Strided at(std::size_t line, std::size_t offset) const {
    return {(*this)[line] + offset, stride};
  }
  operator Strided<const T>() const { return {data, stride}; }  // NOLINT(*-explicit-*)
};

struct Span {
  std::size_t first = 0;
  std::size_t count = 0;
};

using Block = Strided<float>;
using ConstBlock = Strided<const float>;

/// C[i][j] = Σ_k A(i, k) · B[k][j], with j across the lanes. The order of each sum depends on
/// `depth` alone, so any split over i or j, and swapping A with B, gives the same bits.
struct Product {
  const float* a = nullptr;
  std::size_t a_line_step = 0;
  std::size_t a_depth_step = 0;
  ConstBlock b;
  Block c;
  std::size_t lines = 0;    // i
  std::size_t columns = 0;  // j
  std::size_t depth = 0;    // k
  bool add = false;         // If set, the product is added to C instead of replacing it.
};

/// Describes feature rows that will soon be gathered, so that a kernel can prefetch them.
struct Upcoming {
  const char* first = nullptr;  // This points to the first wanted column of row 0.
  std::size_t stride = 0;       // The stride is in elements.
  std::size_t element_bytes = 0;
  Rows rows;
};

/// C[j][i] = Σ_k A[i][k] · B[j][k], with k across the lanes, so both must have zeros up to a whole
/// vector. C's lines get junk up to a multiple of four. The order of each sum depends on `depth`
/// alone, but is not that of a Product.
struct Dots {
  ConstBlock a;
  ConstBlock b;
  Block c;
  std::size_t a_lines = 0;  // i
  std::size_t b_lines = 0;  // j
  std::size_t depth = 0;    // k
  bool add = false;
  Upcoming ahead;
};

/// Dots are summed in pieces this deep, so that a block of rows stays in the L1 cache. Reading it
/// from L2 again and again would take up the buffers that prefetching needs.
constexpr std::size_t dot_piece(std::size_t depth) { return even_piece(depth, 256, line_floats); }

/// C[i][j] = Σ A(row i, k) · B[k][j], summed in the order of A's entries. No padding is touched.
struct SparseProduct {
  SparseMatrix a;
  const std::uint32_t* rows = nullptr;  // These select rows of A; null selects its first `lines`.
  std::size_t lines = 0;                // i
  ConstBlock b;
  Block c;
  std::size_t columns = 0;  // j
};

/// A hash of the key, the unit and the row's position in the batch decides which values dropout
/// zeroes, so the backward pass needs no stored mask.
struct Dropout {
  float rate = 0;
  std::uint32_t key = 0;
  std::uint32_t first_row = 0;
};

struct Loss {
  Head head = Head::softmax;
  std::size_t outputs = 0;
  std::size_t rows = 0;
  ConstBlock logits;
  const float* labels = nullptr;  // Each row has a class, unless `targets` is used instead.
  ConstBlock targets;
  const float* weights = nullptr;
  const float* positive_weights = nullptr;  // Each output has one, unless this is null.
  float smoothing = 0;
  float factor = 1;
  Block deltas;               // The kernel writes factor · weight · ∂loss/∂logits.
  float* losses = nullptr;    // The kernel writes weight · loss.
  float* accuracy = nullptr;  // The kernel writes each row's accuracy, from 0 to 1.
};

struct Update {
  Block parameters;
  float* first_moments = nullptr;  // Both moments have the stride of `parameters`.
  float* second_moments = nullptr;
  ConstBlock gradient;
  std::size_t lines = 0;
  std::size_t columns = 0;
  float l2 = 0;
};

/// For r = response · scale + bias: sums[k] += weight · Σ max(r − threshold, 0) over the positions,
/// and sums[filters + k] likewise for −r. The filters fill whole vectors.
struct Pooling {
  ConstBlock responses;  // [position][filter]
  std::size_t positions = 0;
  std::size_t filters = 0;
  const float* scales = nullptr;  // [position]
  const float* biases = nullptr;  // [filter]
  float threshold = 0;
  float weight = 1;
  float* sums = nullptr;
};

struct Kernels {
  const char* name;
  std::size_t lanes;

  /// Sets out[r] to the scaled `columns` of rows[r]. Returns false if a result is out of range.
  bool (*gather)(const Matrix& features, const Scaling& scaling, Rows rows, Span columns,
                 Block out);
  /// to[j][i] = from[i][j]. Both must have room for both counts, rounded up to `lanes`.
  void (*transpose)(ConstBlock from, std::size_t lines, std::size_t columns, Block to);
  /// Applies the scaling to inputs laid out [input][row].
  void (*rescale)(const InputScaling& scaling, ConstBlock inputs, Block out, std::size_t rows);
  /// Writes the embedding of `count` inputs, times `gains` unless that is null. `out` may be
  /// `inputs`.
  void (*embed)(const Embedding& embedding, const float* gains, ConstBlock inputs,
                std::size_t count, Block out, std::size_t rows);
  void (*multiply)(const Product& product);
  void (*dots)(const Dots& job);
  void (*sparse_multiply)(const SparseProduct& product);
  /// values[u][r] = activation(values[u][r] + biases[u]).
  void (*activate)(Activation activation, const float* biases, Block values, std::size_t units,
                   std::size_t rows);
  /// Zeroes some values and scales up the rest.
  void (*drop)(const Dropout& dropout, Block values, std::size_t units, std::size_t rows);
  /// Multiplies `deltas` by the activation's slope at the output `values` · keep.
  void (*apply_slope)(Activation activation, ConstBlock values, float keep, Block deltas,
                      std::size_t units, std::size_t rows);
  void (*loss)(const Loss& loss);
  /// Writes probabilities, or their logarithms. `out` must not be `logits`.
  void (*normalize)(Head head, bool logarithm, ConstBlock logits, Block out, std::size_t outputs,
                    std::size_t rows);
  /// out = a + b
  void (*add)(ConstBlock a, ConstBlock b, Block out, std::size_t units, std::size_t rows);
  /// sums[u] += Σ_r values[u][r]
  void (*add_row_sums)(ConstBlock values, std::size_t units, std::size_t rows, float* sums);
  /// sums[j] = Σ_i a[i][j] · b[i][j]
  void (*column_products)(ConstBlock a, ConstBlock b, std::size_t lines, std::size_t columns,
                          float* sums);
  /// Returns the sum of the parameters' squares before the update.
  float (*update)(const UpdateRule& rule, const Update& update);
  /// out[x] = 1 / √(the variance of patches[·][x] + least_variance)
  void (*contrasts)(ConstBlock patches, std::size_t values, std::size_t positions,
                    float least_variance, float* out);
  void (*pool)(const Pooling& job);
};

const Kernels& kernels();

}  // namespace polytome::cpu
