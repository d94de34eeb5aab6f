// Chooses a tuned protocol's design on data that are not Gaussian; see docs/tuned.md.

#include "engine/simulator/selection.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "core/interval.hpp"
#include "engine/cost.hpp"
#include "engine/selection_budget.hpp"
#include "engine/simulator/candidate.hpp"
#include "models/function_signal.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// A candidate whose repetition costs more normal draws than this is not simulated.
constexpr double kMaxCandidateCost = 4e5;
/// The cost, in normal draws, above which a round of finalists is left out.
constexpr double kMaxRoundCost = 3e9;
constexpr std::int64_t kScreeningRepetitions = 256;
/// A smaller alpha would need too many null repetitions, and ranks designs much as this one does.
constexpr double kMinSelectionLevel = 0.005;

/// Candidates within `margin` of the best power, at most `candidate_count`, are measured again.
struct FinalRound {
  double margin;
  std::size_t candidate_count;
  std::int64_t repetition_count;
};
constexpr std::array kFinalRounds{FinalRound{0.15, 8, 1024}, FinalRound{0.06, 3, 4096}};

/// Compares candidates at the rho where the best one so far has the target power.
class DesignRace {
 public:
  DesignRace(const Catalogue& catalogue, const Protocol& protocol, Values values)
      : catalogue_(&catalogue), protocol_(&protocol), values_(std::move(values)) {
    Parameters parameters(values_);
    allows_shared_randomness_ = parameters.name("randomness", "shared") == "shared";
    level_ = std::max(parameters.real("alpha"), kMinSelectionLevel);
    target_power_ = parameters.real("target_power", 0.8);
    if (target_power_ <= level_) target_power_ = (1 + level_) / 2;
  }

  /// Returns the leader so far once the processor time passes `deadline_seconds`.
  std::string run(double deadline_seconds) try {
    deadline_seconds_ = deadline_seconds;
    const std::vector<std::string> choices = protocol_->list_choices({});
    auto next = choices.begin();
    while (next != choices.end() && entries_.empty()) add_candidate(*next++);
    if (entries_.empty()) return choices.back();
    Entry& first = entries_.front();
    if (first.candidate.get_cost() > kMaxCandidateCost || !find_alternatives(first.candidate)) {
      return first.candidate.get_choice();
    }
    leader_ = &first;
    find_rho();
    challenge({next, choices.end()});
    if (leader_->power < target_power_ - 0.1) {
      // No signal is strong enough, so aim at most of the power that is within reach.
      target_power_ = std::lerp(level_, get_best().power, 0.75);
      leader_ = &get_best();
      find_rho();
    }
    refine();
    return run_final_rounds();
  } catch (const DeadlinePassed&) {
    return leader_->candidate.get_choice();
  }

 private:
  struct DeadlinePassed {};

  struct Entry {
    CandidateDesign candidate;
    double power = 0;
    /// The signal's length at which `power` was measured.
    double rho = 0;
  };

  /// Null if `choice` does not exist here, breaks the rule on randomness, or is no new design.
  Entry* add_candidate(const std::string& choice) try {
    if (!tried_choices_.insert(choice).second) return nullptr;
    CandidateDesign candidate(*catalogue_, values_, choice);
    if (candidate.uses_shared_randomness() && !allows_shared_randomness_) return nullptr;
    if (!entries_.empty() && candidate.get_cost() > kMaxCandidateCost) return nullptr;
    if (!descriptions_.insert(candidate.get_description()).second) return nullptr;
    return &entries_.emplace_back(std::move(candidate));
  } catch (const Skip&) {
    return nullptr;
  }

  /// The model's dense signal and its spike, as far as it has them.
  bool find_alternatives(const CandidateDesign& candidate) {
    rho_ = candidate.get_initial_rho();
    if (!std::isfinite(rho_)) rho_ = 1;
    const auto add = [&](const std::string& alternative) {
      if (!candidate.find_feasible_rho(alternative, rho_)) return false;
      alternatives_.push_back(alternative);
      return true;
    };
    if (!add("rademacher")) add("paninski");
    add("spike");
    return !alternatives_.empty();
  }

