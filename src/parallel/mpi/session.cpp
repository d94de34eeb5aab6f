#include <algorithm>
#include <boost/mpi/collectives/all_gather.hpp>
#include <boost/mpi/collectives/broadcast.hpp>
#include <boost/mpi/environment.hpp>
#include <cstdlib>
#include <format>

#include "parallel/cluster.hpp"
#include "parallel/mpi/launcher.hpp"
#include "parallel/mpi/messages.hpp"
#include "parallel/mpi_session.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// The ranks of MPI_COMM_WORLD that have the same `arguments` as this one.
mpi::communicator split_by_arguments(std::span<const char* const> arguments) {
  std::uint64_t local_digest = 0;
  for (const char* argument : arguments) local_digest = digest(argument, local_digest);
  const mpi::communicator world;
  std::vector<std::uint64_t> digests;
  mpi::all_gather(world, local_digest, digests);
  return world.split(static_cast<int>(std::ranges::find(digests, local_digest) - digests.begin()));
}

}  // namespace

struct MpiSession::State {
  Launch launch;
  std::optional<mpi::environment> environment;
  std::optional<mpi::communicator> communicator;
};

MpiSession::MpiSession() : state_(std::make_unique<State>()) {}

MpiSession::MpiSession(std::span<const char* const> arguments) : MpiSession() {
  state_->launch = detect_launch();
  if (!state_->launch.starts_mpi) return;
  // The result store has a thread of its own, which makes no MPI calls.
  state_->environment.emplace(mpi::threading::funneled);
  state_->communicator = split_by_arguments(arguments);
}

MpiSession::~MpiSession() = default;

int MpiSession::get_rank() const {
  return state_->communicator ? state_->communicator->rank() : 0;
}

std::optional<int> MpiSession::get_communicator() const {
  if (!state_->communicator) return {};
  return MPI_Comm_c2f(static_cast<MPI_Comm>(*state_->communicator));
}

bool MpiSession::check_launcher(bool is_shard) const {
  const Launch& launch = state_->launch;
  const int connected_count = launch.starts_mpi ? mpi::communicator().size() : 1;
  if (connected_count >= launch.min_task_count) return true;
  if (is_shard && launch.allows_task_farm) return true;
  if (!launch.reports_errors) return false;
  throw InputError(std::format(
      "at least {} separate copies were started, which cannot reach each other; use `srun "
      "--mpi=pmix` or the mpirun of {}, or set SOTTO_MPI=off if each task has its own result file",
      launch.min_task_count, Cluster::get_library_version()));
}

int MpiSession::broadcast_value(int value) {
  if (!state_->communicator) return value;
  wait_at_barrier(*state_->communicator, [] {});
  mpi::broadcast(*state_->communicator, value, 0);
  return value;
}

void MpiSession::abort_job(int exit_code) {
  mpi::environment::abort(exit_code);
  // MPI_Abort only promises its best attempt.
  std::_Exit(exit_code);
}

}  // namespace sotto
