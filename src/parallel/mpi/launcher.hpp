#pragma once

namespace sotto {

/// What the launcher's environment variables and SOTTO_MPI say about this process.
struct Launch {
  /// Whether to call MPI_Init, which a launcher's task can do only once.
  bool starts_mpi = false;
  /// Whether a task that MPI did not connect to the others may run a shard as one process.
  bool allows_task_farm = true;
  /// A lower bound, since not every launcher states the number of its tasks.
  int min_task_count = 1;
  /// True in the first task that can tell that there are several.
  bool reports_errors = true;
};

/// Throws InputError if SOTTO_MPI has an unknown value.
Launch detect_launch();

}  // namespace sotto