  double measure(Entry& entry, std::int64_t repetition_count = kScreeningRepetitions) {
    if (get_processor_seconds() > deadline_seconds_) throw DeadlinePassed();
    entry.rho = rho_;
    return entry.power =
               entry.candidate.measure_power(alternatives_, rho_, level_, repetition_count);
  }

  /// Moves `rho_` to where the leader has about the target power, or to the longest useful signal.
  void find_rho() {
    double low = 0;
    double high = kUnlimited;
    double ratio = 1.2;
    for (int step = 0; std::abs(measure(*leader_) - target_power_) > 0.03 && step < 9; ++step) {
      (leader_->power < target_power_ ? low : high) = rho_;
      if (high < 1.02 * low) break;
      if (low > 0 && high < kUnlimited) {
        rho_ = std::sqrt(low * high);
        continue;
      }
      const auto can_grow = [&](const std::string& alternative) {
        return leader_->candidate.find_feasible_rho(alternative, rho_) == rho_;
      };
      if (low > 0 && (step == 6 || std::ranges::none_of(alternatives_, can_grow))) break;
      rho_ = low > 0 ? rho_ * ratio : rho_ / ratio;
      ratio = std::min(ratio * ratio, 4.0);
    }
  }

  /// A clearly stronger choice becomes the leader, and `rho_` follows it.
  void challenge(const std::vector<std::string>& choices) {
    for (const std::string& choice : choices) {
      Entry* entry = add_candidate(choice);
      if (entry == nullptr) continue;
      const double margin = std::min(0.08, (1 - leader_->power) / 2);
      if (measure(*entry) <= leader_->power + margin) continue;
      leader_ = entry;
      if (entry->power > target_power_) find_rho();
    }
  }

  /// The entries by falling power at `rho_`; ties keep the order of the choices.
  std::vector<Entry*> rank_entries() {
    std::vector<Entry*> ranking;
    for (Entry& entry : entries_) {
      // One that was far behind at a longer signal is so still.
      const bool is_contender = entry.power > leader_->power - kFinalRounds[0].margin;
      if (entry.rho != rho_ && is_contender) measure(entry);
      if (entry.rho == rho_) ranking.push_back(&entry);
    }
    std::ranges::stable_sort(ranking, std::greater(), &Entry::power);
    return ranking;
  }

  Entry& get_best() { return *rank_entries().front(); }

  /// Tries the neighbours of the two best choices, and then those of a new leader.
  void refine() {
    std::vector<Entry*> ranking = rank_entries();
    ranking.resize(std::min<std::size_t>(ranking.size(), 2));
    const Entry* previous_leader = leader_;
    for (const Entry* entry : ranking) {
      challenge(protocol_->list_choices(entry->candidate.get_choice()));
    }
    for (int step = 0; step < 3 && leader_ != previous_leader; ++step) {
      previous_leader = leader_;
      challenge(protocol_->list_choices(leader_->candidate.get_choice()));
    }
  }

  std::string run_final_rounds() {
    std::vector<Entry*> ranking = rank_entries();
    std::int64_t last_repetition_count = kScreeningRepetitions;
    for (const auto& [margin, candidate_count, repetition_count] : kFinalRounds) {
      const double min_power = ranking.front()->power - margin;
      std::erase_if(ranking, [&](const Entry* entry) { return entry->power < min_power; });
      ranking.resize(std::min(ranking.size(), candidate_count));
      double cost = 0;
      for (const Entry* entry : ranking) cost += entry->candidate.get_cost();
      cost *=
          static_cast<double>(CandidateDesign::count_null_repetitions(level_, repetition_count) +
                              repetition_count * std::ssize(alternatives_));
      if (ranking.size() == 1 || cost > kMaxRoundCost) break;
      for (Entry* entry : ranking) measure(*entry, repetition_count);
      std::ranges::stable_sort(ranking, std::greater(), &Entry::power);
      last_repetition_count = repetition_count;
    }
    // Within a standard error the first choice stays, so that noise does not change the design.
    const Entry& first = entries_.front();
    const double standard_error = 0.4 / std::sqrt(last_repetition_count);
    const bool keeps_first = std::ranges::contains(ranking, &first) &&
                             first.power >= ranking.front()->power - standard_error;
    return (keeps_first ? first : *ranking.front()).candidate.get_choice();
  }

