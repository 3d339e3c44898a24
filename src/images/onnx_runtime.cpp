#include "images/onnx_runtime.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <filesystem>

#include "base/fail.hpp"
#include "base/text.hpp"

#if __has_include(<onnxruntime_cxx_api.h>)
#define ORT_API_MANUAL_INIT  // The library is loaded on first use, and not linked.
#include <onnxruntime_cxx_api.h>

namespace polytome {
namespace {

/// Prefers $POLYTOME_ONNXRUNTIME, then pip's copy beside this program, then the system's.
std::string library_path() {
  if (const char* given = std::getenv("POLYTOME_ONNXRUNTIME")) return given;
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  glob_t found{};
  const bool beside =
      glob((prefix / "lib/python3*/*-packages/onnxruntime/capi/libonnxruntime.so*").c_str(), 0,
           nullptr, &found) == 0;
  std::string path = beside ? found.gl_pathv[0] : "libonnxruntime.so.1";
  globfree(&found);
  return path;
}

struct Runtime {
  Ort::Env environment;
  bool has_cuda;
};

Runtime* start_runtime() {
  constexpr std::uint32_t oldest_version = 10;
  void* library = dlopen(library_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(
      library == nullptr ? nullptr : dlsym(library, "OrtGetApiBase"));
  const OrtApi* api = entry == nullptr ? nullptr : entry()->GetApi(oldest_version);
  if (api == nullptr) {
    fail<Error>(
        "a backbone needs ONNX Runtime 1.10 or later: run 'pip install onnxruntime' beside "
        "Polytome, or set POLYTOME_ONNXRUNTIME to the path of libonnxruntime.so");
  }
  Ort::InitApi(api);
  // Before version 18, the CUDA provider cannot be kept from rounding its products.
  const bool has_cuda =
      std::ranges::contains(Ort::GetAvailableProviders(), "CUDAExecutionProvider") &&
      entry()->GetApi(18) != nullptr;
  auto* runtime = new Runtime{{ORT_LOGGING_LEVEL_FATAL, "polytome"}, has_cuda};
  runtime->environment.DisableTelemetryEvents();
  return runtime;
}

const Runtime& runtime() {
  static const Runtime* const only = start_runtime();
  return *only;
}

/// The products stay in float32, and their kernels are chosen without timing. So the features are
/// the CPU's within rounding, and the same in every run.
void add_cuda_provider(Ort::SessionOptions& options) {
  const OrtApi& api = Ort::GetApi();
  OrtCUDAProviderOptionsV2* settings = nullptr;
  Ort::ThrowOnError(api.CreateCUDAProviderOptions(&settings));
  const std::shared_ptr<OrtCUDAProviderOptionsV2> owned(settings, api.ReleaseCUDAProviderOptions);
  constexpr std::array names{"use_tf32", "cudnn_conv_algo_search"};
  constexpr std::array values{"0", "HEURISTIC"};
  Ort::ThrowOnError(
      api.UpdateCUDAProviderOptions(settings, names.data(), values.data(), names.size()));
  options.AppendExecutionProvider_CUDA_V2(*settings);
}

template <class Work>
auto with_our_errors(const Work& work) try {
  return work();
} catch (const Ort::Exception& error) {
  fail("ONNX Runtime says: {}", printable(error.what(), 300));
}

std::vector<std::int64_t> shape_of_floats(const Ort::TypeInfo& type) {
  if (type.GetONNXType() != ONNX_TYPE_TENSOR ||
      type.GetTensorTypeAndShapeInfo().GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
    fail("its input and output must be float32 tensors");
  return type.GetTensorTypeAndShapeInfo().GetShape();
}

class Session final : public OnnxSession {
 public:
  Session(const Ort::Env& environment, std::string_view model, const Ort::SessionOptions& options)
      : session_(environment, model.data(), model.size(), options),
        input_(session_.GetInputNameAllocated(0, allocator_).get()),
        output_(session_.GetOutputNameAllocated(0, allocator_).get()) {}

  [[nodiscard]] std::vector<std::int64_t> input_shape() const override {
    return shape_of_floats(session_.GetInputTypeInfo(0));
  }

  [[nodiscard]] std::optional<std::string> metadata(const char* key) const override {
    const auto text = session_.GetModelMetadata().LookupCustomMetadataMapAllocated(key, allocator_);
    return text ? std::optional<std::string>(text.get()) : std::nullopt;
  }

  [[nodiscard]] Result run(std::span<const float> input,
                           std::span<const std::int64_t> shape) const override {
    return with_our_errors([&] {
      auto given = Ort::Value::CreateTensor<float>(allocator_, shape.data(), shape.size());
      std::ranges::copy(input, given.GetTensorMutableData<float>());
      const std::array names{input_.c_str(), output_.c_str()};
      const auto outputs = session_.Run({}, names.data(), &given, 1, &names[1], 1);
      Result result{shape_of_floats(outputs[0].GetTypeInfo())};
      const auto* values = outputs[0].GetTensorData<float>();
      result.values.assign(values,
                           values + outputs[0].GetTensorTypeAndShapeInfo().GetElementCount());
      return result;
    });
  }

 private:
  mutable Ort::AllocatorWithDefaultOptions allocator_;
  mutable Ort::Session session_;
  std::string input_;
  std::string output_;
};

}  // namespace

bool OnnxSession::can_use_gpu() { return runtime().has_cuda; }

std::unique_ptr<OnnxSession> OnnxSession::open(std::string_view model, Device device) {
  const Ort::Env& environment = runtime().environment;
  return with_our_errors([&] {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(1);
    if (device == Device::cuda && can_use_gpu()) add_cuda_provider(options);
    return std::make_unique<Session>(environment, model, options);
  });
}

}  // namespace polytome
#else
bool polytome::OnnxSession::can_use_gpu() { return false; }

std::unique_ptr<polytome::OnnxSession> polytome::OnnxSession::open(std::string_view /*model*/,
                                                                   Device /*device*/) {
  fail<Error>(
      "a backbone needs ONNX Runtime, and this Polytome was built without its headers; build it "
      "with -DPOLYTOME_ONNXRUNTIME_HEADERS=FOLDER");
}
#endif
