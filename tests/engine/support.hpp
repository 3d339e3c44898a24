#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <polytome/polytome.hpp>
#include <random>
#include <string>
#include <vector>

#include "host_queue.hpp"

namespace polytome::test {

std::vector<float> normal_values(std::size_t count, unsigned seed, float deviation = 1);
std::vector<std::uint32_t> first_rows(std::size_t count);

/// Rows around one random center per class.
struct Blobs {
  Blobs(std::size_t rows, std::size_t features, std::size_t classes, float spread = 1,
        unsigned seed = 0);
  [[nodiscard]] Arrays arrays() const;

  std::size_t features;
  std::vector<float> x;
  std::vector<std::int32_t> y;
};

std::vector<float> probabilities_of(const Model& model, const Blobs& blobs);

/// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// The calls to operator new, on any thread, while `action` runs.
std::size_t allocations_in(const std::function<void()>& action);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view contents);

 private:
  std::filesystem::path path_;
};

/// Those that choose the running test's device.
Options device_options();

/// A suite that runs once for each SIMD target that this machine has, and perhaps for CUDA. The
/// tests on a GPU are skipped without one.
class OnEveryTarget : public testing::TestWithParam<std::int64_t> {
 public:
  /// With a `layered` queue, even a small network runs a layer at a time.
  enum CudaQueue : std::int8_t { on_host = -4, layered_on_host, on_gpu, layered_on_gpu };

  static std::vector<std::int64_t> cuda_queues();

  static std::vector<std::int64_t> targets();
  static std::vector<std::int64_t> devices();
  static bool is_on_gpu() { return GetParam() == on_gpu || GetParam() == layered_on_gpu; }
  static std::string name(const testing::TestParamInfo<std::int64_t>& info);

 protected:
  void SetUp() override;
  void TearDown() override;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ON_EVERY(Suite, list)            \
  class Suite : public OnEveryTarget {}; \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(OnEveryTarget::list()), OnEveryTarget::name)
#define ON_EVERY_TARGET(Suite) ON_EVERY(Suite, targets)
#define ON_EVERY_DEVICE(Suite) ON_EVERY(Suite, devices)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace polytome::test
