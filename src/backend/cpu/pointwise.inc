// These kernels apply the formulas to every value of a block.

/// Calls Kernel<formula>::run(arguments), so that the choice is made outside the loops.
template <template <class> class Kernel, class... Arguments>
HWY_INLINE void with_activation(Activation activation, Arguments... arguments) {
  switch (activation) {
    case Activation::linear: return Kernel<Linear>::run(arguments...);
    case Activation::relu: return Kernel<Relu>::run(arguments...);
    case Activation::sigmoid: return Kernel<Sigmoid>::run(arguments...);
    case Activation::tanh: return Kernel<Tanh>::run(arguments...);
    case Activation::selu: return Kernel<Selu>::run(arguments...);
  }
}

template <class Formula>
struct Activate {
  static void run(const float* biases, Block values, std::size_t units, std::size_t rows) {
    for (std::size_t u = 0; u < units; ++u) {
      const Floats bias(biases[u]);
      for (std::size_t r = 0; r < rows; r += lanes) {
        Formula::value(Floats::load(values[u] + r) + bias).store(values[u] + r);
      }
    }
  }
};

void activate(Activation activation, const float* biases, Block values, std::size_t units,
              std::size_t rows) {
  with_activation<Activate>(activation, biases, values, units, rows);
}

template <class Formula>
struct ApplySlope {
  static void run(ConstBlock values, float keep, Block deltas, std::size_t units,
                  std::size_t rows) {
    for (std::size_t u = 0; u < units; ++u) {
      for (std::size_t r = 0; r < rows; r += lanes) {
        const Floats slope = Formula::slope(Floats::load(values[u] + r) * Floats(keep));
        (Floats::load(deltas[u] + r) * slope).store(deltas[u] + r);
      }
    }
  }
};

void apply_slope(Activation activation, ConstBlock values, float keep, Block deltas,
                 std::size_t units, std::size_t rows) {
  with_activation<ApplySlope>(activation, values, keep, deltas, units, rows);
}

void rescale(const InputScaling& scaling, ConstBlock inputs, Block out, std::size_t rows) {
  for (std::size_t j = 0; j < scaling.factors.size(); ++j) {
    const Floats offset(scaling.offsets[j]);
    const Floats factor(scaling.factors[j]);
    for (std::size_t r = 0; r < rows; r += lanes)
      ((Floats::load(inputs[j] + r) - offset) * factor).store(out[j] + r);
  }
}

void embed(const Embedding& embedding, const float* gains, ConstBlock inputs, std::size_t count,
           Block out, std::size_t rows) {
  for (std::size_t k = 0; k < embedding.sources.size(); ++k) {
    const float* from = inputs[embedding.sources[k]];
    const Floats center(embedding.centers[k]);
    const Floats slope(embedding.slopes[k]);
    const Floats gain(gains == nullptr ? 1 : gains[count + k]);
    for (std::size_t r = 0; r < rows; r += lanes) {
      (gain * clipped_line(Floats::load(from + r), center, slope)).store(out[count + k] + r);
    }
  }
  for (std::size_t j = 0; j < count; ++j) {
    const Floats gain(gains == nullptr ? 1 : gains[j]);
    for (std::size_t r = 0; r < rows; r += lanes) {
      const Floats x = Floats::load(inputs[j] + r);
      (gain * (embedding.squash ? squashed(x) : x)).store(out[j] + r);
    }
  }
}

using Words = hn::RebindToUnsigned<Floats::Tag>;

/// Hashes 32 bits so that every input bit reaches every output bit, with MurmurHash3's constants.
HWY_INLINE hn::Vec<Words> scramble(hn::Vec<Words> bits) {
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<16>(bits)), hn::Set(Words(), 0x85ebca6bU));
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<13>(bits)), hn::Set(Words(), 0xc2b2ae35U));
  return hn::Xor(bits, hn::ShiftRight<16>(bits));
}

void drop(const Dropout& dropout, Block values, std::size_t units, std::size_t rows) {
  const hn::RebindToSigned<Floats::Tag> integers;
  const Floats threshold(dropout.rate * 0x1p24F);
  const Floats boost(1 / (1 - dropout.rate));
  const auto first_rows = hn::Iota(Words(), dropout.first_row);
  for (std::size_t u = 0; u < units; ++u) {
    const auto unit_key = scramble(hn::Set(Words(), dropout.key + static_cast<std::uint32_t>(u)));
    for (std::size_t r = 0; r < rows; r += lanes) {
      const auto places = hn::Add(first_rows, hn::Set(Words(), static_cast<std::uint32_t>(r)));
      const auto bits = hn::ShiftRight<8>(scramble(hn::Add(unit_key, places)));
      const Floats draw = hn::ConvertTo(Floats::Tag(), hn::BitCast(integers, bits));
      select(draw < threshold, Floats(0), Floats::load(values[u] + r) * boost).store(values[u] + r);
    }
  }
}

