// In this matrix product, a tile of C stays in registers while A is broadcast against B's vectors.

inline constexpr std::size_t tile_lines = 6;
inline constexpr std::size_t most_tile_vectors = 4;
// 6 × 2 sums fill 16 registers, and 6 × 4 fill 32.
inline constexpr std::size_t tile_vectors = HWY_ARCH_ARM || lanes == 16 ? 4 : 2;
// A strip of B that is this deep and one tile wide stays in the L1 cache.
inline constexpr std::size_t depth_block = 256;
// This many floats of A stay in the L2 cache.
inline constexpr std::size_t a_block_floats = std::size_t{48} * 1024;

/// Computes `lines` lines (a multiple of Lines) from `first_line` by Vectors vectors from `column`.
template <std::size_t Lines, std::size_t Vectors>
void multiply_strip(const Product& product, std::size_t first_line, std::size_t lines,
                    std::size_t column) {
  const std::size_t line_step = product.a_line_step;
  const std::size_t depth_step = product.a_depth_step;
  const std::size_t b_stride = product.b.stride;
  for (std::size_t first = first_line; first < first_line + lines; first += Lines) {
    std::array<std::array<Floats, Vectors>, Lines> sums;
    POLYTOME_UNROLL for (std::size_t i = 0; i < Lines; ++i) {
      POLYTOME_UNROLL for (std::size_t v = 0; v < Vectors; ++v) sums[i][v] = Floats(0);
    }
    const float* a = product.a + first * line_step;
    const float* b = product.b.data + column;
    for (std::size_t k = product.depth; k > 0; --k, a += depth_step, b += b_stride) {
      POLYTOME_UNROLL for (std::size_t i = 0; i < Lines; ++i) {
        const Floats factor(a[i * line_step]);
        POLYTOME_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
          sums[i][v] = mul_add(factor, Floats::load(b + v * lanes), sums[i][v]);
        }
      }
    }
    const Block c = product.c.at(first, column);
    const bool add = product.add;
    POLYTOME_UNROLL for (std::size_t i = 0; i < Lines; ++i) {
      POLYTOME_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
        float* out = c[i] + v * lanes;
        (add ? Floats::load(out) + sums[i][v] : sums[i][v]).store(out);
      }
    }
  }
}

template <std::size_t... Index>
constexpr auto strip_table(std::index_sequence<Index...> /*indices*/) {
  return std::array{
      &multiply_strip<Index / most_tile_vectors + 1, Index % most_tile_vectors + 1>...};
}

/// Multiplies one depth block. Lines are spread evenly over the tiles (25 as 5 × 5, not 4 × 6 + 1),
/// since a low tile has too few independent sums to hide the latency of an FMA.
HWY_INLINE void multiply_block(const Product& block) {
  static constexpr auto strips =
      strip_table(std::make_index_sequence<tile_lines * most_tile_vectors>());
  const std::size_t tiles = divide_up(block.lines, tile_lines);
  const std::size_t height = tiles == 1 ? block.lines : block.lines / tiles;
  const std::size_t taller_lines = (block.lines - tiles * height) * (height + 1);
  const std::size_t widest = block.lines <= tile_lines / 2 ? most_tile_vectors : tile_vectors;
  for (std::size_t j = 0; j < block.columns; j += widest * lanes) {
    const std::size_t vectors = std::min(widest, divide_up(block.columns - j, lanes));
    const auto* strip = &strips[(height - 1) * most_tile_vectors + vectors - 1];
    if (taller_lines > 0) strip[most_tile_vectors](block, 0, taller_lines, j);
    strip[0](block, taller_lines, block.lines - taller_lines, j);
  }
}

void multiply(const Product& product) {
  if (product.depth <= depth_block && product.lines * product.depth <= a_block_floats) {
    return multiply_block(product);
  }
  const std::size_t depth = even_piece(product.depth, depth_block);
  const std::size_t lines = even_piece(product.lines, a_block_floats / depth, tile_lines);
  for (std::size_t k = 0; k < product.depth; k += depth) {
    for (std::size_t i = 0; i < product.lines; i += lines) {
      Product block = product;
      block.a += i * product.a_line_step + k * product.a_depth_step;
      block.b = product.b.at(k, 0);
      block.c = product.c.at(i, 0);
      block.lines = std::min(lines, product.lines - i);
      block.depth = std::min(depth, product.depth - k);
      block.add = product.add || k > 0;
      multiply_block(block);
    }
  }
}
