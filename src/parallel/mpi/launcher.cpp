#include "parallel/mpi/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>
#include <optional>
#include <string_view>

#include "sotto/core/error.hpp"

namespace sotto {
namespace {

struct LauncherVariables {
  const char* task_index;
  const char* task_count;
  /// False if `task_count` covers only this node.
  bool is_count_global;
  bool supports_mpi;
};

/// The first match applies: a launcher's tasks also inherit the variables of an enclosing step.
constexpr auto kLaunchers = std::to_array<LauncherVariables>({
    // Open MPI's mpirun.
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", true, true},
    // MPICH's mpiexec, and srun --mpi=pmi2 or cray_shasta.
    {"PMI_RANK", "PMI_SIZE", true, true},
    // Cray's mpiexec and aprun.
    {"PALS_RANKID", "PALS_LOCAL_SIZE", false, true},
    // srun --mpi=pmix, and other PMIx servers, which state no count.
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", true, true},
    // srun without an MPI plug-in. A batch script has the index too, but not the count.
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true, false},
});

std::optional<int> get_integer_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return {};
  return static_cast<int>(std::strtol(value, nullptr, 10));
}

/// Whether a shell under `srun --pty` started this process, in a process group of its own. The
/// shell's PMI variables are then no offer: they serve one MPI_Init, by all of the step's tasks.
bool is_typed_in_slurm_shell() {
  const auto shell = get_integer_variable("SLURM_TASK_PID");
  if (!shell || !get_integer_variable("SLURM_PTY_PORT") ||
      get_integer_variable("OMPI_COMM_WORLD_RANK")) {
    return false;
  }
  const pid_t group = ::getpgid(*shell);
  return group > 0 && group != ::getpgrp();
}

/// With nested launchers, a count of 1 may belong to the outer one.
bool has_several_tasks(const LauncherVariables& launcher) {
  return get_integer_variable(launcher.task_count).value_or(1) > 1;
}

Launch read_launcher_variables() {
  const auto launcher = std::ranges::find_if(kLaunchers, [](const LauncherVariables& candidate) {
    return std::getenv(candidate.task_index) != nullptr;
  });
  if (launcher == kLaunchers.end() || is_typed_in_slurm_shell()) return {};
  const int index = *get_integer_variable(launcher->task_index);
  const std::optional<int> count = get_integer_variable(launcher->task_count);
  // Under `srun --pty` only the first task has a terminal, and what is typed there runs once.
  if (!launcher->supports_mpi && (!count || get_integer_variable("SLURM_PTY_PORT"))) return {};
  const bool is_only_task = launcher->is_count_global && count == 1 &&
                            std::ranges::none_of(kLaunchers, has_several_tasks);
  return {.starts_mpi = launcher->supports_mpi && !is_only_task,
          .min_task_count = std::max(count.value_or(1), index + 1),
          .reports_errors = index == 0 || (index == 1 && count.value_or(1) == 1)};
}

}  // namespace

Launch detect_launch() {
  const char* variable = std::getenv("SOTTO_MPI");
  const std::string_view mode = variable == nullptr || *variable == '\0' ? "auto" : variable;
  if (mode == "off") return {};
  if (mode != "auto" && mode != "strict" && mode != "on") {
    throw InputError(std::format("SOTTO_MPI is '{}', but must be auto, strict, on or off", mode));
  }
  Launch launch = read_launcher_variables();
  launch.starts_mpi = launch.starts_mpi || mode == "on";
  launch.allows_task_farm = mode == "auto";
  return launch;
}

}  // namespace sotto
