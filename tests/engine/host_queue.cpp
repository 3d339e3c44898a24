#include "host_queue.hpp"

#include <gtest/gtest.h>

#include <cstring>

#include "polytome/error.hpp"

namespace polytome::test {
namespace {

class HostQueue final : public cuda::Queue {
 public:
  HostQueue() {
    pending_.reserve(256);
    graph_.reserve(256);
  }

  std::shared_ptr<std::byte> allocate(std::size_t bytes, Place place) override {
    if (place == Place::device && bytes > host_queue_memory) throw Error("the GPU has no memory");
    const auto memory = std::make_shared<std::vector<std::byte>>(bytes);
    return {memory, memory->data()};
  }
  std::size_t free_bytes() override { return host_queue_memory; }
  void copy(void* to, const void* from, std::size_t bytes) override {
    EXPECT_EQ(into_, &pending_);
    into_->emplace_back(Copy{to, from, bytes});
  }
  void launch(const cuda::Kernel& kernel, std::size_t threads) override {
    EXPECT_GT(threads, 0);
    into_->emplace_back(Launch{kernel, threads});
  }
  void multiply(const cuda::Gemm& gemm) override { into_->emplace_back(gemm); }
  void record(const std::function<void()>& work) override {
    into_ = &graph_;
    work();
    into_ = &pending_;
  }
  void replay() override { pending_.insert(pending_.end(), graph_.begin(), graph_.end()); }
  void wait() override {
    EXPECT_EQ(into_, &pending_);
    for (const Command& command : pending_) std::visit([](const auto& one) { run(one); }, command);
    pending_.clear();
  }

 private:
  struct Copy {
    void* to;
    const void* from;
    std::size_t bytes;
  };
  struct Launch {
    cuda::Kernel kernel;
    std::size_t threads;
  };
  using Command = std::variant<Copy, Launch, cuda::Gemm>;

  static void run(const Copy& copy) { std::memcpy(copy.to, copy.from, copy.bytes); }

  static void run(const Launch& launch) {
    const auto backwards = [&](const auto& kernel) {
      for (std::size_t thread = launch.threads; thread-- > 0;) kernel(thread);
    };
    std::visit(backwards, launch.kernel);
  }

  static void run(const cuda::Gemm& gemm) {
    const auto& [a, b, c, add] = gemm;
    const std::size_t depth = a.transposed ? a.height : a.width;
    ASSERT_FALSE(c.transposed);
    ASSERT_EQ(a.transposed ? a.width : a.height, c.height);
    ASSERT_EQ(b.transposed ? b.height : b.width, c.width);
    ASSERT_EQ(b.transposed ? b.width : b.height, depth);
    for (std::size_t j = 0; j < c.width; ++j) {
      for (std::size_t i = 0; i < c.height; ++i) {
        double sum = add ? c.data[j * c.stride + i] : 0;
        for (std::size_t k = 0; k < depth; ++k) {
          sum += a.data[a.transposed ? i * a.stride + k : k * a.stride + i] *
                 b.data[b.transposed ? k * b.stride + j : j * b.stride + k];
        }
        c.data[j * c.stride + i] = static_cast<float>(sum);
      }
    }
  }

  std::vector<Command> pending_;
  std::vector<Command> graph_;
  std::vector<Command>* into_ = &pending_;
};

}  // namespace

std::unique_ptr<cuda::Queue> open_host_queue(Precision /*precision*/) {
  return std::make_unique<HostQueue>();
}

}  // namespace polytome::test
