#include "audit/study_audit.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>
#include <utility>

#include "engine/simulator.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/encoder.hpp"
#include "study/key_error.hpp"
#include "study/question.hpp"

namespace sotto {
namespace {

/// The cost of auditing a study, and the minimum and maximum for one encoder, in normal draws.
constexpr double kStudyAuditCost = 4e9;
constexpr double kMinAuditCost = 2e8;
constexpr double kMaxAuditCost = 2e9;
/// Features are summed in single precision, which perturbs an exact epsilon by up to this fraction.
constexpr double kFeatureRelativeError = 1e-4;

struct PlannedAudit {
  AuditedEncoder result;
  Group group{};
  std::int64_t dimension = 0;
  std::uint64_t seed = 0;
};

/// The cell's `values` on the axes for which `is_relevant` is true, except the protocol.
std::string format_axis_values(const Study& study, const Values& values,
                               const std::function<bool(const std::string&)>& is_relevant) {
  std::string result;
  for (const Axis& axis : study.axes()) {
    if (axis.name == "protocol" || !values.contains(axis.name) || !is_relevant(axis.name)) continue;
    result += (result.empty() ? "" : " ") + axis.name + "=" + format_value(values.at(axis.name));
  }
  return result;
}

/// One audit for each group of the cell's design, or one skipped audit if the cell has no private
/// design.
std::vector<PlannedAudit> plan_audits(const Study& study, const Catalogue& catalogue, Values values,
                                      std::set<std::string>& seen_keys) {
  values["engine"] = "auto";
  // An estimator's encoder may differ from a test's, and is planned under some signal.
  const Role role = values.at("question") == Value("risk") ? Role::loss : Role::null;
  values["rho"] = 0.0;
  Parameters parameters(values);
  AuditedEncoder cell{.protocol = parameters.name("protocol"), .setting = ""};
  if (values.contains("label")) cell.protocol = format_value(values.at("label"));
  std::vector<PlannedAudit> audits;
  try {
    const Simulator simulator(catalogue, parameters, role);
    const Design& design = simulator.design();
    const auto is_private = [](const Group& group) { return std::isfinite(group.spent().epsilon); };
    if (std::ranges::none_of(design.groups, is_private)) throw Skip("it claims no privacy");
    if (!seen_keys.insert(simulator.set().key()).second) return {};
    for (const Group& group : design.groups) {
      const std::string identity = std::format("{} {}", simulator.set().key(), audits.size());
      audits.push_back({cell, group, simulator.dimension(), digest(identity)});
    }
  } catch (const Skip& reason) {
    cell.skip_reason = reason.what();
    if (!seen_keys.insert(cell.protocol + " " + cell.skip_reason).second) return {};
    audits.push_back({cell});
  } catch (const KeyError& error) {
    throw add_error_location(error, study, values);
  }

  const std::string axis_values = format_axis_values(study, values, [&](const std::string& name) {
    if (name == "rho") return false;
    return parameters.reads().contains(name) ||
           find_key(list_study_keys(catalogue), name) == nullptr;
  });
  for (std::size_t index = 0; PlannedAudit& planned_audit : audits) {
    AuditedEncoder& result = planned_audit.result;
    result.setting = axis_values;
    if (audits.size() > 1) {
      result.setting +=
          std::format("{}group {} (m={} n={})", axis_values.empty() ? "" : " ", index++,
                      planned_audit.group.machines, planned_audit.group.samples);
    }
    if (!result.skip_reason.empty()) continue;
    result.budget = planned_audit.group.budget.epsilon;
    result.claim = planned_audit.group.spent();
    if (!std::isfinite(result.claim.epsilon)) result.skip_reason = "it claims no privacy";
    if (planned_audit.group.encoder && planned_audit.group.encoder->is_surrogate) {
      result.skip_reason = "it is a surrogate for a protocol, not a private encoder";
    }
  }
  return audits;
}

Verdict decide_verdict(const AuditResult& result, double declared_epsilon, double encoder_count) {
  if (result.exact > declared_epsilon * (1 + kFeatureRelativeError) + 1e-9) return Verdict::refuted;
  if (result.lower_bound(kAuditErrorProbability / encoder_count) > declared_epsilon)
    return Verdict::refuted;
  return result.lower_bound(kAuditErrorProbability) > declared_epsilon ? Verdict::suspect
                                                                       : Verdict::not_refuted;
}

}  // namespace

void audit_study(const Study& study, const Catalogue& catalogue, std::optional<std::int64_t> draws,
                 const std::function<void(const AuditedEncoder&)>& report) {
  std::vector<PlannedAudit> audits;
  std::set<std::string> seen_keys;
  for (std::size_t cell = 0; cell < study.size(); ++cell) {
    std::ranges::move(plan_audits(study, catalogue, study.cell(cell), seen_keys),
                      std::back_inserter(audits));
  }
  const auto is_auditable = [](const PlannedAudit& planned_audit) {
    return planned_audit.result.skip_reason.empty();
  };
  const auto encoder_count = static_cast<double>(std::ranges::count_if(audits, is_auditable));
  const double cost = std::clamp(kStudyAuditCost / encoder_count, kMinAuditCost, kMaxAuditCost);

  for (PlannedAudit& planned_audit : audits) {
    if (encoder_count == 0) break;
    AuditedEncoder& result = planned_audit.result;
    try {
      if (is_auditable(planned_audit)) {
        result.leak = audit_encoder(planned_audit.group, planned_audit.dimension,
                                    result.claim.delta, {planned_audit.seed, cost, draws});
        result.verdict = decide_verdict(result.leak, result.claim.epsilon, encoder_count);
      }
    } catch (const Skip& reason) {
      result.skip_reason = reason.what();
    }
    report(result);
  }
  if (std::ranges::none_of(audits, is_auditable)) {
    const AuditedEncoder& first = audits.front().result;
    throw InputError(std::format("this study has no private encoder to audit; {}: {}",
                                 first.protocol, first.skip_reason));
  }
}

}  // namespace sotto
