#include "images/onnx_runtime.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <numeric>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace polytome {
namespace {

/// Places in ONNX Runtime's table of C functions, which later releases only append to. Using them
/// spares the build its headers, which Debian lacks.
enum class Ort {
  error_message = 2,
  create_environment = 3,
  disable_telemetry = 6,
  create_session = 8,
  run = 9,
  create_options = 10,
  set_threads = 24,
  input_type = 33,
  input_name = 36,
  output_name = 37,
  create_tensor = 48,
  tensor_data = 51,
  type_as_layout = 55,
  element_type = 60,
  axis_count = 61,
  axes = 62,
  tensor_layout = 65,
  free = 76,
  default_allocator = 78,
  release_status = 93,
  release_session = 95,
  release_value = 96,
  release_type = 98,
  release_layout = 99,
  release_options = 100,
  session_metadata = 111,
  look_up_metadata = 116,
  release_metadata = 118
};
constexpr std::uint32_t table_version = 10;
constexpr int float_elements = 1;

/// The copy that the variable names; else the one that pip put beside this program; else the
/// system's.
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

void* const* load_functions() {
  struct Entry {
    void* const* (*functions)(std::uint32_t version);
  };
  void* library = dlopen(library_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "OrtGetApiBase");
  void* const* functions =
      entry == nullptr ? nullptr
                       : reinterpret_cast<const Entry* (*)()>(entry)()->functions(table_version);
  if (functions != nullptr) return functions;
  fail<Error>(
      "a backbone needs ONNX Runtime 1.10 or later: run 'pip install onnxruntime' beside Polytome, "
      "or set "
      "POLYTOME_ONNXRUNTIME to the path of libonnxruntime.so");
}

template <class Result, class... Arguments>
Result call_as(Ort function, Arguments... arguments) {
  static void* const* const functions = load_functions();
  return reinterpret_cast<Result (*)(Arguments...)>(functions[static_cast<std::size_t>(function)])(
      arguments...);
}

template <class... Arguments>
void call(Ort function, Arguments... arguments) {
  void* status = call_as<void*>(function, arguments...);
  if (status == nullptr) return;
  const std::string message = call_as<const char*>(Ort::error_message, status);
  call_as<void>(Ort::release_status, status);
  fail("ONNX Runtime says: {}", printable(message, 300));
}

/// For a function whose last parameter receives its result.
template <class Result = void*, class... Arguments>
Result get(Ort function, Arguments... arguments) {
  Result result{};
  call(function, arguments..., &result);
  return result;
}

std::shared_ptr<void> owned(void* object, Ort release) {
  return {object, [release](void* done) { call_as<void>(release, done); }};
}

void* allocator() { return get(Ort::default_allocator); }

std::optional<std::string> take_text(char* text) {
  if (text == nullptr) return std::nullopt;
  std::string copy = text;
  call(Ort::free, allocator(), text);
  return copy;
}

std::vector<std::int64_t> shape_of_floats(void* layout) {
  if (layout == nullptr || get<int>(Ort::element_type, layout) != float_elements)
    fail("its input and output must be float32 tensors");
  std::vector<std::int64_t> shape(get<std::size_t>(Ort::axis_count, layout));
  call(Ort::axes, layout, shape.data(), shape.size());
  return shape;
}

void* environment() {
  constexpr int log_only_fatal = 4;
  static void* const shared = get(Ort::create_environment, log_only_fatal, "polytome");
  call(Ort::disable_telemetry, shared);
  return shared;
}

}  // namespace

OnnxSession::OnnxSession(std::string_view model) {
  void* const shared = environment();
  const auto options = owned(get(Ort::create_options), Ort::release_options);
  call(Ort::set_threads, options.get(), 1);
  session_ = owned(get(Ort::create_session, shared, model.data(), model.size(), options.get()),
                   Ort::release_session);
  input_name_ = take_text(get<char*>(Ort::input_name, session_.get(), std::size_t{0}, allocator()))
                    .value_or("");
  output_name_ =
      take_text(get<char*>(Ort::output_name, session_.get(), std::size_t{0}, allocator()))
          .value_or("");
}

std::vector<std::int64_t> OnnxSession::input_shape() const {
  const auto type = owned(get(Ort::input_type, session_.get(), std::size_t{0}), Ort::release_type);
  return shape_of_floats(get(Ort::type_as_layout, type.get()));
}

std::optional<std::string> OnnxSession::metadata(const char* key) const {
  const auto all = owned(get(Ort::session_metadata, session_.get()), Ort::release_metadata);
  return take_text(get<char*>(Ort::look_up_metadata, all.get(), allocator(), key));
}

OnnxSession::Result OnnxSession::run(std::span<const float> input,
                                     std::span<const std::int64_t> shape) const {
  const auto given =
      owned(get(Ort::create_tensor, allocator(), shape.data(), shape.size(), float_elements),
            Ort::release_value);
  std::ranges::copy(input, get<float*>(Ort::tensor_data, given.get()));
  const char* const input_name = input_name_.c_str();
  const char* const output_name = output_name_.c_str();
  void* const tensor = given.get();
  constexpr std::size_t one = 1;
  const auto output = owned(get(Ort::run, session_.get(), static_cast<void*>(nullptr), &input_name,
                                &tensor, one, &output_name, one),
                            Ort::release_value);
  Result result{
      shape_of_floats(owned(get(Ort::tensor_layout, output.get()), Ort::release_layout).get())};
  const float* values = get<float*>(Ort::tensor_data, output.get());
  result.values.assign(values, values + std::accumulate(result.shape.begin(), result.shape.end(),
                                                        std::int64_t{1}, std::multiplies()));
  return result;
}

}  // namespace polytome
