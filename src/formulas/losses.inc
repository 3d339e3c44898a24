// These losses take logits and include the output activation. activations.inc says how a device
// includes them. In, Out and Targets access one row, with get(class) and set(class, value).
//
// One row may be spread over `lanes_in_row` lanes, each of which counts only its own classes. Then
// largest_in_row and sum_in_row combine the lanes, and first_largest_in_row(value, j) gives j to
// the lane whose class j is the row's first with the largest value, and −1 to the others.

/// With m as the largest logit, Σ exp(z − m) = 1 + rest. Keeping the 1 out of `rest` preserves the
/// precision of a tiny loss.
template <class V>
struct SoftmaxTerms {
  V own_largest;  // This is the largest logit in this lane.
  V own_winner;   // This is the lane's first class with that logit.
  V largest;
  V rest;
};

/// Returns the terms, and writes exp(z − m) to `exponentials`, which may be `logits` itself.
template <class V, class In, class Out>
POLYTOME_FORMULA SoftmaxTerms<V> softmax_terms(int classes, In logits, Out exponentials) {
  SoftmaxTerms<V> terms{logits.get(0), V(0), V(0), V(0)};
  for (int j = 1; j < classes; ++j) {
    const V z = logits.get(j);
    terms.own_winner = select(terms.own_largest < z, V(j), terms.own_winner);
    terms.own_largest = max(terms.own_largest, z);
  }
  terms.largest = In::largest_in_row(terms.own_largest);
  V ties(0);
  constexpr int run = 64;  // Summing in blocks limits the rounding error in a very long row.
  for (int first = 0; first < classes; first += run) {
    V part(0);
    for (int j = first; j < classes && j < first + run; ++j) {
      const V z = logits.get(j);
      const V exponential = exp(z - terms.largest);
      exponentials.set(j, exponential);
      part = part + select(z == terms.largest, V(0), exponential);
      ties = ties + select(z == terms.largest, V(1), V(0));
    }
    terms.rest = terms.rest + part;
  }
  terms.rest = In::sum_in_row(terms.rest) + (In::sum_in_row(ties) - V(1));
  return terms;
}

template <class V, class In, class Out>
POLYTOME_FORMULA void softmax(int classes, In logits, Out out) {
  const V total = V(1) + softmax_terms<V>(classes, logits, out).rest;
  for (int j = 0; j < classes; ++j) out.set(j, out.get(j) / total);
}

/// `out` must not be `logits`.
template <class V, class In, class Out>
POLYTOME_FORMULA void log_softmax(int classes, In logits, Out out) {
  const SoftmaxTerms<V> terms = softmax_terms<V>(classes, logits, out);
  const V log_total = log1p(terms.rest);
  for (int j = 0; j < classes; ++j) out.set(j, (logits.get(j) - terms.largest) - log_total);
}

/// Presents a class index as a row of one-hot targets.
template <class V>
struct OneHot {
  V label;
  [[nodiscard]] POLYTOME_FORMULA V get(int j) const { return select(label == V(j), V(1), V(0)); }
};

/// Applies label smoothing: each target becomes kept · target + floor.
template <class V, class Targets>
struct Smoothed {
  Targets targets;
  V kept;
  V floor;
  [[nodiscard]] POLYTOME_FORMULA V get(int j) const { return mul_add(kept, targets.get(j), floor); }
};

template <class V>
struct RowScore {
  V loss;
  V accuracy;
};

/// Computes loss = −Σ y_j · log softmax(z)_j, and writes factor · ∂loss/∂z to `deltas`.
template <class V, class In, class Targets, class Out>
POLYTOME_FORMULA RowScore<V> softmax_cross_entropy(int classes, In logits, Targets targets,
                                                   V factor, Out deltas) {
  const SoftmaxTerms<V> terms = softmax_terms<V>(classes, logits, deltas);
  const V winner = In::first_largest_in_row(terms.own_largest, terms.own_winner);
  V mass(0);
  V gap(0);
  V likeliest(0);
  V likeliest_target(0);
  for (int j = 0; j < classes; ++j) {
    const V y = targets.get(j);
    mass = mass + y;
    gap = gap + select(y == V(0), V(0), y * (terms.largest - logits.get(j)));  // 0 · ∞ is 0
    likeliest = select(likeliest_target < y, V(j), likeliest);
    likeliest_target = max(likeliest_target, y);
  }
  mass = In::sum_in_row(mass);
  likeliest = In::first_largest_in_row(likeliest_target, likeliest);
  const V scale = mass / (V(1) + terms.rest);
  for (int j = 0; j < classes; ++j) {
    const V y = targets.get(j);
    // For the top class, p − y would lose precision to cancellation, so it is found from `rest`.
    deltas.set(j, factor * select(winner == V(j), (mass - y) - scale * terms.rest,
                                  scale * deltas.get(j) - y));
  }
  const V right = select(likeliest < V(0), V(0), select(likeliest == winner, V(1), V(0)));
  return {In::sum_in_row(gap) + mass * log1p(terms.rest), In::sum_in_row(right)};
}

/// Computes the mean over outputs of −y · log σ(z) − (1 − y) · log σ(−z), where a NaN target adds
/// nothing. `positive_weights`, if given, weights each output's positive rows. Writes factor ·
/// ∂loss/∂z to `deltas`.
template <class V, class In, class Targets, class Out>
POLYTOME_FORMULA RowScore<V> sigmoid_cross_entropy(int outputs, In logits, Targets targets,
                                                   const float* positive_weights, V factor,
                                                   Out deltas) {
  const V per_output = V(1) / In::sum_in_row(V(outputs));
  V loss(0);
  V right(0);
  V known(0);
  for (int j = 0; j < outputs; ++j) {
    const V z = logits.get(j);
    const V target = targets.get(j);
    const V is_known = select(V(0) <= target, V(1), V(0));
    const V y = select(V(0) <= target, target, V(0));
    V weight = is_known * per_output;
    if (positive_weights != nullptr)
      weight = weight * (V(1) - y + V(positive_weights[j * In::lanes_in_row]) * y);

    const V tail = exp(-abs(z));
    const V doubt = tail / (V(1) + tail);            // This is P(the less likely outcome).
    const V missed = select(V(0) < z, V(1) - y, y);  // This is that outcome's target.
    loss = loss + weight * (missed * abs(z) + log1p(tail));
    deltas.set(j, factor * weight * select(V(0) < z, missed - doubt, doubt - missed));
    right = right + select(missed < V(0.5), is_known, V(0));
    known = known + is_known;
  }
  return {In::sum_in_row(loss), In::sum_in_row(right) / max(In::sum_in_row(known), V(1))};
}
