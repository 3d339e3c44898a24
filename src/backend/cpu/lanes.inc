// Lanes wraps a SIMD vector in the scalar operators and functions that the formulas use.

namespace hn = hwy::HWY_NAMESPACE;

#undef POLYTOME_FORMULA
#define POLYTOME_FORMULA HWY_INLINE

template <class T>
struct Lanes {
  using Tag = hn::ScalableTag<T>;
  static constexpr std::size_t count = hn::MaxLanes(Tag());

  hn::Vec<Tag> raw;

  Lanes() = default;
  HWY_INLINE Lanes(hn::Vec<Tag> vector) : raw(vector) {}  // NOLINT(*-explicit-*)
  template <class Scalar>
    requires std::is_arithmetic_v<Scalar>
  HWY_INLINE explicit Lanes(Scalar value) : raw(hn::Set(Tag(), static_cast<T>(value))) {}

  static HWY_INLINE Lanes load(const T* from) { return hn::LoadU(Tag(), from); }
  HWY_INLINE void store(T* to) const { hn::StoreU(raw, Tag(), to); }
  [[nodiscard]] HWY_INLINE T sum() const { return hn::GetLane(hn::SumOfLanes(Tag(), raw)); }
};

#undef POLYTOME_BINARY
#define POLYTOME_BINARY(Result, name, operation)   \
  template <class T>                               \
  HWY_INLINE Result name(Lanes<T> a, Lanes<T> b) { \
    return hn::operation(a.raw, b.raw);            \
  }
POLYTOME_BINARY(Lanes<T>, operator+, Add)
POLYTOME_BINARY(Lanes<T>, operator-, Sub)
POLYTOME_BINARY(Lanes<T>, operator*, Mul)
POLYTOME_BINARY(Lanes<T>, operator/, Div)
POLYTOME_BINARY(Lanes<T>, max, Max)
POLYTOME_BINARY(Lanes<T>, min, Min)
POLYTOME_BINARY(auto, operator<, Lt)
POLYTOME_BINARY(auto, operator<=, Le)
POLYTOME_BINARY(auto, operator==, Eq)

#undef POLYTOME_UNARY
#define POLYTOME_UNARY(name, expression)               \
  template <class T>                                   \
  HWY_INLINE Lanes<T> name(Lanes<T> x) {               \
    [[maybe_unused]] const typename Lanes<T>::Tag tag; \
    return expression;                                 \
  }
POLYTOME_UNARY(operator-, hn::Neg(x.raw))
POLYTOME_UNARY(abs, hn::Abs(x.raw))
POLYTOME_UNARY(sqrt, hn::Sqrt(x.raw))
POLYTOME_UNARY(log1p, hn::Log1p(tag, x.raw))

template <class Mask, class T>
HWY_INLINE Lanes<T> select(Mask mask, Lanes<T> yes, Lanes<T> no) {
  return hn::IfThenElse(mask, yes.raw, no.raw);
}

/// a · b + c
template <class T>
HWY_INLINE Lanes<T> mul_add(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return hn::MulAdd(a.raw, b.raw, c.raw);
}

/// Highway's exponentials convert their argument to an integer, which must not overflow.
template <class T>
HWY_INLINE auto at_least(Lanes<T> x, int lowest) {
  return select(Lanes<T>(lowest) < x, x, Lanes<T>(lowest)).raw;
}

template <class T>
HWY_INLINE Lanes<T> keeping_nan(Lanes<T> x, decltype(x.raw) result) {
  return hn::IfThenElse(hn::IsNaN(x.raw), x.raw, result);
}

// The formulas call exp and expm1 only where x ≤ 0.
POLYTOME_UNARY(exp, keeping_nan(x, hn::Exp(tag, at_least(x, -2000))))
POLYTOME_UNARY(expm1, hn::Expm1(tag, at_least(x, -50)))
POLYTOME_UNARY(tanh, keeping_nan(x, hn::CopySign(hn::Tanh(tag, at_least(-abs(x), -20)), x.raw)))

using Floats = Lanes<float>;
[[maybe_unused]] inline constexpr std::size_t lanes = Floats::count;

/// Reads and writes one vector of rows by class, in a block laid out [class][row].
template <class T>
struct Column {
  using Vector = Lanes<std::remove_const_t<T>>;

  Strided<T> block;

  [[nodiscard]] HWY_INLINE Vector get(int j) const { return Vector::load(block[j]); }
  HWY_INLINE void set(int j, Vector value) const { value.store(block[j]); }
  static constexpr int lanes_in_row = 1;
  static HWY_INLINE Vector largest_in_row(Vector value) { return value; }
  static HWY_INLINE Vector first_largest_in_row(Vector /*value*/, Vector j) { return j; }
  static HWY_INLINE Vector sum_in_row(Vector value) { return value; }
};

template <class T>
HWY_INLINE Column<T> column_at(Strided<T> block, std::size_t row) {
  return {block.at(0, row)};
}
