#include "cli/channel.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <iostream>

#include "cli/channel_answer.hpp"
#include "cli/formatting.hpp"
#include "cli/json.hpp"
#include "core/spelling.hpp"
#include "io/probabilities.hpp"
#include "results/export.hpp"
#include "sotto/core/error.hpp"
#include "sotto/core/key.hpp"
#include "theory/channels.hpp"

namespace sotto {
namespace {

constexpr std::size_t kMaxShownOutputs = 32;
constexpr std::size_t kMaxShownSymbols = 12;

const NamedDivergence& find_divergence(const std::string& input) {
  std::vector<std::string> names;
  names.reserve(kDivergences.size());
  for (const NamedDivergence& known : kDivergences) names.emplace_back(known.option);
  if (const auto name = resolve_name(input, names)) {
    return *std::ranges::find(kDivergences, *name, &NamedDivergence::option);
  }
  throw InputError(std::format(
      "--divergence is '{}'; it must be hellinger, tv, kl, chi-square or chernoff", input));
}

double require_in_range(std::string_view option, double number, const Range& range) {
  if (range.contains(number)) return number;
  throw InputError(
      std::format("{} is {}; it must be {}", option, format_number(number), range.text()));
}

double require_integer(std::string_view option, double number, double minimum) {
  if (number >= minimum && number == std::floor(number)) return number;
  throw InputError(std::format("{} is {}; it must be a whole number, at least {}", option,
                               format_number(number), minimum));
}

ChannelConstraint make_constraint(const ChannelOptions& options) {
  ChannelConstraint constraint;
  if (options.outputs || options.bits) {
    const double outputs = options.bits ? std::exp2(require_integer("--bits", *options.bits, 1))
                                        : require_integer("--outputs", *options.outputs, 2);
    constraint.outputs = static_cast<std::size_t>(std::min<double>(outputs, kMaxChannelSymbols));
  }
  if (!options.epsilon && !options.zcdp) return constraint;
  LocalPrivacy privacy;
  privacy.budget = options.zcdp ? require_in_range("--zcdp", *options.zcdp, {.low = 0})
                                : require_in_range("--epsilon", *options.epsilon, {.low = 0});
  privacy.delta = require_in_range("--delta", options.delta.value_or(0), {0, 1, false, true});
  if (options.zcdp) privacy.kind = LocalPrivacy::Kind::zero_concentrated;
  if (options.renyi_order) {
    privacy.kind = LocalPrivacy::Kind::renyi;
    privacy.order = require_in_range("--renyi-order", *options.renyi_order, {.low = 1});
  }
  if (!privacy.is_pure() && !constraint.outputs) constraint.outputs = 2;
  constraint.privacy = privacy;
  return constraint;
}

std::string format_constraint(const ChannelConstraint& constraint) {
  std::string text = constraint.outputs.value_or(kMaxChannelSymbols) < kMaxChannelSymbols
                         ? std::format("at most {} outputs", *constraint.outputs)
                         : "any number of outputs";
  if (!constraint.privacy) return text;
  const LocalPrivacy& privacy = *constraint.privacy;
  if (privacy.kind == LocalPrivacy::Kind::zero_concentrated) {
    return std::format("{} and zero-concentrated privacy {}", text, format_number(privacy.budget));
  }
  text += std::format(" and epsilon {}", format_number(privacy.budget));
  if (privacy.kind == LocalPrivacy::Kind::renyi)
    text += std::format(" at Renyi order {}", format_number(privacy.order));
  return privacy.delta > 0 ? std::format("{}, delta {}", text, format_number(privacy.delta)) : text;
}

void print_outputs(const ChannelAnswer& answer) {
  const RunChannel& channel = answer.best.channel;
  const std::size_t shown_count = std::min(channel.outputs(), kMaxShownOutputs);
  std::vector<std::string> symbols(shown_count);
  std::vector<std::size_t> counts(shown_count);
  for (std::size_t symbol = 0; symbol < channel.run_of_symbol.size(); ++symbol) {
    const std::size_t run = channel.run_of_symbol[symbol];
    if (run >= shown_count || ++counts[run] > kMaxShownSymbols) continue;
    symbols[run] += answer.labels.empty()
                        ? std::format(" {}", symbol)
                        : std::format(" '{}'", escape_control_characters(answer.labels[symbol]));
  }
  std::cout << std::format("{:>6} {:>12} {:>12} {:>12} {:>12}  symbols{}\n", "output", "under p",
                           "under q", "keep", "each other",
                           answer.labels.empty() ? " (from 0)" : "");
  for (std::size_t run = 0; run < shown_count; ++run) {
    if (counts[run] > kMaxShownSymbols)
      symbols[run] += std::format(" ... ({} in all)", counts[run]);
    std::cout << std::format("{:>6} {:>12.6g} {:>12.6g} {:>12.6g} {:>12.6g} {}\n", run,
                             answer.outputs.p[run], answer.outputs.q[run], channel.keep[run],
                             channel.other[run], symbols[run]);
  }
  if (shown_count < channel.outputs()) {
    std::cout << std::format("... and {} more outputs; --json prints them all\n",
                             channel.outputs() - shown_count);
  }
}

void print_text(const ChannelAnswer& answer) {
  std::string optimality = "by numerical search";
  if (answer.best.upper_bound) {
    optimality =
        answer.is_exact() ? "exact" : std::format("none exceeds {:.6g}", *answer.best.upper_bound);
  }
  std::cout << std::format("The largest {} with {} ({}):\n\n", answer.objective.title,
                           format_constraint(answer.constraint), optimality);
  print_outputs(answer);
  std::cout << std::format("\n{:<28} {:>16} {:>16} {:>16}\n", "", "this channel", "no constraint",
                           answer.constraint.privacy ? "private Scheffe" : "Scheffe");
  const auto row = [&](std::string_view title, int digits, const auto& number) {
    std::cout << std::format("{:<28}", title);
    for (const Separation* column : {&answer.found, &answer.unconstrained, &answer.scheffe}) {
      const double value = number(*column);
      std::cout << (std::isnan(value) ? std::format(" {:>16}", "-")
                                      : std::format(" {:>16.{}g}", value, digits));
    }
    std::cout << '\n';
  };
  for (std::size_t i = 0; i < kDivergences.size(); ++i) {
    row(kDivergences[i].title, 6, [&](const Separation& column) { return column.divergences[i]; });
  }
  row(std::format("samples for total error {}", format_number(answer.total_error)), 10,
      [](const Separation& column) { return column.samples; });
  row("samples over no constraint's", 4,
      [&](const Separation& column) { return column.samples / answer.unconstrained.samples; });
}

}  // namespace

void channel_command(const ChannelOptions& options) {
  const NamedDivergence& objective = find_divergence(options.divergence);
  const ChannelConstraint constraint = make_constraint(options);
  const double error = require_in_range(
      "--total-error", options.total_error.value_or(kDefaultTotalError), {0.001, 0.9});
  auto [p, q, labels, descriptions] = read_distribution_arguments(options.p, options.q);
  const DistributionPair pair{std::move(p), std::move(q)};
  const BestChannel best = find_best_channel(pair, constraint, objective.divergence);
  const DistributionPair outputs = best.channel.apply(pair);
  const RunChannel scheffe = make_scheffe_channel(pair, constraint.privacy, objective.divergence);
  const ChannelAnswer answer{
      objective,        constraint,       error,         best,
      outputs,          {outputs, error}, {pair, error}, {scheffe.apply(pair), error},
      std::move(labels)};
  print_input_descriptions(descriptions);
  if (options.json) {
    print_json(answer);
  } else {
    print_text(answer);
  }
}

}  // namespace sotto
