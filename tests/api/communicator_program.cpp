// Splits MPI_COMM_WORLD in two, and runs a different study on each half.

#include <mpi.h>

#include <format>
#include <iostream>
#include <sstream>

#include "sotto/api.hpp"

namespace {

std::string format_csv(const sotto::RunResult& result) {
  std::ostringstream out;
  if (result.table) result.table->write_csv(out);
  return out.str();
}

std::string run_on_half(MPI_Comm communicator, int color) {
  const sotto::Catalogue catalogue = sotto::Catalogue::standard();
  sotto::Executor executor(MPI_Comm_c2f(communicator));
  bool has_input_error = false;
  try {
    sotto::run_study({.overrides = {"protocol=unknown"}}, catalogue, executor);
  } catch (const sotto::InputError&) {
    has_input_error = true;
  }
  const sotto::StudyDefinition study{.overrides = {"protocol=fisher", "machines=20", "dimension=8",
                                                   "rho=0.4", std::format("seed={}", color + 1)}};
  const sotto::RunResult result = sotto::run_study(study, catalogue, executor);
  const std::string expected =
      executor.get_rank() == 0 ? format_csv(sotto::run_study(study, catalogue)) : "";
  return std::format("half={} rank={}/{} input_error={} complete={} table={} equal={}\n", color,
                     executor.get_rank(), executor.get_rank_count(), has_input_error,
                     result.status == sotto::RunStatus::complete, result.table.has_value(),
                     format_csv(result) == expected);
}

}  // namespace

int main(int argc, char** argv) try {
  int thread_support = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  std::cout << run_on_half(half, rank % 2) << std::flush;
  MPI_Comm_free(&half);
  MPI_Finalize();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
