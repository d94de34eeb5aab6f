// Likelihood-ratio tests between two known distributions; see docs/channels.md.

#include "protocols/catalogue/two_distributions.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <tuple>

#include "models/two_distributions.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/symbols.hpp"
#include "theory/channels.hpp"

namespace sotto {
namespace {

/// The log-likelihood ratio of a message that one distribution excludes. It exceeds any sum of
/// finite ratios.
constexpr double kDecisiveLogRatio = 1e30;

/// Maps a symbol to the index of its run in the likelihood-ratio order.
class RunView final : public SymbolView {
 public:
  explicit RunView(const RunChannel& channel)
      : SymbolView(channel.run_of_symbol.size(), 1, channel.outputs()),
        runs_(channel.run_of_symbol) {}

  [[nodiscard]] std::uint32_t read(std::size_t /*phase*/, std::uint32_t symbol,
                                   const Shared& /*shared*/, std::size_t /*lane*/) const override {
    return static_cast<std::uint32_t>(runs_[symbol]);
  }
  void probabilities(std::span<const DoubleRow> symbol_probabilities, const Shared& /*shared*/,
                     std::span<DoubleRow> value_probabilities) const override {
    std::ranges::fill(value_probabilities, DoubleRow{});
    for (std::size_t x = 0; x < runs_.size(); ++x)
      value_probabilities[runs_[x]] += symbol_probabilities[x];
  }
  [[nodiscard]] Description describe() const override {
    const std::vector<double> values(runs_.begin(), runs_.end());
    return describe_as("lookup").add({{"values", Description::make_vector(values)}});
  }

