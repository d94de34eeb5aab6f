#include "parallel/cluster.hpp"

#include <array>
#include <boost/mpi/collectives/broadcast.hpp>
#include <boost/mpi/environment.hpp>
#include <boost/serialization/string.hpp>
#include <stdexcept>

#include "parallel/mpi/math_library.hpp"
#include "parallel/mpi/ranks.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

struct SerializedFile {
  std::string name;
  std::string contents;
  /// That of a resumed run's private table may stem from another format of the file.
  std::uint64_t digest = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & name & contents & digest;
  }
};

/// From rank 0 to the workers: join a run, or return.
struct WorkerCommand {
  /// 0 to return `release`.
  int team_size = 0;
  /// How many files follow. Each has a message of its own, whose size must fit an int.
  std::size_t file_count = 0;
  ReleaseMessage release{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & team_size & file_count & release.code & release.error;
  }
};

mpi::communicator duplicate_communicator(int handle) {
  if (!mpi::environment::initialized() || mpi::environment::finalized()) {
    throw std::invalid_argument("an MPI executor needs MPI to be initialised and not finalised");
  }
  MPI_Comm communicator = MPI_Comm_f2c(handle);
  int is_intercommunicator = 0;
  if (communicator == MPI_COMM_NULL ||
      MPI_Comm_test_inter(communicator, &is_intercommunicator) != MPI_SUCCESS ||
      is_intercommunicator != 0) {
    throw std::invalid_argument("an MPI executor needs an intracommunicator");
  }
  return {communicator, mpi::comm_duplicate};
}

}  // namespace

struct Cluster::World {
  explicit World(int handle) : communicator(duplicate_communicator(handle)) {}

  mpi::communicator communicator;
  std::optional<std::string> math_library_error = compare_math_libraries(communicator);

  void broadcast_command(WorkerCommand& command) const {
    wait_at_barrier(communicator, [] {});
    mpi::broadcast(communicator, command, 0);
  }

  [[nodiscard]] RankContext make_context(const Catalogue& catalogue, int team_size,
                                         const AbortCallback& on_abort) const {
    const Teams teams(communicator.size(), team_size);
    const int team = teams.team_of(communicator.rank());
    const mpi::communicator team_communicator = communicator.split(team + 1);
    return {catalogue, on_abort, teams, communicator,
            team < 0 ? std::nullopt : std::optional(team_communicator)};
  }
};

Cluster::Cluster() = default;

Cluster::Cluster(int communicator) : world_(std::make_unique<World>(communicator)) {}

Cluster::~Cluster() = default;

int Cluster::get_rank_count() const {
  return world_ ? world_->communicator.size() : 1;
}

int Cluster::get_rank() const {
  return world_ ? world_->communicator.rank() : 0;
}

void Cluster::check_math_libraries() const {
  if (world_ && world_->math_library_error) throw InputError(*world_->math_library_error);
}

std::string Cluster::get_library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> buffer{};
  int length = 0;
  MPI_Get_library_version(buffer.data(), &length);
  const std::string version = buffer.data();
  return version.substr(0, version.find_first_of(",\n"));
}

RunOutcome Cluster::run_workload(const Catalogue& catalogue, Workload& workload,
                                 RunMonitor& monitor, int team_size,
                                 const std::vector<InputFile>& files,
                                 const AbortCallback& on_abort) {
  if (get_rank_count() == 1) {
    return run_coordinator({catalogue, on_abort, Teams(1, 1), {}, {}}, workload, monitor);
  }
  WorkerCommand command{.team_size = team_size, .file_count = files.size()};
  world_->broadcast_command(command);
  for (const InputFile& file : files) {
    SerializedFile serialized{file.name, *file.contents, file.digest};
    mpi::broadcast(world_->communicator, serialized, 0);
  }
  return run_coordinator(world_->make_context(catalogue, team_size, on_abort), workload, monitor);
}

void Cluster::release_workers(const ReleaseMessage& message) {
  if (get_rank_count() == 1) return;
  WorkerCommand command{.release = message};
  world_->broadcast_command(command);
}

ReleaseMessage Cluster::serve_tasks(const Catalogue& catalogue, const std::stop_token& stop,
                                    const AbortCallback& on_abort) try {
  for (;;) {
    WorkerCommand command;
    world_->broadcast_command(command);
    if (command.team_size == 0) return command.release;
    std::vector<InputFile> files;
    files.reserve(command.file_count);
    while (files.size() < command.file_count) {
      SerializedFile file;
      mpi::broadcast(world_->communicator, file, 0);
      files.emplace_back(std::move(file.name), std::move(file.contents)).digest = file.digest;
    }
    run_worker(world_->make_context(catalogue, command.team_size, on_abort), files, stop);
  }
} catch (const std::exception& error) {
  abort_all_ranks(world_->communicator, on_abort, error);
}

}  // namespace sotto
