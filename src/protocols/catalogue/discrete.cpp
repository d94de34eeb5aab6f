// Protocols for one symbol on each machine. docs/discrete.md gives their sources.

#include "protocols/catalogue/discrete.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <numbers>

#include "sotto/core/error.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto {
namespace {

using Aim = SymbolSetting::Aim;

/// Partitions are stored for 16 repetitions; more entries than this would take over 512 MB.
constexpr std::size_t kMaxPartitionEntries = std::size_t{1} << 23U;

/// Returns 2^`bits`, capped at 2^32, which exceeds any symbol count.
std::size_t get_alphabet_size(double bits) {
  return std::size_t{1} << static_cast<unsigned>(std::min(bits, 32.0));
}

/// Sends the value of `view`, through randomised response if `epsilon` is finite.
SymbolChannel make_response_channel(const SymbolViewPointer& view, double epsilon = kUnlimited) {
  return {view, randomised_response(view->readings(), epsilon)};
}

// Random partitions see a signal as a normal vector with one coordinate for each degree of freedom.
// With few it may all but vanish, and with many the noise grows. At level 0.05 and power 0.8 the
// machines needed are within 3% of the fewest from 4 to 8 degrees, and more are safer.
SymbolViewPointer make_shared_partitions(const SymbolSetting& setting, std::size_t part_count) {
  constexpr double kDegrees = 8;
  const std::size_t d = setting.symbols();
  if (part_count >= d) {
    setting.parameters.get_untracked("partitions");
    return make_identity_view(d);
  }
  const std::int64_t default_count = std::llround(kDegrees / static_cast<double>(part_count - 1));
  const auto partition_count = static_cast<std::size_t>(setting.parameters.count(
      "partitions", std::clamp<std::int64_t>(default_count, 1, setting.machines())));
  if (partition_count * d > kMaxPartitionEntries) {
    throw Skip(std::format("can hold at most {} partitions", kMaxPartitionEntries / d));
  }
  return make_random_partitions(d, partition_count, part_count);
}

Design plan_symbol_blocks(const SymbolSetting& setting) {
  const double bits = setting.parameters.real("bits");
  const std::size_t size = std::min(get_alphabet_size(bits) - 1, setting.symbols());
  return setting.symbol_design(make_response_channel(watched_blocks(setting.symbols(), size)),
                               Aim::both, {bits});
}

Design plan_simulate_and_infer(const SymbolSetting& setting) {
  const double bits = setting.parameters.real("bits");
  const std::size_t d = setting.symbols();
  const std::size_t size = get_alphabet_size(bits) - 1;
  if (size + 1 >= d)
    return setting.symbol_design(make_response_channel(make_identity_view(d)), Aim::both, {bits});
  SymbolChannel channel = make_response_channel(watched_blocks(d, size));
  channel.decoder = make_block_decoder(d, size);
  return setting.symbol_design(channel, Aim::both, {bits});
}

Design plan_domain_compression(const SymbolSetting& setting) {
  const double bits = setting.parameters.real("bits");
  return setting.symbol_design(
      make_response_channel(make_shared_partitions(setting, get_alphabet_size(bits))), Aim::tests,
      {bits});
}

Design plan_raptor(const SymbolSetting& setting) {
  const double epsilon = setting.parameters.real("epsilon");
  // The default is not read, so that it stays out of the seeds.
  const std::int64_t part_count =
      setting.parameters.has("parts") ? setting.parameters.count("parts") : 2;
  return setting.symbol_design(
      make_response_channel(make_shared_partitions(setting, part_count), epsilon), Aim::tests,
      {.epsilon = epsilon});
}

// More messages than about e^epsilon would add more noise than information.
Design plan_recursive_hadamard(const SymbolSetting& setting) {
  const Budget budget{setting.parameters.real("bits"), setting.parameters.real("epsilon")};
  const std::size_t d = setting.symbols();
  const std::size_t message_count =
      get_alphabet_size(std::min(budget.bits, std::ceil(budget.epsilon * std::numbers::log2e)));
  const SymbolViewPointer view = message_count >= d
                                     ? make_identity_view(d)
                                     : make_signed_blocks(d, 2 * std::bit_ceil(d) / message_count);
  return setting.symbol_design(make_response_channel(view, budget.epsilon), Aim::learns, budget);
}

/// Returns a plan that applies `mechanism` to the symbol itself.
auto make_private_plan(SymbolMechanismPointer (*mechanism)(std::size_t symbol_count,
                                                           double epsilon),
                       Aim aim = Aim::both) {
  return [=](const SymbolSetting& setting) {
    const double epsilon = setting.parameters.real("epsilon");
    const std::size_t d = setting.symbols();
    return setting.symbol_design({make_identity_view(d), mechanism(d, epsilon)}, aim,
                                 {.epsilon = epsilon});
  };
}

SymbolMechanismPointer make_rappor(std::size_t symbol_count, double epsilon) {
  return unary_encoding(symbol_count, epsilon / 2, -epsilon / 2);
}

SymbolMechanismPointer make_optimised_unary(std::size_t symbol_count, double epsilon) {
  return unary_encoding(symbol_count, 0, -epsilon);
}

SymbolMechanismPointer make_optimal_subset_selection(std::size_t symbol_count, double epsilon) {
  const double size = std::round(static_cast<double>(symbol_count) / (std::exp(epsilon) + 1));
  return subset_selection(symbol_count, static_cast<std::size_t>(std::max(1.0, size)), epsilon);
}

}  // namespace

Design plan_pooled_symbols(const SymbolSetting& setting) {
  return setting.symbol_design(make_response_channel(make_identity_view(setting.symbols())),
                               Aim::both);
}

std::vector<Protocol> make_discrete_protocols() {
  return {{"symbol-blocks",
           "the symbol's place in a watched block, or that it is absent",
           {"bits"},
           {},
           plan_symbol_blocks},
          {"simulate-and-infer",
           "squads of machines that watch blocks yield whole symbols",
           {"bits"},
           {},
           plan_simulate_and_infer},
          {"domain-compression",
           "the symbol's part in a shared random partition; tests only",
           {"bits", "partitions"},
           {},
           plan_domain_compression},
          {"randomised-response",
           "the symbol, or by chance another",
           {"epsilon"},
           {},
           make_private_plan(randomised_response)},
          {"rappor",
           "the symbol as a one-hot vector, with each bit flipped by chance",
           {"epsilon"},
           {},
           make_private_plan(make_rappor)},
          {"optimised-unary",
           "a one-hot vector, with the flips that give the least variance",
           {"epsilon"},
           {},
           make_private_plan(make_optimised_unary)},
          {"hadamard-response",
           "a column of a Hadamard matrix, biased by the symbol's row",
           {"epsilon"},
           {},
           make_private_plan(hadamard_response)},
          {"subset-selection",
           "a random set of symbols, biased to hold its own; learns only",
           {"epsilon"},
           {},
           make_private_plan(make_optimal_subset_selection, Aim::learns)},
          {"recursive-hadamard",
           "the symbol's block and a Hadamard sign, randomised; learns only",
           {"bits", "epsilon"},
           {},
           plan_recursive_hadamard},
          {"raptor",
           "whether the symbol is in a shared random half, randomised; tests only",
           {"epsilon", "partitions", "parts"},
           {},
           plan_raptor}};
}

}  // namespace sotto
