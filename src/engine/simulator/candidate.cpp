#include "engine/simulator/candidate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/cancellation.hpp"
#include "protocols/approximate_power.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto {
namespace {

/// Machines are left out until a repetition costs this many normal draws,
constexpr double kTargetCandidateCost = 1e4;
/// but each total keeps this many messages, so that it responds to the signal as a large one does.
constexpr double kMinMessagesPerTotal = 32;
/// The signal may grow until it shifts a feature by this many standard deviations, or a clipped
/// observation by this much; beyond that, messages saturate as those of the full design do not.
constexpr double kMaxFeatureShift = 0.7;
constexpr double kMaxObservationShift = 0.5;
/// The repetitions that estimate a candidate's null moments.
constexpr std::int64_t kCandidateMomentRepetitions = 512;

/// A design that reduces each sample to one observation sees the signal times the root of this.
double get_reduction_gain(const Simulator& simulator) {
  const Values& values = simulator.set().values;
  const bool is_reduced =
      values.contains("samples") && simulator.design().groups.front().samples == 1;
  return is_reduced ? std::get<double>(values.at("samples")) : 1;
}

/// The rho at which a chi-square approximation of the design's test has `target_power`.
double approximate_rho(const Simulator& simulator, double alpha, double target_power) {
  const Group& group = simulator.design().groups.front();
  const Window window = group.channels.empty() ? Window{} : group.channels.front().view.window;
  const ApproximatePower approximation(simulator.design(), simulator.dimension(), window);
  return std::sqrt(approximation.boundary(alpha, target_power) / get_reduction_gain(simulator));
}

/// The longest signal to which the messages of `group` respond about linearly, even for a spike.
double compute_max_linear_rho(const Group& group, std::int64_t dimension) {
  double max_rho = kUnlimited;
  for (const auto& [view, mechanism] : group.channels) {
    if (view.kind == View::Kind::norm) continue;
    const double max_shift =
        view.clips() ? kMaxObservationShift : kMaxFeatureShift / std::sqrt(group.samples);
    const bool is_rotated = view.kind == View::Kind::rotated;
    max_rho = std::min(
        max_rho, max_shift * (is_rotated ? std::sqrt(view.window.resolve_width(dimension)) : 1));
  }
  return max_rho;
}

bool needs_shared_randomness(const Group& group) {
  const auto is_rotated = [](const Channel& channel) {
    return channel.view.kind == View::Kind::rotated;
  };
  return std::ranges::any_of(group.channels, is_rotated) ||
         (group.symbols && group.symbols->view->shared_rows() > 0);
}

/// The statistics of `block`. Candidates share random numbers, which no study's seed gives.
std::vector<double> simulate_candidate(Simulator& simulator, RepetitionRange block) {
  simulator.set_stream_key(digest(get_role_name(simulator.set().role)));
  simulator.set_max_moment_repetitions(kCandidateMomentRepetitions);
  std::vector<double> statistics;
  constexpr std::int64_t kRepetitionsPerPoll = 128;
  for (std::int64_t first = block.first; first < block.last; first += kRepetitionsPerPoll) {
    poll_cancellation();
    simulator.simulate({first, std::min(first + kRepetitionsPerPoll, block.last)}, statistics);
  }
  return statistics;
}

SortedSample combine_components(const std::optional<MinPCombiner>& tails,
                                std::vector<double> statistics) {
  return SortedSample(tails ? tails->smallest(statistics) : std::move(statistics));
}

}  // namespace

CandidateDesign::CandidateDesign(const Catalogue& catalogue, Values values, std::string choice)
    : catalogue_(&catalogue), values_(std::move(values)), choice_(std::move(choice)) {
  values_[kDesignChoiceKey] = choice_;
  Parameters parameters(values_);
  const Simulator full(catalogue, parameters, Role::null);
  // Defaults that follow `machines`, such as a function's dimension, stay those of the cell.
  values_.insert(parameters.reads().begin(), parameters.reads().end());
  description_ = full.design().description;
  cost_ = full.set().work;
  uses_shared_randomness_ = std::ranges::any_of(full.design().groups, needs_shared_randomness);
  const double alpha = parameters.real("alpha");
  const double target_power = std::max(parameters.real("target_power", 0.8), (1 + alpha) / 2);
  initial_rho_ = approximate_rho(full, alpha, target_power);
  reduce_machines(full, alpha, target_power);
}

