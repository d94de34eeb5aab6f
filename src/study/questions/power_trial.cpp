#include "study/questions/power_trial.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <format>

#include "engine/simulator.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/encoder.hpp"
#include "study/questions/questions.hpp"

namespace sotto {
namespace {

/// A simulated threshold has at least this many null values above it.
constexpr double kMinExceedanceCount = 5;

/// The stored values of `item`. If `rounds_values`, they are rounded to 29 significant bits, which
/// is far coarser than the errors of a math library.
std::vector<double> read_values(const SampleStore& samples, const WorkItem& item,
                                bool rounds_values) {
  std::vector<double> values = samples.read(item.set->key(), item.block);
  if (!rounds_values) return values;
  constexpr std::uint64_t kUnit = std::uint64_t{1} << 24U;
  for (double& value : values)
    value = std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + kUnit / 2) & ~(kUnit - 1));
  return values;
}

}  // namespace

SortedSample StatisticReader::read(const WorkItem& item) const {
  if (!combiner_ && !rounds_values_) return store_->sorted(item.set->key(), item.block);
  std::vector<double> values = read_values(*store_, item, rounds_values_);
  return SortedSample(combiner_ ? combiner_->smallest(values) : std::move(values));
}

PowerTrial::PowerTrial(const Catalogue& catalogue, const Values& values) {
  Parameters alternative_parameters(values);
  const Simulator alternative(catalogue, alternative_parameters, Role::alternative);
  Parameters null_parameters(values);
  const Simulator null(catalogue, null_parameters, Role::null);
  null_ = std::make_shared<const SampleSet>(null.set());
  alternative_ = std::make_shared<const SampleSet>(alternative.set());
  alpha_ = alternative_parameters.real("alpha");
  identity_ = alternative_->values;
  identity_["alpha"] = alpha_;
  untracked_reads_ = alternative_parameters.get_untracked_reads();
  known_rule_ = null.get_known_rule();
  has_fixed_threshold_ = null.design().fixed_threshold != nullptr;
  spent_ = null.design().spent();
  description_ = null.design().description;
  theory_problem_ = TheoryProblem(null.design(), identity_);
  is_surrogate_ = std::ranges::any_of(null.design().groups, [](const Group& group) {
    return group.encoder && group.encoder->is_surrogate;
  });
  if (!known_rule_ && get_min_exceedance_count() / alpha_ > kMaxRepetitions) {
    throw Skip(std::format("its threshold is simulated, which needs an alpha of at least {:g}",
                           get_min_exceedance_count() / kMaxRepetitions));
  }
}

// Each component statistic gets only a fraction of the level.
double PowerTrial::get_min_exceedance_count() const {
  return kMinExceedanceCount * null_->width;
}

Values PowerTrial::get_shown_values() const {
  Values result = identity_;
  result.insert(untracked_reads_.begin(), untracked_reads_.end());
  return result;
}

PowerTrial PowerTrial::copy_with_rho(double rho) const {
  auto alternative = std::make_shared<SampleSet>(*alternative_);
  alternative->values["rho"] = rho;
  PowerTrial copy = *this;
  copy.alternative_ = std::move(alternative);
  copy.identity_["rho"] = rho;
  return copy;
}

std::vector<Role> PowerTrial::list_calibration_roles() const {
  if (known_rule_) return {};
  if (null_->width == 1) return {Role::calibration};
  return {Role::tails, Role::calibration};
}

WorkItem PowerTrial::piece(Role role, std::int64_t repetition_count) const {
  if (role == Role::alternative) return {alternative_, {0, repetition_count}};
  if (role == Role::null) return {null_, {0, repetition_count}};
  auto set = std::make_shared<SampleSet>(*null_);
  set->role = role;
  const std::int64_t min_count = std::llround(get_min_exceedance_count() / alpha_);
  return {set, {0, std::max(repetition_count, min_count)}};
}

std::vector<WorkItem> PowerTrial::list_calibration_items(std::int64_t repetition_count) const {
  std::vector<WorkItem> items;
  for (const Role role : list_calibration_roles()) items.push_back(piece(role, repetition_count));
  return items;
}

std::vector<WorkItem> PowerTrial::list_work_items(std::int64_t repetition_count,
                                                  Role measured) const {
  std::vector<WorkItem> items = list_calibration_items(repetition_count);
  items.push_back(piece(measured, repetition_count));
  return items;
}

CalibratedTest PowerTrial::calibrate(const SampleStore& samples,
                                     std::int64_t repetition_count) const {
  const auto has_mixed_rounding = [&](Role role) {
    const SetRecord* record = samples.find(piece(role, repetition_count).set->key());
    return record != nullptr && record->has_mixed_rounding;
  };
  // A known rule has ties only for statistics of counts, which no math library affects.
  constexpr std::array kRoles{Role::tails, Role::calibration, Role::null, Role::alternative};
  const bool rounds_values = !known_rule_ && std::ranges::any_of(kRoles, has_mixed_rounding);
  std::optional<MinPCombiner> combiner;
  if (null_->width > 1) {
    combiner.emplace(read_values(samples, piece(Role::tails, repetition_count), rounds_values),
                     null_->width);
  }
  const StatisticReader statistics(samples, std::move(combiner), rounds_values);
  if (known_rule_) return {statistics, Calibration(known_rule_)};
  return {statistics,
          Calibration(statistics.read(piece(Role::calibration, repetition_count)), null_->width)};
}

Fields PowerTrial::make_summary_fields(std::int64_t repetition_count, const Fields& results) const {
  Fields result{{"status", "ok"},
                {"engine", identity_.at("engine")},
                {"repetitions", static_cast<double>(repetition_count)}};
  result.append_range(results);
  for (auto& field : make_budget_fields(spent_, description_)) result.push_back(std::move(field));
  result.append_range(make_data_fields(identity_));
  if (is_surrogate_) result.emplace_back("is_model", 1.0);
  return result;
}

Fields PowerTrial::make_fields(std::int64_t repetition_count, const Fields& results) const {
  Fields result = make_summary_fields(repetition_count, results);
  for (const WorkItem& item : list_work_items(repetition_count, Role::alternative)) {
    result.emplace_back(get_role_name(item.set->role) + std::string("_set"), item.set->key());
  }
  return result;
}

Fields make_interval_fields(const std::string& name, const Estimate& estimate) {
  return {{name, estimate.value}, {name + "_low", estimate.low}, {name + "_high", estimate.high}};
}

}  // namespace sotto
