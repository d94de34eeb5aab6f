#pragma once

#include <memory>
#include <optional>
#include <span>

namespace sotto {

/// Initialises and finalises MPI for a program that a launcher may have started.
class MpiSession {
 public:
  /// This process alone, under any launcher. It makes no MPI call.
  MpiSession();
  /// The tasks of this process's launcher that pass the same `arguments`. It initialises MPI only
  /// if there may be several tasks. Throws InputError if SOTTO_MPI has an unknown value.
  explicit MpiSession(std::span<const char* const> arguments);
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  [[nodiscard]] int get_rank() const;
  /// The Fortran handle of the tasks' communicator; absent if MPI was not initialised.
  [[nodiscard]] std::optional<int> get_communicator() const;
  /// False if the launcher started several tasks that MPI did not connect, unless `is_shard` and
  /// they may form a task farm. In one of those tasks it throws InputError instead.
  [[nodiscard]] bool check_launcher(bool is_shard) const;
  /// Returns the `value` of rank 0. Ranks that wait for it sleep.
  int broadcast_value(int value);
  /// Terminates every rank of MPI_COMM_WORLD.
  [[noreturn]] static void abort_job(int exit_code);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sotto
