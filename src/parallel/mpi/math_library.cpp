#include "parallel/mpi/math_library.hpp"

#include <algorithm>
#include <boost/mpi/collectives/all_gather.hpp>
#include <boost/mpi/collectives/broadcast.hpp>
#include <boost/mpi/environment.hpp>
#include <cmath>
#include <format>
#include <vector>

namespace sotto {
namespace {

/// glibc's variants with and without FMA differ at about one argument in a thousand.
std::uint64_t compute_math_digest() {
  constexpr int kArgumentCount = 8192;
  std::vector<double> results;
  for (int i = 1; i <= kArgumentCount; ++i) {
    const double x = i / 1021.0;
    results.insert(results.end(), {std::exp(-x), std::log(x), std::pow(x, 0.3), std::sin(x),
                                   std::cos(x), std::expm1(x), std::log1p(x), std::erfc(x),
                                   std::lgamma(x), std::tanh(x), std::exp2(x), std::log2(x)});
  }
  return digest({reinterpret_cast<const char*>(results.data()), results.size() * sizeof(double)});
}

}  // namespace

std::optional<std::string> compare_math_libraries(const mpi::communicator& ranks) {
  std::vector<std::uint64_t> digests;
  mpi::all_gather(ranks, compute_math_digest(), digests);
  const auto other = std::ranges::find_if(digests, [&](auto value) { return value != digests[0]; });
  if (other == digests.end()) return {};
  const auto other_rank = static_cast<int>(other - digests.begin());
  std::string other_host = mpi::environment::processor_name();
  mpi::broadcast(ranks, other_host, other_rank);
  return std::format(
      "the C math library of rank {} on {} rounds differently from that of rank 0, so the ranks "
      "could plan different designs; use nodes of one kind, or, if only some of the processors "
      "have FMA, set GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-FMA4,-AVX2 for all ranks",
      other_rank, other_host);
}

}  // namespace sotto
