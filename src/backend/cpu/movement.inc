// These kernels copy rows into the layout that the matrix products need.

HWY_INLINE Floats load_floats(const float* from) { return Floats::load(from); }

HWY_INLINE Floats load_floats(const std::uint8_t* from) {
  const hn::Rebind<std::uint8_t, Floats::Tag> bytes;
  const hn::Rebind<std::int32_t, Floats::Tag> integers;
  return hn::ConvertTo(Floats::Tag(), hn::PromoteTo(integers, hn::LoadU(bytes, from)));
}

/// Returns from − high, rounded once, so that a double loses no digits before it is centered.
template <class T>
HWY_INLINE Floats load_shifted(const T* from, const float* high) {
  if constexpr (std::is_same_v<T, double>) {
    using Doubles = Lanes<double>;
    const hn::Rebind<float, Doubles::Tag> narrow;
    std::array<float, lanes> shifted;
    for (std::size_t j = 0; j < lanes; j += Doubles::count) {
      Doubles values = Doubles::load(from + j);
      if (high != nullptr) {
        values = values - Doubles(hn::PromoteTo(Doubles::Tag(), hn::LoadU(narrow, high + j)));
      }
      hn::StoreU(hn::DemoteTo(narrow, values.raw), narrow, shifted.data() + j);
    }
    return Floats::load(shifted.data());
  } else {
    return high == nullptr ? load_floats(from) : load_floats(from) - Floats::load(high);
  }
}

template <bool Scaled, class T>
bool gather_as(const T* values, std::size_t width, const Scaling& scaling, Rows rows, Span columns,
               Block out) {
  const std::size_t end = columns.count;
  values += columns.first;
  using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const float* high = Scaled ? &scaling.high[columns.first] : nullptr;
  const float* low = Scaled ? &scaling.low[columns.first] : nullptr;
  const float* scale = Scaled ? &scaling.scale[columns.first] : nullptr;
  const Floats largest(limits::magnitude);
  auto in_range = Floats(0) <= largest;
  // Prefetching runs far enough ahead to cover the latency of memory.
  const std::size_t rows_ahead = 1 + 2048 / (columns.count * sizeof(T) + cache_line);
  bool tails_in_range = true;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const T* row = values + rows[r] * width;
    const T* later_row = values + rows[std::min(r + rows_ahead, rows.size() - 1)] * width;
    float* to = out[r];
    std::size_t j = 0;
    for (; j + lanes <= end; j += lanes) {
      hwy::Prefetch(later_row + j);
      Floats x = load_shifted(row + j, Scaled ? high + j : nullptr);
      if constexpr (Scaled) x = (x - Floats::load(low + j)) * Floats::load(scale + j);
      in_range = hn::And(in_range, abs(x) <= largest);
      x.store(to + j);
    }
    for (; j < end; ++j) {
      const auto x = static_cast<Wide>(row[j]);
      to[j] =
          Scaled ? (static_cast<float>(x - high[j]) - low[j]) * scale[j] : static_cast<float>(x);
      tails_in_range &= std::abs(to[j]) <= static_cast<float>(limits::magnitude);
    }
  }
  return tails_in_range && hn::AllTrue(Floats::Tag(), in_range);
}

bool gather(const Matrix& features, const Scaling& scaling, Rows rows, Span columns, Block out) {
  return std::visit(
      [&](const auto* values) {
        return scaling.scale.empty()
                   ? gather_as<false>(values, features.columns, scaling, rows, columns, out)
                   : gather_as<true>(values, features.columns, scaling, rows, columns, out);
      },
      features.values);
}

#if HWY_TARGET == HWY_SCALAR

inline constexpr std::size_t transposed_columns = 1;

HWY_INLINE void transpose_tile(ConstBlock from, Block to) { *to.data = *from.data; }

#else

inline constexpr std::size_t transposed_columns = 4;

/// Loads four floats from every fourth line, side by side, which avoids cross-block shuffles.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, ConstBlock from) {
  constexpr std::size_t count = hn::MaxLanes(Tag());
  if constexpr (count == 4) {
    return hn::LoadU(tag, from.data);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, from.at(count / 2, 0)), load_quads(half, from));
  }
}

/// Transposes `lanes` lines by four columns.
HWY_INLINE void transpose_tile(ConstBlock from, Block to) {
  const Floats::Tag tag;
  const auto line0 = load_quads(tag, from);
  const auto line1 = load_quads(tag, from.at(1, 0));
  const auto line2 = load_quads(tag, from.at(2, 0));
  const auto line3 = load_quads(tag, from.at(3, 0));
  const auto even_left = hn::InterleaveLower(tag, line0, line2);
  const auto odd_left = hn::InterleaveLower(tag, line1, line3);
  const auto even_right = hn::InterleaveUpper(tag, line0, line2);
  const auto odd_right = hn::InterleaveUpper(tag, line1, line3);
  hn::StoreU(hn::InterleaveLower(tag, even_left, odd_left), tag, to[0]);
  hn::StoreU(hn::InterleaveUpper(tag, even_left, odd_left), tag, to[1]);
  hn::StoreU(hn::InterleaveLower(tag, even_right, odd_right), tag, to[2]);
  hn::StoreU(hn::InterleaveUpper(tag, even_right, odd_right), tag, to[3]);
}

#endif

void transpose(ConstBlock from, std::size_t lines, std::size_t columns, Block to) {
  // A band of lines fills whole cache lines of `to`.
  constexpr std::size_t band = cache_line / sizeof(float);
  for (std::size_t first = 0; first < lines; first += band) {
    const std::size_t last = std::min(first + band, lines);
    for (std::size_t j = 0; j < columns; j += transposed_columns) {
      for (std::size_t i = first; i < last; i += lanes) transpose_tile(from.at(i, j), to.at(j, i));
    }
  }
}
