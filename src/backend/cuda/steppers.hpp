// The device takes training steps either by replaying a graph or in the fused kernel.
#pragma once

#include "backend/cuda/device_network.hpp"
#include "backend/cuda/staging.hpp"

namespace polytome::cuda {

/// Starts the steps that wait in a network's Staging.
class Stepper {
 public:
  struct Parts {
    Queue& queue;
    DeviceNetwork& network;
    Staging& staging;
    TallyView tally;
    std::size_t batch_size;
  };

  explicit Stepper(const Parts& parts) : parts_(parts) {}
  virtual ~Stepper() = default;

  /// See Backend::share_device.
  virtual void share_device(std::size_t /*members*/) {}
  /// Starts the staged steps, of which there must be at least one.
  virtual void start() = 0;
  /// Starts every stepper's staged steps. Each must have some, and be of this stepper's type.
  virtual void start_together(std::span<Stepper* const> all) {
    for (Stepper* stepper : all) stepper->start();
  }

 protected:
  Parts parts_;
};

/// Takes one step at a time, by replaying a graph of the network's products and kernels.
std::unique_ptr<Stepper> make_graph_stepper(const Stepper::Parts& parts);

/// Returns whether the fused kernel can train this network, and would be faster than a graph.
bool suits_fused_kernel(const NetworkSpec& spec, const Queue::Limits& limits);

/// Takes many steps, of one network or of an ensemble, in one launch of the fused kernel.
std::unique_ptr<Stepper> make_fused_stepper(const Stepper::Parts& parts);

}  // namespace polytome::cuda
