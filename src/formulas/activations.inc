// Formulas are written once for every device. A device includes these files inside its own
// namespace, after defining POLYTOME_FORMULA (the function qualifiers) and, for its number type V:
// arithmetic, comparisons, select, mul_add, max, min, abs, sqrt, exp, expm1, log1p and tanh.

/// Returns 1 / (1 + e^−z), without overflow and with full precision in both tails.
template <class V>
POLYTOME_FORMULA V sigmoid(V z) {
  const V tail = exp(-abs(z));
  return select(z < V(0), tail, V(1)) / (V(1) + tail);
}

template <class V>
POLYTOME_FORMULA V log_sigmoid(V z) {
  return min(z, V(0)) - log1p(exp(-abs(z)));
}

// Each activation gives its value at z, and its slope from that value, so z need not be kept.

struct Linear {
  template <class V>
  static POLYTOME_FORMULA V value(V z) {
    return z;
  }
  template <class V>
  static POLYTOME_FORMULA V slope(V /*value*/) {
    return V(1);
  }
};

struct Relu {
  template <class V>
  static POLYTOME_FORMULA V value(V z) {
    return select(z < V(0), V(0), z);  // Unlike max, this keeps a NaN on every device.
  }
  template <class V>
  static POLYTOME_FORMULA V slope(V value) {
    return select(V(0) < value, V(1), V(0));
  }
};

struct Sigmoid {
  template <class V>
  static POLYTOME_FORMULA V value(V z) {
    return sigmoid(z);
  }
  template <class V>
  static POLYTOME_FORMULA V slope(V value) {
    return value * (V(1) - value);
  }
};

struct Tanh {
  template <class V>
  static POLYTOME_FORMULA V value(V z) {
    return tanh(z);
  }
  template <class V>
  static POLYTOME_FORMULA V slope(V value) {
    return V(1) - value * value;
  }
};

struct Selu {
  static constexpr float scale = 1.0507009873554805F;
  static constexpr float depth = 1.7580993408473768F;  // scale · α

  template <class V>
  static POLYTOME_FORMULA V value(V z) {
    return select(z < V(0), V(depth) * expm1(min(z, V(0))), V(scale) * z);
  }
  template <class V>
  static POLYTOME_FORMULA V slope(V value) {
    return select(V(0) < value, V(scale), value + V(depth));
  }
};

/// Returns x / √(1 + x²/9), which is close to x within ±1 and never exceeds ±3.
template <class V>
POLYTOME_FORMULA V squashed(V x) {
  const V held = max(min(x, V(1e6)), V(-1e6));  // Clamping keeps the square finite.
  return held / sqrt(mul_add(held * held, V(1.0 / 9), V(1)));
}

template <class V>
POLYTOME_FORMULA V clipped_line(V x, V center, V slope) {
  return max(min((x - center) * slope, V(1)), V(-1));
}
