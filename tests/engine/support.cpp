#include "support.hpp"

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <numeric>

#include "backend/backend.hpp"
#include "backend/cpu/targets.hpp"
// This must follow targets.hpp.
#include <hwy/targets.h>

namespace {

std::atomic<std::size_t> allocations = 0;

void* counted(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max<std::size_t>(size, 1)) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t size) { return counted(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return counted(size, alignof(std::max_align_t));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return counted(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*to*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*to*/) noexcept {
  std::free(memory);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace polytome::test {

std::vector<float> normal_values(std::size_t count, unsigned seed, float deviation) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = normal(random);
  return values;
}

std::vector<std::uint32_t> first_rows(std::size_t count) {
  std::vector<std::uint32_t> rows(count);
  std::ranges::iota(rows, 0);
  return rows;
}

Blobs::Blobs(std::size_t rows, std::size_t features, std::size_t classes, float spread,
             unsigned seed)
    : features(features), x(normal_values(rows * features, seed + 1, spread)) {
  const std::vector<float> centers = normal_values(classes * features, 1000, 2);
  for (std::size_t r = 0; r < rows; ++r) {
    y.push_back(static_cast<std::int32_t>(r % classes));
    for (std::size_t j = 0; j < features; ++j) {
      x[r * features + j] += centers[r % classes * features + j];
    }
  }
}

Arrays Blobs::arrays() const { return {.features = {x.data(), y.size(), features}, .labels = y}; }

std::vector<float> probabilities_of(const Model& model, const Blobs& blobs) {
  std::vector<float> out(blobs.y.size() * model.classes().size());
  model.probabilities(blobs.x, out);
  return out;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::size_t allocations_in(const std::function<void()>& action) {
  const std::size_t before = allocations;
  action();
  return allocations - before;
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "polytome-XXXXXX";
  path_ = mkdtemp(pattern.data());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(const std::string& name, std::string_view contents) {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

std::vector<std::int64_t> OnEveryTarget::targets() { return hwy::SupportedAndGeneratedTargets(); }

std::vector<std::int64_t> OnEveryTarget::cuda_queues() {
  return {on_host, layered_on_host, on_gpu, layered_on_gpu};
}

std::vector<std::int64_t> OnEveryTarget::devices() {
  std::vector<std::int64_t> all = targets();
  all.append_range(cuda_queues());
  return all;
}

std::string OnEveryTarget::name(const testing::TestParamInfo<std::int64_t>& info) {
  constexpr std::array queues{"CudaOnHost", "CudaLayeredOnHost", "CudaOnGpu", "CudaLayeredOnGpu"};
  if (info.param < 0) return queues.at(info.param - on_host);
  return hwy::TargetName(info.param);
}

Options device_options() {
  return {.device = OnEveryTarget::GetParam() < 0 ? Device::cuda : Device::cpu};
}

namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const cuda::OpenQueue built_in_opener = cuda::queue_opener();

std::unique_ptr<cuda::Queue> open_test_queue() {
  auto queue = OnEveryTarget::is_on_gpu() ? built_in_opener() : open_host_queue();
  const std::int64_t kind = OnEveryTarget::GetParam();
  if (kind == OnEveryTarget::layered_on_host || kind == OnEveryTarget::layered_on_gpu)
    queue->limits.shared_bytes = 0;
  queue->limits.tf32_intensity = 0;  // Even small tests then start with rough gradients.
  return queue;
}

}  // namespace

void OnEveryTarget::SetUp() {
  if (is_on_gpu()) {
    const std::string error = error_of([] { require_device(Device::cuda); });
    if (error != "no error") GTEST_SKIP() << error;
  }
  if (GetParam() < 0) {
    cuda::queue_opener() = open_test_queue;
    host_queue_memory = std::size_t{1} << 30;
  } else {
    hwy::SetSupportedTargetsForTest(GetParam());
    ASSERT_EQ(simd_target(), hwy::TargetName(GetParam()));
  }
}

void OnEveryTarget::TearDown() {
  hwy::SetSupportedTargetsForTest(0);
  cuda::queue_opener() = built_in_opener;
}

}  // namespace polytome::test
