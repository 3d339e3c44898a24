#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "backend/cuda/queue.hpp"

namespace polytome::cuda {

/// Describes the network that make_backend builds.
struct NetworkSpec {
  std::span<const Layer> layers;
  const Embedding& embedding;
  Head head;
  std::size_t batch_size;
  Precision precision;
};

/// Returns a layer's view with its sizes, and without memory.
LayerView shape_of(const Layer& layer, std::size_t index);

/// Returns the number of running sums that the layers' L2 penalties need.
std::size_t penalty_parts(std::span<const Layer> layers);

/// Runs a network on the device a layer at a time: a cuBLASLt product, then a kernel. Its calls
/// queue their work, and only `read` and `write` wait for it.
class DeviceNetwork {
 public:
  /// The network takes up to `rows` rows at once. `penalties` must hold penalty_parts() sums.
  DeviceNetwork(Queue& queue, const NetworkSpec& spec, std::size_t rows, double* penalties);

  [[nodiscard]] std::span<const LayerView> layers() const { return layers_; }
  [[nodiscard]] const EmbeddingView& embedding() const { return embedding_; }
  [[nodiscard]] bool is_softmax() const { return is_softmax_; }
  [[nodiscard]] std::size_t parameter_count() const { return parameter_count_; }

  void write(Backend::Vector which, std::span<const float> values);
  void read(Backend::Vector which, std::span<float> values);

  /// A pass names a batch on the device, its number of rows and the tally that its score goes to.
  struct Pass {
    const Batch* batch;
    int rows;
    TallyView tally;
    bool is_rough = false;  // If this is set, float32 products may use TF32.
  };

  void forward(const Pass& pass);
  /// Call these three after `forward`.
  void score(const Pass& pass);
  void normalize(const Pass& pass);
  void read_outputs(const Pass& pass, float* out);
  /// Call this after `forward`, in place of `score`, for Derivative::curvature.
  void find_curvatures(const Pass& pass);
  /// Call these two after `score`. The sums are on the device, laid out like Network::parameters.
  void update(const Pass& pass);
  void add_gradient(const Pass& pass, double* sums);

 private:
  template <class T>
  T* allocate(std::size_t count);
  [[nodiscard]] Precision precision_of(const Pass& pass) const {
    return pass.is_rough && precision_ == Precision::float32 ? Precision::tf32 : precision_;
  }
  /// Calls use(T()), where T is the type that the products read.
  template <class Use>
  void with_product_type(const Use& use) const;
  /// Calls use(layer) for each layer from the last, with its gradient in `gradient_`.
  template <class Use>
  void backward(const Pass& pass, const Use& use);

  Queue& queue_;
  Precision precision_;
  bool is_softmax_;
  std::size_t rows_;
  std::vector<Array<std::byte>> memory_;
  std::vector<LayerView> layers_;
  EmbeddingView embedding_{};
  std::size_t parameter_count_ = 0;
  float* logits_ = nullptr;
  float* gradient_ = nullptr;  // It holds one layer's gradient, and is scratch for `read`/`write`.
  float* outputs_ = nullptr;   // These are the logits without their padding.
};

}  // namespace polytome::cuda
