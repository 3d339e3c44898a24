#include "base/thread_pool.hpp"

#include <sched.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/buffer.hpp"
#include "base/quotas.hpp"
#include "support.hpp"

namespace polytome::test {
namespace {

bool runs_each_task_once(ThreadPool& pool, std::size_t rounds) {
  for (std::size_t round = 0; round < rounds; ++round) {
    std::vector<int> counts(round % 23);
    pool.run(counts.size(), [&](std::size_t task, std::size_t /*worker*/) { ++counts[task]; });
    if (!std::ranges::all_of(counts, [](int count) { return count == 1; })) return false;
  }
  return true;
}

TEST(ThreadPool, SeveralPoolsRunEachTaskOnce) {
  std::vector<std::jthread> callers;
  for (std::size_t size = 1; size <= 4; ++size) {
    callers.emplace_back([size] {
      ThreadPool pool(size);
      EXPECT_TRUE(runs_each_task_once(pool, 3000));
    });
  }
}

TEST(ThreadPool, HandsAHelpersExceptionToTheCaller) {
  ThreadPool pool(2);
  std::atomic<bool> helper_ran = false;
  const auto job = [&](std::size_t /*task*/, std::size_t worker) {
    if (worker != 0) {
      helper_ran = true;
      throw DataError("from a helper");
    }
    while (!helper_ran) std::this_thread::yield();
  };
  EXPECT_EQ(error_of([&] { pool.run(2, job); }), "from a helper");
  EXPECT_TRUE(runs_each_task_once(pool, 30));
}

TEST(ThreadPool, WorksAfterFork) {
  const Blobs blobs(3000, 50, 3);
  const Options options{.hidden = {64}, .epochs = 1, .batch_size = 200, .threads = 2};
  const std::string before = train(blobs.arrays(), options).to_bytes();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(train(blobs.arrays(), options).to_bytes() == before ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, FollowsAffinity) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(ThreadPool(0).size(), 1);
  }).join();
}

TEST(ThreadPool, ReadsQuotasOfBothCgroupVersions) {
  TemporaryFolder root;
  root.write("a/cpu.max", "150000 100000\n");
  root.write("a/b/cpu.max", "max 100000\n");
  root.write("cpu,cpuacct/c/cpu.cfs_quota_us", "300000\n");
  root.write("cpu,cpuacct/c/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(root.write("two", "0::/a/b\n"), root.path()), 1);
  EXPECT_EQ(cpu_quota(root.write("one", "5:cpuset:/a\n4:cpu,cpuacct:/c\n"), root.path()), 3);
  EXPECT_EQ(cpu_quota(root.write("free", "0::/\n"), root.path()), std::nullopt);
}

TEST(Buffer, KeepsItsContentsAsItGrowsIntoMappedMemory) {
  Buffer<std::uint32_t> buffer;
  for (std::uint32_t i = 0; i < 3'000'000; ++i) *buffer.extend(1) += i;
  EXPECT_TRUE(std::ranges::equal(buffer.span(), first_rows(3'000'000)));
}

}  // namespace
}  // namespace polytome::test
