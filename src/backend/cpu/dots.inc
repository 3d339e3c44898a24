// This matrix product runs its sums across the lanes. It reads both matrices along their lines, so
// feature rows need no transposing, and one row has an independent sum for each unit.

// A tile has `dot_group` lines of A, whose sums are reduced together, and several lines of B.
inline constexpr std::size_t dot_group = std::min<std::size_t>(lanes, 4);
inline constexpr std::size_t most_dot_lines = HWY_ARCH_ARM || lanes == 16 ? 6 : 3;

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE void store_sums(const std::array<Floats, dot_group>& sums, bool add, float* out) {
  *out = sums[0].sum() + (add ? *out : 0);
}

#else

template <class Tag>
HWY_INLINE void store_folded(Tag tag, hn::Vec<Tag> quads, bool add, float* out) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(add ? hn::Add(hn::LoadU(tag, out), quads) : quads, tag, out);
  } else {
    const hn::Half<Tag> half;
    store_folded(half, hn::Add(hn::LowerHalf(half, quads), hn::UpperHalf(half, quads)), add, out);
  }
}

/// out[i] = the sum of the lanes of sums[i], in an order that is the same for each i.
HWY_INLINE void store_sums(const std::array<Floats, dot_group>& sums, bool add, float* out) {
  const Floats::Tag tag;
  const auto halve = [&](Floats a, Floats b) HWY_ATTR -> Floats {
    return hn::Add(hn::InterleaveLower(tag, a.raw, b.raw), hn::InterleaveUpper(tag, a.raw, b.raw));
  };
  store_folded(tag, halve(halve(sums[0], sums[2]), halve(sums[1], sums[3])).raw, add, out);
}

#endif

/// Prefetches the upcoming rows, a column at a time.
class Prefetcher {
 public:
  /// Each of `tiles` tiles takes two rows, which may be the same.
  Prefetcher(const Upcoming& ahead, std::size_t tiles)
      : ahead_(ahead), half_step_((ahead.rows.size() << (fraction_bits - 1)) / tiles) {}

  HWY_INLINE void next_tile() {
    for (const char*& row : rows_) {
      row = ahead_.first +
            ahead_.rows[place_ >> fraction_bits] * ahead_.stride * ahead_.element_bytes;
      place_ += half_step_;
    }
  }
  HWY_INLINE void fetch(std::size_t column) const {
    for (const char* row : rows_) __builtin_prefetch(row + column * ahead_.element_bytes, 0, 2);
  }

 private:
  static constexpr int fraction_bits = 20;

  Upcoming ahead_;
  std::size_t half_step_;
  std::size_t place_ = 0;
  std::array<const char*, 2> rows_{};
};

struct NoPrefetcher {
  static HWY_INLINE void next_tile() {}
  static HWY_INLINE void fetch(std::size_t /*column*/) {}
};

template <std::size_t Lines>
HWY_INLINE void add_products(const std::array<const float*, dot_group>& a, ConstBlock b,
                             std::size_t k,
                             std::array<std::array<Floats, dot_group>, Lines>& sums) {
  std::array<Floats, dot_group> values;
  POLYTOME_UNROLL for (std::size_t g = 0; g < dot_group; ++g) values[g] = Floats::load(a[g] + k);
  POLYTOME_UNROLL for (std::size_t l = 0; l < Lines; ++l) {
    const Floats factor = Floats::load(b[l]);
    POLYTOME_UNROLL for (std::size_t g = 0; g < dot_group; ++g) sums[l][g] =
        mul_add(factor, values[g], sums[l][g]);
  }
}

/// Multiplies all of A's lines, a group at a time, by `Lines` lines of B that start at `j`.
template <std::size_t Lines, class Ahead>
void dots_strip(const Dots& job, std::size_t j, std::size_t piece, Ahead& shared) {
  const Dots own = job;  // With copies, the compiler knows that no store changes them.
  Ahead ahead = shared;
  const ConstBlock b = own.b.at(j, 0);
  for (std::size_t i = 0; i < own.a_lines; i += dot_group) {
    std::array<const float*, dot_group> a{};
    POLYTOME_UNROLL for (std::size_t g = 0; g < dot_group; ++g) a[g] =
        own.a[std::min(i + g, own.a_lines - 1)];
    ahead.next_tile();
    for (std::size_t first = 0; first < own.depth; first += piece) {
      std::array<std::array<Floats, dot_group>, Lines> sums;
      POLYTOME_UNROLL for (std::size_t l = 0; l < Lines; ++l) sums[l].fill(Floats(0));
      for (std::size_t k = first; k < std::min(first + piece, own.depth); k += lanes) {
        ahead.fetch(k);
        add_products(a, b.at(0, k), k, sums);
      }
      POLYTOME_UNROLL for (std::size_t l = 0; l < Lines; ++l)
          store_sums(sums[l], own.add || first > 0, own.c[j + l] + i);
    }
  }
  shared = ahead;
}

/// B's lines are spread evenly over the strips.
template <class Ahead, std::size_t... Index>
void dots_by_strips(const Dots& job, Ahead ahead, std::index_sequence<Index...> /*indices*/) {
  static constexpr std::array strips{&dots_strip<Index + 1, Ahead>...};
  const std::size_t piece = dot_piece(job.depth);
  std::size_t j = 0;
  for (std::size_t left = divide_up(job.b_lines, most_dot_lines); left > 1; --left) {
    const std::size_t lines = divide_up(job.b_lines - j, left);
    strips[lines - 1](job, j, piece, ahead);
    j += lines;
  }
  strips[job.b_lines - j - 1](job, j, piece, ahead);
}

void dots(const Dots& job) {
  constexpr auto heights = std::make_index_sequence<most_dot_lines>();
  if (job.ahead.rows.empty()) return dots_by_strips(job, NoPrefetcher(), heights);
  const std::size_t tiles =
      divide_up(job.b_lines, most_dot_lines) * divide_up(job.a_lines, dot_group);
  dots_by_strips(job, Prefetcher(job.ahead, tiles), heights);
}