template <class Targets>
HWY_INLINE void loss_of_vector(const Loss& loss, std::size_t r, Targets exact) {
  const auto outputs = static_cast<int>(loss.outputs);
  const auto choices = static_cast<float>(loss.head == Head::softmax ? outputs : 2);
  const Smoothed<Floats, Targets> targets{exact, Floats(1 - loss.smoothing),
                                          Floats(loss.smoothing / choices)};
  const Floats weight = Floats::load(loss.weights + r);
  const Floats factor = weight * Floats(loss.factor);
  const auto logits = column_at(loss.logits, r);
  const auto deltas = column_at(loss.deltas, r);
  const RowScore<Floats> score =
      loss.head == Head::softmax
          ? softmax_cross_entropy(outputs, logits, targets, factor, deltas)
          : sigmoid_cross_entropy(outputs, logits, targets, loss.positive_weights, factor, deltas);
  (weight * score.loss).store(loss.losses + r);
  score.accuracy.store(loss.accuracy + r);
}

void loss(const Loss& loss) {
  // A binary model's only output stands for class 1.
  const Floats first_class(loss.head == Head::sigmoid ? 1 : 0);
  for (std::size_t r = 0; r < loss.rows; r += lanes) {
    if (loss.labels != nullptr) {
      loss_of_vector(loss, r, OneHot<Floats>{Floats::load(loss.labels + r) - first_class});
    } else {
      loss_of_vector(loss, r, column_at(loss.targets, r));
    }
  }
}

void normalize(Head head, bool logarithm, ConstBlock logits, Block out, std::size_t outputs,
               std::size_t rows) {
  const auto count = static_cast<int>(outputs);
  for (std::size_t r = 0; r < rows; r += lanes) {
    const auto from = column_at(logits, r);
    const auto to = column_at(out, r);
    if (head == Head::sigmoid) {
      for (int j = 0; j < count; ++j) {
        to.set(j, logarithm ? log_sigmoid(from.get(j)) : sigmoid(from.get(j)));
      }
    } else if (logarithm) {
      log_softmax<Floats>(count, from, to);
    } else {
      softmax<Floats>(count, from, to);
    }
  }
}

void add(ConstBlock a, ConstBlock b, Block out, std::size_t units, std::size_t rows) {
  for (std::size_t u = 0; u < units; ++u) {
    for (std::size_t r = 0; r < rows; r += lanes) {
      (Floats::load(a[u] + r) + Floats::load(b[u] + r)).store(out[u] + r);
    }
  }
}

void add_row_sums(ConstBlock values, std::size_t units, std::size_t rows, float* sums) {
  const std::size_t whole = rows / lanes * lanes;
  const auto in_tail = hn::FirstN(Floats::Tag(), rows - whole);
  for (std::size_t u = 0; u < units; ++u) {
    Floats sum(0);
    for (std::size_t r = 0; r < whole; r += lanes) sum = sum + Floats::load(values[u] + r);
    if (whole < rows) sum = sum + select(in_tail, Floats::load(values[u] + whole), Floats(0));
    sums[u] += sum.sum();
  }
}

void column_products(ConstBlock a, ConstBlock b, std::size_t lines, std::size_t columns,
                     float* sums) {
  for (std::size_t j = 0; j < columns; j += lanes) {
    Floats sum(0);
    for (std::size_t i = 0; i < lines; ++i) {
      sum = mul_add(Floats::load(a[i] + j), Floats::load(b[i] + j), sum);
    }
    sum.store(sums + j);
  }
}

/// Takes its arguments by value, so that the compiler knows that no store changes them.
template <class Rule>
float update_by(const UpdateRule rule, const Update update) {
  const Floats l2(update.l2);
  Floats squares(0);
  for (std::size_t i = 0; i < update.lines; ++i) {
    for (std::size_t j = 0; j < update.columns; j += lanes) {
      const std::size_t at = i * update.parameters.stride + j;
      const Floats parameter = Floats::load(update.parameters.data + at);
      Floats first = Floats::load(update.first_moments + at);
      Floats second =
          Rule::has_second_moment ? Floats::load(update.second_moments + at) : Floats(0);
      updated<Rule>(rule, l2, parameter, Floats::load(update.gradient[i] + j), first, second)
          .store(update.parameters.data + at);
      first.store(update.first_moments + at);
      if constexpr (Rule::has_second_moment) second.store(update.second_moments + at);
      squares = mul_add(parameter, parameter, squares);
    }
  }
  return squares.sum();
}

float update(const UpdateRule& rule, const Update& update) {
  switch (rule.kind) {
    case UpdateRule::Kind::sgd: return update_by<Sgd>(rule, update);
    case UpdateRule::Kind::nesterov: return update_by<Nesterov>(rule, update);
    case UpdateRule::Kind::rmsprop: return update_by<RmsProp>(rule, update);
    case UpdateRule::Kind::adam: break;
  }
  return update_by<Adam>(rule, update);
}
