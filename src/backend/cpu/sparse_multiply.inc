// This kernel multiplies a sparse matrix by a dense one. A row's sums stay in registers while its
// entries pick lines of B. Nothing is padded: a partial last vector overlaps the one before it.

inline constexpr std::size_t most_sparse_vectors = 10;

/// Computes `Vectors` vectors of columns from `column` on. The last one starts at `last`.
template <class Tag, std::size_t Vectors>
void sparse_strip(const SparseProduct& product, std::size_t column, std::size_t last) {
  constexpr std::size_t width = hn::MaxLanes(Tag());
  constexpr std::int64_t entries_ahead = 6;
  const Tag tag;
  const SparseMatrix a = product.a;
  const ConstBlock b = product.b;
  const auto start_of = [&](std::size_t v) { return v + 1 == Vectors ? last : column + v * width; };
  for (std::size_t i = 0; i < product.lines; ++i) {
    const std::size_t row = product.rows == nullptr ? i : product.rows[i];
    const std::int64_t end = a.starts[row + 1];
    const std::int64_t known_end = product.rows == nullptr ? a.starts[product.lines] : end;
    hn::Vec<Tag> sums[Vectors];  // NOLINT(*-avoid-c-arrays)
    POLYTOME_UNROLL for (std::size_t v = 0; v < Vectors; ++v) sums[v] = hn::Zero(tag);
    for (std::int64_t e = a.starts[row]; e < end; ++e) {
      const float* line = b[a.indices[e]];
      const float* later = b[a.indices[std::min(e + entries_ahead, known_end - 1)]];
      const auto factor = hn::Set(tag, a.values[e]);
      POLYTOME_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
        if (v * width % line_floats == 0) hwy::Prefetch(later + start_of(v));
        sums[v] = hn::MulAdd(factor, hn::LoadU(tag, line + start_of(v)), sums[v]);
      }
    }
    POLYTOME_UNROLL for (std::size_t v = 0; v < Vectors; ++v) {
      hn::StoreU(sums[v], tag, product.c[i] + start_of(v));
    }
  }
}

template <class Tag, std::size_t... Index>
void sparse_multiply_by(const SparseProduct& product, std::index_sequence<Index...> /*indices*/) {
  static constexpr std::array strips{&sparse_strip<Tag, Index + 1>...};
  constexpr std::size_t width = hn::MaxLanes(Tag());
  const std::size_t total = divide_up(product.columns, width);
  const std::size_t piece = even_piece(total, strips.size());
  for (std::size_t v = 0; v < total; v += piece) {
    const std::size_t count = std::min(piece, total - v);
    strips[count - 1](product, v * width,
                      std::min((v + count - 1) * width, product.columns - width));
  }
}

void sparse_multiply(const SparseProduct& product) {
  using Narrow = hn::CappedTag<float, 4>;
  if (product.columns >= lanes) {
    sparse_multiply_by<Floats::Tag>(product, std::make_index_sequence<most_sparse_vectors>());
  } else if (product.columns >= hn::MaxLanes(Narrow())) {
    sparse_multiply_by<Narrow>(product, std::make_index_sequence<4>());
  } else {
    sparse_multiply_by<hn::CappedTag<float, 1>>(product, std::make_index_sequence<3>());
  }
}
