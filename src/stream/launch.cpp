// Finds out whether a launcher started this process as one of several.
#include <array>
#include <cstdlib>
#include <exception>

#include "base/fail.hpp"
#include "base/modules.hpp"
#include "base/text.hpp"
#include "polytome/group.hpp"

namespace polytome {
namespace {

struct Launcher {
  const char* size_variable;
  std::array<const char*, 2> modules;  // The first that loads is used.
};

// Slurm sets SLURM_NTASKS in a batch script too, but sets the step's count only under srun.
constexpr std::array launchers{Launcher{"OMPI_COMM_WORLD_SIZE", {"openmpi", "openmpi"}},
                               Launcher{"PMI_SIZE", {"mpich", "openmpi"}},
                               Launcher{"SLURM_STEP_NUM_TASKS", {"openmpi", "mpich"}}};

std::unique_ptr<Group> join(const Launcher& launcher, std::size_t size) {
  std::string problem = "this Polytome has no MPI module beside it";
  for (const char* module : launcher.modules) {
    void* const function = module_function(module, "polytome_join_group", problem);
    if (function == nullptr) continue;
    const auto join_group = reinterpret_cast<Group* (*)(int (*)())>(function);
    std::unique_ptr<Group> group(join_group([] { return std::uncaught_exceptions(); }));
    if (group->size() == size) return group;
    fail<UsageError>(
        "{} processes were started, but MPI joins {} of them, so each would train alone; use "
        "mpirun, or srun with --mpi=pmix or --mpi=pmi2",
        size, group->size());
  }
  fail<UsageError>("{} processes were started, which needs the library {}, but {}", size,
                   launcher.modules[0], problem);
}

}  // namespace

std::unique_ptr<Group> Group::launched() {
  for (const Launcher& launcher : launchers) {
    const char* const text = std::getenv(launcher.size_variable);
    if (text == nullptr) continue;
    const double size = parse_number(text).value_or(1);
    return size > 1 ? join(launcher, static_cast<std::size_t>(size)) : nullptr;
  }
  return nullptr;
}

}  // namespace polytome
