#include <cmath>
#include <format>
#include <utility>

#include "api/studies.hpp"
#include "audit/study_audit.hpp"
#include "sotto/api/analysis.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

AuditRecord make_audit_record(const AuditedEncoder& encoder) {
  AuditRecord record{.protocol = encoder.protocol,
                     .setting = encoder.setting,
                     .skip_reason = encoder.skip_reason,
                     .neighbours = encoder.leak.neighbours,
                     .draw_count = encoder.leak.draws,
                     .true_positive_count = encoder.leak.hits,
                     .false_positive_count = encoder.leak.false_positive_count};
  if (encoder.verdict == Verdict::skipped) return record;
  record.verdict = encoder.verdict == Verdict::refuted   ? AuditVerdict::refuted
                   : encoder.verdict == Verdict::suspect ? AuditVerdict::suspect
                                                         : AuditVerdict::not_refuted;
  if (std::isfinite(encoder.budget)) record.epsilon_budget = encoder.budget;
  record.declared_epsilon = encoder.claim.epsilon;
  record.declared_delta = encoder.claim.delta;
  record.epsilon_lower_bound = encoder.leak.lower_bound(kAuditErrorProbability);
  record.exact_epsilon = encoder.leak.exact.value_or(AuditRecord::kMissing);
  return record;
}

}  // namespace

std::vector<AuditRecord> audit_privacy(const StudyDefinition& study, const Catalogue& catalogue,
                                       const AuditOptions& options) {
  const std::int64_t draw_count = options.draw_count.value_or(AuditOptions::kMinDrawCount);
  if (draw_count < AuditOptions::kMinDrawCount || draw_count > AuditOptions::kMaxDrawCount) {
    throw InputError(std::format("draw_count is {}, but must be from {} to {}", draw_count,
                                 AuditOptions::kMinDrawCount, AuditOptions::kMaxDrawCount));
  }
  return call_cancellable(options.stop, [&] {
    std::vector<AuditRecord> records;
    audit_study(load_study(study, catalogue), catalogue, options.draw_count,
                [&](const AuditedEncoder& encoder) {
                  records.push_back(make_audit_record(encoder));
                  if (options.on_record) options.on_record(records.back());
                  poll_cancellation();
                });
    return records;
  });
}

}  // namespace sotto
