#include "backend/cuda/steppers.hpp"

namespace polytome::cuda {
namespace {

class GraphStepper final : public Stepper {
 public:
  using Stepper::Stepper;

  void start() override {
    auto& [queue, network, staging, tally, batch_size] = parts_;
    const Batch* batch = staging.batches_on_device(staging.slot());
    Recording& recording = recordings_.at(staging.slot());
    const std::size_t rows = staging.most_rows();
    const bool is_whole = rows == batch_size;
    staging.send(queue);
    if (is_whole && recording.batch == batch) {
      recording.graph->replay();
    } else {
      // cuBLASLt chooses and loads its kernels in this step, which it cannot do during recording.
      take_step(batch, rows);
      if (is_whole) record();
    }
    staging.finish(queue);
  }

 private:
  struct Recording {
    const Batch* batch = nullptr;
    std::unique_ptr<Graph> graph;
  };

  void take_step(const Batch* batch, std::size_t rows) const {
    const DeviceNetwork::Pass pass{batch, static_cast<int>(rows), parts_.tally};
    parts_.network.forward(pass);
    parts_.network.score(pass);
    parts_.network.update(pass);
  }

  /// A graph holds its batch's address, so each slot has its own.
  void record() {
    for (std::size_t slot = 0; slot < recordings_.size(); ++slot) {
      const Batch* batch = parts_.staging.batches_on_device(slot);
      recordings_.at(slot) = {batch,
                              parts_.queue.record([&] { take_step(batch, parts_.batch_size); })};
    }
  }

  std::array<Recording, Staging::slot_count> recordings_;
};

}  // namespace

std::unique_ptr<Stepper> make_graph_stepper(const Stepper::Parts& parts) {
  return std::make_unique<GraphStepper>(parts);
}

}  // namespace polytome::cuda