 private:
  std::vector<std::size_t> runs_;
};

Statistic make_log_likelihood_ratio(const DistributionPair& messages) {
  const auto weights = std::make_shared<std::vector<double>>(messages.p.size());
  for (std::size_t y = 0; y < weights->size(); ++y) {
    if (messages.p[y] == messages.q[y]) continue;
    (*weights)[y] =
        std::clamp(std::log(messages.p[y] / messages.q[y]), -kDecisiveLogRatio, kDecisiveLogRatio);
  }
  const auto compute = [weights](std::span<const DoubleRow> counts) {
    DoubleRow sum{};
    for (std::size_t y = 0; const double weight : *weights) {
      sum += lanewise([=](double count) { return count * weight; }, counts[y++]);
    }
    return sum;
  };
  return {compute, [weights] {
            return Description::make_typed("weighted_sum",
                                           {{"weights", Description::make_vector(*weights)}});
          }};
}

/// Machines report their symbol's run, through randomised response if the budget has an epsilon.
Design make_run_design(const SymbolSetting& setting, const DistributionPair& pair,
                       std::vector<std::size_t> run_of_symbol, Budget budget) {
  const std::size_t run_count = std::max<std::size_t>(2, 1 + std::ranges::max(run_of_symbol));
  const SymbolMechanismPointer response = randomised_response(run_count, budget.epsilon);
  const RunChannel channel{std::move(run_of_symbol),
                           std::vector(run_count, response->form().own_support),
                           std::vector(run_count, response->form().other_support)};
  Design design = setting.symbol_design({std::make_shared<RunView>(channel), response},
                                        SymbolSetting::Aim::tests, budget);
  if (setting.estimates) return design;
  const DistributionPair messages = channel.apply(pair);
  design.parts = {make_log_likelihood_ratio(messages)};
  design.share = nullptr;
  design.description = std::format("{} outputs, at a squared Hellinger distance of {:.6g}",
                                   run_count, compute_divergence(messages, Divergence::hellinger));
  return design;
}

bool is_two_distributions_model(const SymbolSetting& setting) {
  return setting.parameters.name("model") == kTwoDistributions;
}

[[noreturn]] Design skip_other_models(const Setting& /*setting*/) {
  throw Skip(std::format("needs model = \"{}\"", kTwoDistributions));
}

double read_optional_limit(const SymbolSetting& setting, std::string_view key) {
  return setting.parameters.has(key) ? setting.parameters.real(key) : kUnlimited;
}

std::shared_ptr<const DistributionPair> read_distribution_pair(const SymbolSetting& setting) {
  if (!is_two_distributions_model(setting)) skip_other_models(setting);
  auto pair = read_distribution_pair(setting.parameters);
  if (read_optional_limit(setting, "rho") > 0) return pair;
  // At rho = 0 all channels tie. Use the files' unscaled pair, whose messages an audit can
  // distinguish.
  Values values = setting.parameters.given();
  values.erase("rho");
  Parameters file_parameters(std::move(values));
  return read_distribution_pair(file_parameters);
}

Design plan_pooled_likelihood_ratio(const SymbolSetting& setting) {
  std::vector<std::size_t> symbols(setting.symbols());
  std::ranges::iota(symbols, 0);
  return make_run_design(setting, *read_distribution_pair(setting), std::move(symbols), {});
}

Design plan_scheffe(const SymbolSetting& setting) {
  const auto pair = read_distribution_pair(setting);
  return make_run_design(setting, *pair, make_scheffe_channel(*pair).run_of_symbol,
                         {1, read_optional_limit(setting, "epsilon")});
}

std::vector<std::size_t> find_best_runs(const DistributionPair& pair, const Budget& budget) {
  ChannelConstraint constraint;
  if (std::exp2(budget.bits) < static_cast<double>(pair.p.size())) {
    constraint.outputs = static_cast<std::size_t>(std::exp2(budget.bits));
  }
  if (budget.epsilon != kUnlimited) constraint.privacy = LocalPrivacy{.budget = budget.epsilon};
  try {
    return find_best_channel(pair, constraint).channel.run_of_symbol;
  } catch (const InputError& error) {
    throw Skip(error.what());
  }
}

Design plan_best_channel(const SymbolSetting& setting) {
  const auto pair = read_distribution_pair(setting);
  const Budget budget{read_optional_limit(setting, "bits"),
                      read_optional_limit(setting, "epsilon")};
  if (budget.bits == kUnlimited && budget.epsilon == kUnlimited) {
    throw KeyError("bits", "bits or epsilon, or both, must be given");
  }
  // A cell is planned many times over, and the search may take seconds.
  const std::tuple key(pair, budget.bits, budget.epsilon);
  thread_local std::remove_const_t<decltype(key)> last_key;
  thread_local std::vector<std::size_t> last_runs;
  if (key != last_key) {
    last_runs = find_best_runs(*pair, budget);
    last_key = key;
  }
  return make_run_design(setting, *pair, last_runs, budget);
}

}  // namespace

void add_two_distributions(Catalogue& catalogue) {
  catalogue.models.push_back(two_distributions());
  catalogue.keys.push_back(
      {.name = "p_file",
       .kind = Key::Kind::file,
       .description = "the alternative of two known distributions, as probabilities or counts"});
  catalogue.keys.push_back(
      {.name = "q_file",
       .kind = Key::Kind::file,
       .description = "the null of two known distributions, as probabilities or counts"});
  auto& pooled =
      std::ranges::find(catalogue.protocols, "pooled", &Protocol::name)->plan_for_symbols;
  pooled = [default_plan = pooled](const SymbolSetting& setting) {
    return is_two_distributions_model(setting) && !setting.estimates
               ? plan_pooled_likelihood_ratio(setting)
               : default_plan(setting);
  };
  catalogue.protocols.push_back({"scheffe",
                                 "whether p(x) >= q(x), randomised if there is an epsilon",
                                 {"epsilon"},
                                 skip_other_models,
                                 plan_scheffe});
  catalogue.protocols.push_back(
      {"best-channel",
       "the channel within bits, epsilon or both that leaves p and q furthest apart",
       {"bits", "epsilon"},
       skip_other_models,
       plan_best_channel});
}

}  // namespace sotto
