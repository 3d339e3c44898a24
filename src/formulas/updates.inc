// These update rules follow Keras. Each updates its moments and returns the amount to subtract from
// the parameter. activations.inc says how a device includes them.

struct Sgd {
  static constexpr bool has_second_moment = false;

  template <class V>
  static POLYTOME_FORMULA V descent(const UpdateRule& rule, V gradient, V& first, V& /*second*/) {
    first = mul_add(V(rule.momentum), first, V(rule.rate) * gradient);
    return first;
  }
};

struct Nesterov {
  static constexpr bool has_second_moment = false;

  template <class V>
  static POLYTOME_FORMULA V descent(const UpdateRule& rule, V gradient, V& first, V& second) {
    const V velocity = Sgd::descent(rule, gradient, first, second);
    return mul_add(V(rule.momentum), velocity, V(rule.rate) * gradient);
  }
};

struct RmsProp {
  static constexpr bool has_second_moment = true;

  template <class V>
  static POLYTOME_FORMULA V descent(const UpdateRule& rule, V gradient, V& first, V& second) {
    second = mul_add(gradient * gradient - second, V(rule.second_gain), second);
    return Sgd::descent(rule, gradient / sqrt(second + V(rule.epsilon)), first, second);
  }
};

struct Adam {
  static constexpr bool has_second_moment = true;

  template <class V>
  static POLYTOME_FORMULA V descent(const UpdateRule& rule, V gradient, V& first, V& second) {
    first = mul_add(gradient - first, V(rule.first_gain), first);
    second = mul_add(gradient * gradient - second, V(rule.second_gain), second);
    return V(rule.rate) * first / (sqrt(second) + V(rule.epsilon));
  }
};

/// Returns the parameter after one step. L2 is added to the gradient; decoupled decay is not.
template <class Rule, class V>
POLYTOME_FORMULA V updated(const UpdateRule& rule, V l2, V parameter, V gradient, V& first,
                           V& second) {
  const V descent = Rule::descent(rule, mul_add(l2, parameter, gradient), first, second);
  return parameter - mul_add(V(rule.decay), parameter, descent);
}
