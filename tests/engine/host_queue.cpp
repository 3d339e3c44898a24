#include "host_queue.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <mutex>

#include "base/buffer.hpp"
#include "polytome/error.hpp"

namespace polytome::test {
namespace {

using cuda::BFloat16;

struct Copy {
  void* to;
  const void* from;  // It is null to clear.
  std::size_t bytes;
};
struct Launch {
  cuda::Kernel kernel;
  std::size_t tasks;
};
using Command = std::variant<Copy, Launch, cuda::FusedLaunch, cuda::Product>;

void run(const Copy& copy) {
  copy.from == nullptr ? std::memset(copy.to, 0, copy.bytes)
                       : std::memcpy(copy.to, copy.from, copy.bytes);
}

void run(const Launch& launch) {
  const auto backwards = [&]<class Work>(const Work& work) {
    for (std::size_t task = launch.tasks; task-- > 0;) {
      if constexpr (cuda::runs_by_warp<Work>) {
        work(task, cuda::Warp());
      } else {
        work(task);
      }
    }
  };
  std::visit(backwards, launch.kernel);
}

/// Shared memory starts as NaN, and ends where its buffer does, so a stray access shows.
void run(const cuda::FusedLaunch& launch) {
  static std::vector<cuda::Quad> buffer(host_queue_limits.shared_bytes / sizeof(cuda::Quad));
  const auto shared = std::as_writable_bytes(std::span(buffer)).last(launch.shared_bytes);
  for (int j = 0; j < launch.job_count; ++j) {
    std::ranges::fill(shared, std::byte{0xff});
    cuda::BlockGroup group{};
    cuda::FusedSteps({launch.threads}, shared.data()).run(*launch.jobs.at(j), group);
  }
}

template <class In, class Out>
void multiply(const cuda::Product& product) {
  // TF32 keeps the first 19 bits of a float.
  const std::uint32_t kept = product.precision == Precision::tf32 ? ~0U << 13 : ~0U;
  const auto at = [&](cuda::Product::Operand matrix, std::size_t i, std::size_t j) -> double {
    if (matrix.transposed) std::swap(i, j);
    const float value = static_cast<const In*>(matrix.values)[i * matrix.stride + j];
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & kept);
  };
  for (int i = 0; i < product.rows; ++i) {
    Out* row = static_cast<Out*>(product.c.values) + static_cast<std::size_t>(i) * product.c.stride;
    for (int j = 0; j < product.columns; ++j) {
      double sum = product.adds ? static_cast<float>(row[j]) : 0;
      for (int k = 0; k < product.depth; ++k) sum += at(product.a, i, k) * at(product.b, k, j);
      row[j] = static_cast<float>(sum);
    }
  }
}

void run(const cuda::Product& product) {
  if (product.precision != Precision::bf16) return multiply<float, float>(product);
  product.rounds ? multiply<BFloat16, BFloat16>(product) : multiply<BFloat16, float>(product);
}

/// One queue's commands, which run as late as they can, so that a missing wait gives a wrong
/// result.
class Timeline {
 public:
  Timeline() { pending_.reserve(1024); }

  void add(const Command& command) {
    const std::scoped_lock lock(mutex);
    pending_.push_back(command);
  }
  [[nodiscard]] std::size_t end() const {
    const std::scoped_lock lock(mutex);
    return done_ + pending_.size();
  }
  void run_until(std::size_t end) {
    const std::scoped_lock lock(mutex);
    const auto last = pending_.begin() + static_cast<std::ptrdiff_t>(end - std::min(end, done_));
    std::for_each(pending_.begin(), last, [](const Command& command) {
      std::visit([](const auto& one) { run(one); }, command);
    });
    pending_.erase(pending_.begin(), last);
    done_ = std::max(done_, end);
  }

 private:
  static inline std::mutex mutex;
  std::vector<Command> pending_;
  std::size_t done_ = 0;
};

struct HostEvent final : cuda::Event {
  void wait() override {
    if (timeline) timeline->run_until(end);
  }

  std::shared_ptr<Timeline> timeline;
  std::size_t end = 0;
};

struct HostGraph final : cuda::Graph {
  void replay() override {
    for (const Command& command : commands) timeline->add(command);
  }

  std::shared_ptr<Timeline> timeline;
  std::vector<Command> commands;
};

class HostQueue final : public cuda::Queue {
 public:
  HostQueue() { limits = host_queue_limits; }

  std::shared_ptr<std::byte> allocate(std::size_t bytes, Place place) override {
    if (place == Place::device && bytes > std::size_t{1} << 30)
      throw Error("the GPU has no memory");
    const auto memory = std::make_shared<Buffer<std::byte>>(bytes);
    return {memory, memory->data()};
  }
  std::size_t free_bytes() override { return host_queue_memory; }
  void clear(void* memory, std::size_t bytes) override { copy(memory, nullptr, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    EXPECT_EQ(recording_, nullptr);
    if (from != nullptr) host_queue_counts.bytes_copied += bytes;
    add(Copy{to, from, bytes});
  }
  void upload(void* to, const void* from, std::size_t bytes) override { copy(to, from, bytes); }

  void launch(const cuda::Kernel& kernel, std::size_t tasks) override {
    EXPECT_GT(tasks, 0);
    add(Launch{kernel, tasks});
  }
  void launch(const cuda::FusedLaunch& launch) override {
    EXPECT_LE(launch.first_blocks.at(launch.job_count), limits.multiprocessors);
    EXPECT_LE(launch.shared_bytes, limits.shared_bytes);
    add(launch);
  }
  void multiply(const cuda::Product& product) override { add(product); }
  std::unique_ptr<cuda::Graph> record(const std::function<void()>& work) override {
    auto graph = std::make_unique<HostGraph>();
    graph->timeline = timeline_;
    recording_ = graph.get();
    work();
    recording_ = nullptr;
    return graph;
  }

  std::unique_ptr<cuda::Event> make_event() override { return std::make_unique<HostEvent>(); }
  void mark(cuda::Event& event) override {
    auto& own = dynamic_cast<HostEvent&>(event);
    own.timeline = timeline_;
    own.end = timeline_->end();
  }
  void follow(cuda::Event& event) override {
    if (dynamic_cast<HostEvent&>(event).timeline != timeline_) event.wait();
  }
  void wait() override {
    EXPECT_EQ(recording_, nullptr);
    ++host_queue_counts.waits;
    timeline_->run_until(timeline_->end());
  }

 private:
  void add(const Command& command) {
    recording_ == nullptr ? timeline_->add(command) : recording_->commands.push_back(command);
  }

  std::shared_ptr<Timeline> timeline_ = std::make_shared<Timeline>();
  HostGraph* recording_ = nullptr;
};

}  // namespace

std::unique_ptr<cuda::Queue> open_host_queue() { return std::make_unique<HostQueue>(); }

}  // namespace polytome::test
