#include "backend/cuda/cuda_backend.hpp"
#include "base/fail.hpp"

namespace polytome {
namespace {

std::unique_ptr<cuda::Queue> open_queue() {
  if (cuda::queue_opener() == nullptr) {
    fail<UsageError>(
        "`device` is cuda, but this build has no CUDA back end; build with -DPOLYTOME_CUDA=ON");
  }
  return cuda::queue_opener()();
}

}  // namespace

cuda::OpenQueue& cuda::queue_opener() {
#ifdef POLYTOME_CUDA
  static OpenQueue opener = open_gpu_queue;
#else
  static OpenQueue opener = nullptr;
#endif
  return opener;
}

void require_device(Device device) {
  if (device == Device::cuda) open_queue();
}

std::unique_ptr<Backend> make_backend(const Options& options, std::span<const Layer> layers,
                                      Head head, std::size_t batch_size, ThreadPool& pool,
                                      InputForm form, const Embedding& embedding) {
  if (options.device != Device::cuda)
    return make_cpu_backend(layers, head, batch_size, pool, form, embedding);
  if (form != InputForm::dense) {
    fail<UsageError>(
        "`device` cuda needs dense features, but these are sparse, as text and very many "
        "categories are; use cpu");
  }
  return cuda::make_backend(
      open_queue(),
      {layers, embedding, head, batch_size, options.precision.value_or(Precision::float32)}, pool);
}

}  // namespace polytome
