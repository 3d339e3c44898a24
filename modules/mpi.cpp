// This module implements Group on MPI. It is built once per MPI library, as their ABIs differ.
// MPI's default error handler ends every process, so no call here returns an error.
#include <mpi.h>

#include <algorithm>

#include "polytome/group.hpp"

namespace {

class MpiGroup final : public polytome::Group {
 public:
  explicit MpiGroup(int (*uncaught_exceptions)()) : uncaught_exceptions_(uncaught_exceptions) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiGroup(const MpiGroup&) = delete;
  MpiGroup& operator=(const MpiGroup&) = delete;
  // The launcher ends the others when one process exits with a failure and without finalizing.
  ~MpiGroup() override {
    if (uncaught_exceptions_() == 0) MPI_Finalize();
  }

  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return size_; }
  void sum(std::span<float> values) override { sum_as(values, MPI_FLOAT); }
  void sum(std::span<double> values) override { sum_as(values, MPI_DOUBLE); }

  std::vector<std::string> gather(std::string_view bytes) override {
    std::vector<double> sizes(size());
    sizes[rank()] = static_cast<double>(bytes.size());
    sum(sizes);
    std::vector<std::string> all;
    for (int root = 0; root < size_; ++root) {
      std::string& part = all.emplace_back(root == rank_ ? bytes : "");
      part.resize(static_cast<std::size_t>(sizes[root]));
      in_messages(std::span(part), [&](char* first, int count) {
        MPI_Bcast(first, count, MPI_BYTE, root, MPI_COMM_WORLD);
      });
    }
    return all;
  }

 private:
  /// MPI counts in `int`, so long arrays go in pieces.
  template <class T, class Send>
  static void in_messages(std::span<T> values, const Send& send) {
    constexpr std::size_t most = std::size_t{1} << 28;
    for (std::size_t at = 0; at < values.size(); at += most)
      send(&values[at], static_cast<int>(std::min(most, values.size() - at)));
  }

  template <class T>
  static void sum_as(std::span<T> values, MPI_Datatype type) {
    in_messages(values, [&](T* first, int count) {
      MPI_Allreduce(MPI_IN_PLACE, first, count, type, MPI_SUM, MPI_COMM_WORLD);  // NOLINT
    });
  }

  // The program supplies this function, because its C++ runtime may not be this module's.
  int (*uncaught_exceptions_)();
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] polytome::Group* polytome_join_group(
    int (*uncaught_exceptions)()) {
  return new MpiGroup(uncaught_exceptions);
}
