#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "audit/encoder_audit.hpp"
#include "sotto/protocols/catalogue.hpp"
#include "study/study.hpp"

namespace sotto {

/// The probability that a stated bound is wrong, and that a study of true claims has one refuted.
inline constexpr double kAuditErrorProbability = 0.01;

enum class Verdict {
  not_refuted,
  /// The bound is above the declared epsilon, but not after correcting for the number of encoders.
  suspect,
  refuted,
  skipped
};

/// The audit of one group of machines in one cell.
struct AuditedEncoder {
  std::string protocol;
  /// The cell's other axes, and the group if there are several.
  std::string setting;
  double budget = kUnlimited;
  /// The privacy that the encoder declares, which may be less than its budget.
  Budget claim{};
  AuditResult leak{};
  Verdict verdict = Verdict::skipped;
  std::string skip_reason{};
};

/// Audits each distinct encoder of a study in turn. The study needs no signal. Throws InputError if
/// it has no encoder that can be audited.
void audit_study(const Study& study, const Catalogue& catalogue, std::optional<std::int64_t> draws,
                 const std::function<void(const AuditedEncoder&)>& report);

}  // namespace sotto