  const Catalogue* catalogue_;
  const Protocol* protocol_;
  Values values_;
  bool allows_shared_randomness_;
  double level_;
  double target_power_;
  std::vector<std::string> alternatives_;
  std::set<std::string> tried_choices_;
  std::set<std::string> descriptions_;
  std::list<Entry> entries_;
  Entry* leader_ = nullptr;
  double rho_ = 0;
  double deadline_seconds_ = kUnlimited;
};

/// Rounds down to a power of 2^(1/8), so that the nearby values of a search share one race.
double round_to_grid(double value) {
  return std::exp2(std::floor(8 * std::log2(value) + 1e-9) / 8);
}

/// The values that the choice may depend on.
Values make_selection_values(const Catalogue& catalogue, const Protocol& protocol,
                             const Values& given) {
  Parameters null_parameters(given);
  const Model& model = catalogue.model(null_parameters.name("model"));
  model.population(null_parameters, Hypothesis::null);
  // These include a dimension that only the signal's file gives.
  Values values = null_parameters.reads();
  constexpr std::array kCommonKeys{"protocol", "machines", "samples", "alpha", "solve_for"};
  for (const auto& entry : given) {
    const std::string& key = entry.first;
    if (std::ranges::contains(model.keys, key) || std::ranges::contains(protocol.keys, key) ||
        std::ranges::contains(kCommonKeys, key)) {
      values.insert(entry);
    }
  }
  for (const char* key : {"rho", "alternative", "signal_file", "nonzeros", "exponent", "bumps"}) {
    values.erase(key);
  }
  values["engine"] = "auto";
  values["seed"] = 0.0;
  if (std::ranges::contains(model.keys, "radius")) {
    values.try_emplace("radius", SobolevBall().radius);
  }
  // An adaptive test must not see the signal's smoothness.
  if (values.contains("smoothness_range")) {
    const Interval range = Interval::of(std::get<std::string>(values.at("smoothness_range")));
    values["smoothness"] = std::sqrt(range.low * range.high);
  }
  constexpr double kMaxExactCount = 32;
  for (auto& [key, value] : values) {
    const double* number = std::get_if<double>(&value);
    if (key == "epsilon") {
      value = round_to_grid(*number);
    } else if ((key == "machines" || key == "samples") && *number > kMaxExactCount) {
      value = std::ceil(round_to_grid(*number));
    }
  }
  return values;
}

}  // namespace

std::string select_design_choice(const Catalogue& catalogue, const Protocol& protocol,
                                 const Values& values) {
  constexpr std::size_t kMaxCachedChoices = 100'000;
  static std::mutex mutex;
  static std::map<std::string, std::string> cache;
  Values selection_values = make_selection_values(catalogue, protocol, values);
  // Two catalogues may give one name to different code.
  const std::string key = std::format("{} {}", static_cast<const void*>(&catalogue),
                                      format_canonical(selection_values));
  const std::scoped_lock lock(mutex);
  if (const auto it = cache.find(key); it != cache.end()) return it->second;
  SelectionBudget* budget = SelectionBudget::get_current();
  if (const std::string* choice = budget ? budget->find_provisional_choice(key) : nullptr) {
    return *choice;
  }
  const double start = get_processor_seconds();
  std::string choice = DesignRace(catalogue, protocol, std::move(selection_values))
                           .run(budget ? start + budget->get_remaining_seconds() : kUnlimited);
  if (budget != nullptr) {
    budget->add_selection(key, choice, get_processor_seconds() - start);
    if (budget->find_provisional_choice(key) != nullptr) return choice;
  }
  if (cache.size() == kMaxCachedChoices) cache.clear();
  return cache[key] = std::move(choice);
}

}  // namespace sotto
