// Highway compiles this file once per instruction set, and picks one at run time.
#include "backend/cpu/array_kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/targets.hpp"
#include "base/arithmetic.hpp"
#include "base/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/array_kernels.cpp"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace polytome::cpu::HWY_NAMESPACE {
namespace {

#include "backend/cpu/lanes.inc"
// The formulas use the vector type, so they must follow it.
#include "formulas/activations.inc"
#include "formulas/losses.inc"

/// Spreads one row of a user's array over the lanes. A last, partial vector is kept in `tail`.
template <class T>
struct WideRow {
  using Vector = Lanes<std::remove_const_t<T>>;

  T* values;
  T* tail;
  int whole;          // The row has this many whole vectors.
  const T* upcoming;  // `set` prefetches this row.

  [[nodiscard]] HWY_INLINE T* at(int j) const {
    return j < whole ? values + j * Vector::count : tail;
  }
  [[nodiscard]] HWY_INLINE Vector get(int j) const { return Vector::load(at(j)); }
  HWY_INLINE void set(int j, Vector value) const {
    __builtin_prefetch(upcoming + j * Vector::count);
    value.store(at(j));
  }
  static HWY_INLINE Vector largest_in_row(Vector value) {
    return hn::MaxOfLanes(typename Vector::Tag(), value.raw);
  }
  static HWY_INLINE Vector sum_in_row(Vector value) { return Vector(value.sum()); }
};

template <class T, class In, class Out>
HWY_INLINE void normalize(const ArrayJob<T>& job, std::size_t count, In in, Out out) {
  if (job.function == ArrayJob<T>::Function::softmax) {
    softmax<Lanes<T>>(static_cast<int>(count), in, out);
  } else {
    log_softmax<Lanes<T>>(static_cast<int>(count), in, out);
  }
}

template <class T>
void run_wide_rows(const ArrayJob<T>& job) {
  constexpr std::size_t width = Lanes<T>::count;
  const std::size_t whole = job.classes / width;
  const std::size_t rest = job.classes % width;
  std::array<T, width> tail_in;
  std::array<T, width> tail_out;
  tail_in.fill(-std::numeric_limits<T>::infinity());
  Buffer<T> copy(job.logits == job.out ? job.classes : 0);
  for (std::size_t r = 0; r < job.rows; ++r) {
    const T* in = job.logits + r * job.classes;
    const T* next = r + 1 < job.rows ? in + job.classes : in;
    T* out = job.out + r * job.classes;
    if (copy.size() > 0) in = std::copy_n(in, job.classes, copy.data()) - job.classes;
    std::copy_n(in + whole * width, rest, tail_in.data());
    normalize(job, divide_up(job.classes, width),
              WideRow<const T>{in, tail_in.data(), static_cast<int>(whole), next},
              WideRow<T>{out, tail_out.data(), static_cast<int>(whole), next});
    std::copy_n(tail_out.data(), rest, out + whole * width);
  }
}

/// Moves a batch between a user's rows and a block laid out [class][row].
template <class T>
class Transposer {
 public:
  Transposer(std::size_t classes, std::size_t batch)
      : classes_(classes),
        padded_(round_up(classes, line_floats)),
        staged_((batch + 1) * padded_) {}

  void read(const T* rows, std::size_t count, Strided<T> to) {
    if constexpr (std::is_same_v<T, float>) {
      std::copy_n(rows, count * classes_, staged_.data());  // The kernel reads past the last row.
      kernels().transpose({staged_.data(), classes_}, count, classes_, to);
    } else {
      for (std::size_t j = 0; j < classes_; ++j) {
        for (std::size_t r = 0; r < count; ++r) to[j][r] = rows[r * classes_ + j];
      }
    }
  }

  void write(Strided<T> from, std::size_t count, T* rows) {
    std::size_t r = 0;
    if constexpr (std::is_same_v<T, float>) {
      kernels().transpose(from, classes_, count, {staged_.data(), padded_});
      // A row's padding lands on the rows after it, which are written later.
      for (; r * classes_ + padded_ <= count * classes_; ++r) {
        for (std::size_t j = 0; j < padded_; j += lanes)
          Floats::load(&staged_[r * padded_ + j]).store(rows + r * classes_ + j);
      }
    }
    for (std::size_t j = 0; j < classes_; ++j) {
      for (std::size_t i = r; i < count; ++i) rows[i * classes_ + j] = from[j][i];
    }
  }

