// Open MPI, loaded only under mpirun. Its handles are the addresses of global objects, and have
// kept their form since release 3.0, so building needs none of its files.
#include <dlfcn.h>

#include <climits>
#include <cstdlib>
#include <exception>
#include <numeric>

#include "base/fail.hpp"
#include "polytome/group.hpp"

namespace polytome {
namespace {

class OpenMpi final : public Group {
 public:
  OpenMpi() : library_(dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL)) {
    if (library_ == nullptr)
      fail<Error>("under mpirun, Polytome needs Open MPI's library: {}", dlerror());
    world_ = find("ompi_mpi_comm_world");
    constexpr int only_this_thread_calls = 1;  // MPI_THREAD_FUNNELED
    int provided = 0;
    call("MPI_Init_thread", static_cast<int*>(nullptr), static_cast<char***>(nullptr),
         only_this_thread_calls, &provided);
    call("MPI_Comm_rank", world_, &rank_);
    call("MPI_Comm_size", world_, &size_);
  }
  OpenMpi(const OpenMpi&) = delete;
  OpenMpi& operator=(const OpenMpi&) = delete;

  // mpirun ends the others when one process exits with a failure and without finalizing.
  ~OpenMpi() override {
    if (std::uncaught_exceptions() == 0)
      reinterpret_cast<int (*)()>(dlsym(library_, "MPI_Finalize"))();
  }

  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return size_; }
  void sum(std::span<float> values) override { sum_as(values, "ompi_mpi_float"); }
  void sum(std::span<double> values) override { sum_as(values, "ompi_mpi_double"); }

  std::vector<std::string> gather(std::string_view bytes) override {
    std::vector<double> sizes(size());
    sizes[rank()] = static_cast<double>(bytes.size());
    sum(sizes);
    std::vector<std::string> all;
    for (int root = 0; root < size_; ++root) {
      std::string& part = all.emplace_back(root == rank_ ? bytes : "");
      part.resize(static_cast<std::size_t>(sizes[root]));
      call("MPI_Bcast", static_cast<void*>(part.data()), checked_count(part.size()),
           find("ompi_mpi_byte"), root, world_);
    }
    return all;
  }

 private:
  static int checked_count(std::size_t count) {
    if (count > INT_MAX) fail("a message between processes has more than {} values", INT_MAX);
    return static_cast<int>(count);
  }

  [[nodiscard]] void* find(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr) fail<Error>("libmpi.so.40 is not Open MPI's: it lacks {}", name);
    return address;
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const int status = reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...);
    if (status != 0) fail<Error>("{} failed with the code {}", name, status);
  }

  template <class T>
  void sum_as(std::span<T> values, const char* type) {
    void* const in_place = reinterpret_cast<void*>(1);  // NOLINT(performance-no-int-to-ptr)
    call("MPI_Allreduce", in_place, static_cast<void*>(values.data()), checked_count(values.size()),
         find(type), find("ompi_mpi_op_sum"), world_);
  }

  void* library_;
  void* world_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
};

bool is_several(const char* variable) {
  const char* count = std::getenv(variable);
  return count != nullptr && std::string_view(count) != "1";
}

}  // namespace

std::unique_ptr<Group> Group::launched() {
  if (is_several("OMPI_COMM_WORLD_SIZE")) return std::make_unique<OpenMpi>();
  if (is_several("MPI_LOCALNRANKS"))
    fail<UsageError>("this mpirun is not Open MPI's, so every process would train alone");
  return nullptr;
}

}  // namespace polytome