void CandidateDesign::reduce_machines(const Simulator& full, double alpha, double target_power) {
  double machine_count = 0;
  double message_count = 0;
  double max_rho = kUnlimited;
  for (const Group& group : full.design().groups) {
    max_rho = std::min(max_rho, compute_max_linear_rho(group, full.dimension()));
    machine_count += static_cast<double>(group.machines);
    for (const Channel& channel : group.channels) {
      message_count += static_cast<double>(group.machines * channel.view.per_machine);
    }
  }
  if (message_count == 0) return;
  const double min_message_count = kMinMessagesPerTotal * static_cast<double>(full.set().totals);
  // The signal grows as the inverse root of the fraction of machines that is left.
  const double linear_fraction = get_reduction_gain(full) * std::pow(initial_rho_ / max_rho, 2);
  const double fraction =
      std::max({linear_fraction, kTargetCandidateCost / cost_, min_message_count / message_count,
                kMinMessagesPerTotal / machine_count});
  if (fraction > 0.5) return;
  Values reduced_values = values_;
  reduced_values["machines"] = std::ceil(fraction * machine_count);
  Parameters parameters(reduced_values);
  const Simulator reduced(*catalogue_, parameters, Role::null);
  // The cost of the `totals` engine does not depend on the machines.
  if (reduced.set().work > 0.7 * cost_) return;
  cost_ = reduced.set().work;
  signal_gain_ = approximate_rho(reduced, alpha, target_power) / initial_rho_;
  values_ = std::move(reduced_values);
  // A function keeps its frequencies if its Sobolev ball grows with it.
  if (const auto radius = values_.find("radius"); radius != values_.end()) {
    radius->second = signal_gain_ * std::get<double>(radius->second);
  }
}

Values CandidateDesign::make_values(const std::string& alternative, double rho) const {
  Values values = values_;
  values["alternative"] = alternative;
  values["rho"] = signal_gain_ * rho;
  return values;
}

std::optional<double> CandidateDesign::find_feasible_rho(const std::string& alternative,
                                                         double rho) const {
  const auto is_feasible = [&](double length) {
    try {
      Parameters parameters(make_values(alternative, length));
      catalogue_->model(parameters.name("model")).population(parameters, Hypothesis::alternative);
      return true;
    } catch (const Skip&) {
      return false;
    } catch (const KeyError&) {
      return false;
    }
  };
  if (is_feasible(rho)) return rho;
  // Powers of 2 as the bracket give every caller the same limit.
  double feasible = std::exp2(std::floor(std::log2(rho)));
  for (int step = 0; !is_feasible(feasible); ++step, feasible /= 2) {
    if (step == 24) return {};
  }
  for (double exponent = 0.5; exponent > 0.03; exponent /= 2) {
    const double longer = feasible * std::exp2(exponent);
    if (longer < rho && is_feasible(longer)) feasible = longer;
  }
  return feasible;
}

const CandidateDesign::CalibratedNull& CandidateDesign::calibrate(const Values& values,
                                                                  std::int64_t repetition_count) {
  Parameters parameters(values);
  Simulator simulator(*catalogue_, parameters, Role::null);
  std::string key = simulator.set().key();
  if (null_ && null_->null_key == key && null_->repetition_count == repetition_count) return *null_;
  const int width = simulator.set().width;
  std::optional<MinPCombiner> tails;
  if (width > 1) {
    tails.emplace(simulate_candidate(simulator, {repetition_count, 2 * repetition_count}), width);
  }
  Calibration calibration(
      combine_components(tails, simulate_candidate(simulator, {0, repetition_count})), width);
  return null_.emplace(std::move(key), repetition_count, std::move(tails), std::move(calibration));
}

std::int64_t CandidateDesign::count_null_repetitions(double level, std::int64_t repetition_count) {
  const double exceedance_count = static_cast<double>(repetition_count) / 16;
  return std::max<std::int64_t>(repetition_count, std::llround(exceedance_count / level));
}

double CandidateDesign::measure_power(std::span<const std::string> alternatives, double rho,
                                      double level, std::int64_t repetition_count) {
  const std::int64_t null_count = count_null_repetitions(level, repetition_count);
  double worst_power = 1;
  for (const std::string& alternative : alternatives) {
    const std::optional<double> feasible_rho = find_feasible_rho(alternative, rho);
    if (!feasible_rho) return 0;
    const Values values = make_values(alternative, *feasible_rho);
    const CalibratedNull& null = calibrate(values, null_count);
    Parameters parameters(values);
    Simulator simulator(*catalogue_, parameters, Role::alternative);
    const SortedSample sample =
        combine_components(null.tails, simulate_candidate(simulator, {0, repetition_count}));
    worst_power = std::min(worst_power, null.calibration.rate(sample, level));
  }
  return worst_power;
}

}  // namespace sotto
