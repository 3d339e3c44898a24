#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/archive.hpp"
#include "base/thread_pool.hpp"
#include "data/dataset.hpp"
#include "formulas/update_rule.hpp"
#include "polytome/network.hpp"
#include "polytome/options.hpp"

namespace polytome {

/// The head is the output activation. Binary and multi-label models both use the sigmoid.
enum class Head { softmax, sigmoid };

/// Holds the loss and the accuracy, each summed over rows.
struct Score {
  double loss = 0;  // Each row's loss is multiplied by its weight.
  double right = 0;

  Score& operator+=(const Score& other) {
    loss += other.loss;
    right += other.right;
    return *this;
  }
};

enum class Derivative {
  gradient,
  rough_gradient,  // Its matrix products may round their inputs.
  /// This is for a linear model on dense inputs: Σ weight · p(1 − p) · u for each output, where
  /// u = (features, 1). Its products may round too, and its score means nothing.
  curvature
};

struct Step {
  Rows batch;
  UpdateRule rule;
  float loss_factor = 1;  // The gradient is that of loss_factor · Score::loss, plus the penalty.
  std::uint64_t dropout_key = 0;
  std::span<const float> layer_rates;  // Each layer's factor multiplies the rate; empty means 1.
  float gain_rate = 0;                 // This factor multiplies the rate of the log gains.
  Rows upcoming;                       // This is the next step's batch, if it is known.

  [[nodiscard]] UpdateRule rule_of(std::size_t layer) const {
    UpdateRule own = rule;
    if (!layer_rates.empty()) own.rate *= layer_rates[layer];
    return own;
  }
};

/// Holds one network and its optimizer state on a device. Solvers choose each batch's rows and the
/// update's coefficients, and a back end does all the work on them. Results never depend on the
/// number of threads. Vectors are laid out like Network::parameters.
class Backend {
 public:
  enum class Vector { parameters, first_moments, second_moments };
  static constexpr std::array vector_names{"parameters", "first_moments", "second_moments"};

  virtual ~Backend() = default;

  virtual void write(Vector vector, std::span<const float> values) = 0;
  virtual void read(Vector vector, std::span<float> values) = 0;

  /// Saves or restores all that later steps depend on, and changes no bit of it.
  virtual void archive_state(Archive& archive) = 0;
  /// In a network with an embedding, each of the first layer's inputs is multiplied by a gain that
  /// steps learn, so that useless columns can fade as a whole. They start at 1.
  virtual std::span<float> gains() = 0;

  /// Runs the forward pass with dropout, the loss, the backward pass and the update. A GPU may
  /// queue the step and take it later, but it needs neither the batch's rows nor the step once this
  /// returns. The data's scaling and device copies must outlive the back end.
  virtual void step(const Dataset& data, const Step& step) = 0;
  /// These two take a step in halves, so that a solver can add other processes' sums in between.
  /// The first returns the batch's gradient and score, in a layout of the back end's own. Its batch
  /// may be empty. Only the CPU has them, and only for dense inputs.
  virtual std::span<float> begin_step(const Dataset& /*data*/, const Step& /*step*/) { return {}; }
  virtual void finish_step(const Step& /*step*/) {}
  /// Says that `members` networks, this one included, will take steps on the device concurrently.
  virtual void share_device(std::size_t /*members*/) {}
  /// Starts the queued steps of the ensemble's back ends, which include this one, in one launch.
  /// While `more_follow` is set, it may wait until many steps are queued.
  virtual void start_together(std::span<Backend* const> /*ensemble*/, bool /*more_follow*/) {}
  /// Waits for the steps, and returns the sum of their scores since it was last set. Each is from
  /// before its update, and its loss includes the penalty, divided by `loss_factor`.
  virtual Score running_score() = 0;
  virtual void set_running_score(Score score) = 0;

  /// Sums a derivative of Score::loss over the rows, without dropout or penalty.
  virtual Score differentiate(const Dataset& data, Rows rows, Derivative derivative,
                              std::span<double> out) = 0;
  /// Returns whether a rough gradient is much cheaper here than an exact one.
  [[nodiscard]] virtual bool gains_from_rounding() const { return false; }

  /// Scores the rows without dropout or penalty.
  virtual Score score(const Dataset& data, Rows rows) = 0;

  /// Both functions write `out` as [rows][outputs].
  virtual void logits(const Dataset& data, Rows rows, std::span<float> out) = 0;
  virtual void probabilities(const Dataset& data, Rows rows, std::span<float> out) = 0;

  /// Computes Σ weight · u uᵀ over `rows`, where u = (features · column_scales, 1). `out` is the
  /// square matrix, of which only the entries [i][j ≥ i] are set.
  virtual void second_moments(const Dataset& data, Rows rows, std::span<const float> weights,
                              std::span<const float> column_scales, std::span<float> out) = 0;
};

/// With sparse inputs there is no `second_moments`, and a gradient only for a linear model.
enum class InputForm {
  dense,
  sparse,
  lazy  // Inputs are sparse, and a step updates only the first-layer weights that its batch uses.
};

/// `batch_size` is the most rows that a step will have, or 0 where there will be no steps.
std::unique_ptr<Backend> make_cpu_backend(std::span<const Layer> layers, Head head,
                                          std::size_t batch_size, ThreadPool& pool,
                                          InputForm form = InputForm::dense,
                                          const Embedding& embedding = {});

/// Throws a UsageError unless the device can be used.
void require_device(Device device);

/// Works like make_cpu_backend, but uses the options' device and precision.
std::unique_ptr<Backend> make_backend(const Options& options, std::span<const Layer> layers,
                                      Head head, std::size_t batch_size, ThreadPool& pool,
                                      InputForm form = InputForm::dense,
                                      const Embedding& embedding = {});

}  // namespace polytome