 private:
  std::size_t classes_;
  std::size_t padded_;
  Buffer<T> staged_;
};

/// Runs the job with one row in each lane.
template <class T>
void run_narrow_rows(const ArrayJob<T>& job) {
  using Vector = Lanes<T>;
  constexpr std::size_t most_values = 2048;  // A large batch lets stores finish before loads.
  const std::size_t classes = job.classes;
  const std::size_t batch = round_up(
      std::min(job.rows, divide_up(most_values, std::max(classes, line_floats))), Vector::count);
  const std::size_t lines = round_up(classes, line_floats);
  Buffer<T> memory((3 * lines + 1) * batch);
  const Strided<T> in{memory.data(), batch};
  const Strided<T> out = in.at(lines, 0);
  const Strided<T> targets = out.at(lines, 0);
  T* losses = targets[lines];
  Transposer<T> transposer(classes, batch);
  for (std::size_t first = 0; first < job.rows; first += batch) {
    const std::size_t rows = std::min(batch, job.rows - first);
    transposer.read(job.logits + first * classes, rows, in);
    if (job.function != ArrayJob<T>::Function::cross_entropy) {
      for (std::size_t r = 0; r < rows; r += Vector::count) {
        normalize(job, classes, column_at(in, r), column_at(out, r));
      }
      transposer.write(out, rows, job.out + first * classes);
      continue;
    }
    for (std::size_t j = 0; j < classes; ++j) {
      for (std::size_t r = 0; r < rows; ++r) {
        targets[j][r] = job.labels == nullptr ? job.targets[(first + r) * classes + j]
                                              : T(job.labels[first + r] == static_cast<int>(j));
      }
    }
    for (std::size_t r = 0; r < rows; r += Vector::count) {
      softmax_cross_entropy(static_cast<int>(classes), column_at(in, r), column_at(targets, r),
                            Vector(0), column_at(out, r))
          .loss.store(losses + r);
    }
    std::copy_n(losses, rows, job.out + first);
  }
}

template <class T>
void run_sigmoid(const ArrayJob<T>& job) {
  using Vector = Lanes<T>;
  const std::size_t whole = job.rows / Vector::count * Vector::count;
  for (std::size_t i = 0; i < whole; i += Vector::count) {
    sigmoid(Vector::load(job.logits + i)).store(job.out + i);
  }
  std::array<T, Vector::count> tail{};
  std::copy(job.logits + whole, job.logits + job.rows, tail.begin());
  sigmoid(Vector::load(tail.data())).store(tail.data());
  std::copy_n(tail.begin(), job.rows - whole, job.out + whole);
}

template <class T>
void run(const ArrayJob<T>& job) {
  using Function = ArrayJob<T>::Function;
  if (job.function == Function::sigmoid) return run_sigmoid(job);
  const bool wide = job.function != Function::cross_entropy && job.classes >= 8 * Lanes<T>::count;
  wide ? run_wide_rows(job) : run_narrow_rows(job);
}

/// This is a plain loop, which the compiler vectorizes for each target.
template <class T>
void add_moments(const T* HWY_RESTRICT row, std::size_t columns, double weight,
                 const double* HWY_RESTRICT first, double* HWY_RESTRICT weights,
                 double* HWY_RESTRICT differences, double* HWY_RESTRICT squares) {
  for (std::size_t j = 0; j < columns; ++j) {
    const double raw = row[j] - first[j];
    const double difference = std::isnan(raw) ? 0 : raw;
    weights[j] += std::isnan(raw) ? 0 : weight;
    differences[j] += weight * difference;
    squares[j] += weight * difference * difference;
  }
}

MomentSums moments_of(const Matrix& matrix, Rows rows, std::span<const float> weights,
                      std::span<const double> first) {
  const std::vector<double> zeros(matrix.columns);
  MomentSums sums{0, zeros, zeros, zeros};
  for (const std::size_t row : rows) {
    const double weight = weights.empty() ? 1 : weights[row];
    sums.total_weight += weight;
    const auto add = [&](const auto* values) {
      add_moments(values + row * matrix.columns, matrix.columns, weight, first.data(),
                  sums.weights.data(), sums.differences.data(), sums.squares.data());
    };
    std::visit(add, matrix.values);
  }
  return sums;
}

void run_on_floats(const ArrayJob<float>& job) { run(job); }
void run_on_doubles(const ArrayJob<double>& job) { run(job); }

}  // namespace
}  // namespace polytome::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace polytome::cpu {

HWY_EXPORT(run_on_floats);
HWY_EXPORT(run_on_doubles);
HWY_EXPORT(moments_of);

MomentSums sum_moments(const Matrix& matrix, Rows rows, std::span<const float> weights,
                       std::span<const double> first) {
  return HWY_DYNAMIC_DISPATCH(moments_of)(matrix, rows, weights, first);
}

void run_array_job(const ArrayJob<float>& job) { HWY_DYNAMIC_DISPATCH(run_on_floats)(job); }
void run_array_job(const ArrayJob<double>& job) { HWY_DYNAMIC_DISPATCH(run_on_doubles)(job); }

}  // namespace polytome::cpu
#endif
