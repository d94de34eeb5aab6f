#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "parallel/workload.hpp"
#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// The messages of a run, and their cost.
struct CommunicationStats {
  /// Each task is one message from rank 0 to a team and one reply.
  std::int64_t task_count = 0;
  /// The work items' descriptions and their statistics, to and from rank 0.
  std::int64_t task_bytes = 0;
  /// Reductions of totals within teams, and the bytes that one rank contributed to them.
  std::int64_t reduction_count = 0;
  std::int64_t reduction_bytes = 0;
  /// The fraction of the teams' time, weighted by their ranks, that was spent on tasks.
  double busy_fraction = 0;
  /// Rank 0's processor time in sending tasks and receiving reports, and in delivering results.
  double message_seconds = 0;
  double delivery_seconds = 0;
};

struct RunOutcome {
  bool finished = false;
  CommunicationStats communication;
};

/// Called before MPI_Abort, and may be empty. See RunOptions::on_abort.
using AbortCallback = std::function<void(const std::string& message, bool is_stop_timeout)>;

/// The last message of a run, from rank 0 to the workers. The caller defines `code`.
struct ReleaseMessage {
  int code = 0;
  std::string error{};
};

/// The ranks of a run. Rank 0 coordinates it, and the others are workers.
class Cluster {
 public:
  /// This process alone. It makes no MPI call.
  Cluster();
  /// A duplicate of the MPI communicator with this Fortran handle. A collective operation.
  explicit Cluster(int communicator);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  [[nodiscard]] int get_rank_count() const;
  [[nodiscard]] int get_rank() const;
  /// Throws InputError if the ranks' math libraries round differently.
  void check_math_libraries() const;
  static std::string get_library_version();

  /// On rank 0: runs `workload` on all ranks. `files` are those that its sample sets name.
  /// A failure on any rank is thrown here, after every rank has stopped.
  RunOutcome run_workload(const Catalogue& catalogue, Workload& workload, RunMonitor& monitor,
                          int team_size, const std::vector<InputFile>& files,
                          const AbortCallback& on_abort);
  /// On rank 0: makes serve_tasks() return `message` on the other ranks.
  void release_workers(const ReleaseMessage& message);
  /// On the other ranks. A request on `stop` stops the whole run.
  ReleaseMessage serve_tasks(const Catalogue& catalogue, const std::stop_token& stop,
                             const AbortCallback& on_abort);

 private:
  struct World;
  std::unique_ptr<World> world_;
};

}  // namespace sotto
