/// @file
/// Theoretical bounds, privacy audits, and combinations of p-values and e-values.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "sotto/api/study.hpp"
#include "sotto/protocols/catalogue.hpp"

namespace sotto {

/// One named result. docs/bounds.md lists the names.
struct BoundsEntry {
  std::string name;
  Value value;
  std::string description{};
};

/// A group of results, such as "setting", "rates" or "testing".
struct BoundsSection {
  std::string name;
  std::string title;
  std::vector<BoundsEntry> entries{};
};

/// The options of compute_bounds().
struct BoundsOptions {
  /// A CSV table with the output distribution of each input symbol. It implies model=discrete.
  std::optional<InputFile> channel{};
  /// Two probability vectors, or neither. They imply model=two-distributions.
  std::vector<double> p{};
  std::vector<double> q{};
  /// A request throws CancelledError.
  std::stop_token stop{};
};

struct BoundsResult {
  /// The sections of each cell, in row-major order of `axes`.
  std::vector<std::vector<BoundsSection>> cells;
  std::vector<GridAxis> axes;
  /// The rows of H(W) for BoundsOptions::channel; empty without a channel.
  std::vector<std::vector<double>> contraction_matrix;
};

/// Computes the known rates and lower bounds for each cell of a study.
/// @param study The setting. It needs no protocol, and may be empty if `options` imply a model.
/// @param catalogue The models and protocols.
/// @param options A channel or a pair of distributions, and the stop token.
BoundsResult compute_bounds(const StudyDefinition& study, const Catalogue& catalogue,
                            const BoundsOptions& options = {});

enum class AuditVerdict : std::uint8_t {
  not_refuted,
  /// The lower bound exceeds the claim, but not after correcting for the number of encoders.
  suspect,
  refuted,
  skipped
};

/// The audit of one encoder. Values that do not apply are NaN.
struct AuditRecord {
  static constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

  std::string protocol;
  /// The cell's other axes, and the group of machines if there are several.
  std::string setting;
  AuditVerdict verdict = AuditVerdict::skipped;
  std::string skip_reason{};
  /// The study's budget, and the guarantee that the encoder declares.
  double epsilon_budget = kMissing;
  double declared_epsilon = kMissing;
  double declared_delta = kMissing;
  /// A 99% lower confidence bound on the encoder's true epsilon.
  double epsilon_lower_bound = kMissing;
  /// The largest epsilon over the tested pairs of samples, if the message probabilities are known.
  double exact_epsilon = kMissing;
  /// A description of the neighbouring samples behind the bound.
  std::string neighbours{};
  /// The transcripts drawn from each sample, and how many of each fell in the rejection region.
  std::int64_t draw_count = 0;
  std::int64_t true_positive_count = 0;
  std::int64_t false_positive_count = 0;
};

/// The options of audit_privacy().
struct AuditOptions {
  static constexpr std::int64_t kMinDrawCount = 100;
  static constexpr std::int64_t kMaxDrawCount = 100'000'000'000;

  /// The transcripts to draw from each sample. The default takes a few seconds in total.
  std::optional<std::int64_t> draw_count{};
  /// A request throws CancelledError, at the latest after the current encoder.
  std::stop_token stop{};
  /// Called with each record as soon as it is complete.
  std::function<void(const AuditRecord&)> on_record{};
};

/// Bounds from below the epsilon of each distinct private encoder of a study.
/// @param study The study. It needs no signal.
/// @param catalogue The models and protocols.
/// @param options The number of draws, the stop token and the callback.
std::vector<AuditRecord> audit_privacy(const StudyDefinition& study, const Catalogue& catalogue,
                                       const AuditOptions& options = {});

/// How p-values or e-values are written.
enum class ValueScale : std::uint8_t { plain, ln, log10, minus_log10 };

/// The options of combine_values() and combine_table().
struct CombineOptions {
  /// The names of the methods; empty for all that apply.
  std::vector<std::string> methods{};
  /// Whether the values are e-values instead of p-values.
  bool e_values = false;
  /// The default is `plain`, but a table whose header suggests logarithms is then rejected.
  std::optional<ValueScale> scale{};
  /// The exponent of the method "generalised-mean"; -1 by default.
  std::optional<double> mean_power{};
  /// The significance level for CombinedTest::rejects.
  double alpha = 0.05;
};

/// The columns of a table, each by name or by number from 1.
struct CombineColumns {
  /// By default it is inferred from the header.
  std::optional<std::string> values{};
  std::optional<std::string> weights{};
};

/// The result of one method.
struct CombinedTest {
  std::string method;
  double statistic = 0;
  /// The natural logarithm of the combined p-value, which may be too small for a double.
  double log_p_value = 0;
  bool rejects = false;
};

struct CombineResult {
  struct Omission {
    std::string method;
    std::string reason;
  };

  std::vector<CombinedTest> tests;
  /// The default methods that are undefined for these values. A requested one throws InputError.
  std::vector<Omission> omissions;
  std::size_t trial_count = 0;
  /// The rows and columns that combine_table() read.
  std::string input_description;
};

/// Combines the results of independent trials.
/// @param values One p-value or e-value for each trial.
/// @param options The methods and the level.
/// @param weights One positive weight for each trial, or none.
CombineResult combine_values(std::span<const double> values, const CombineOptions& options = {},
                             std::span<const double> weights = {});

/// Combines a column of a CSV table. Rows with a missing value are dropped.
/// @param table The table's name and contents.
/// @param options The methods and the level.
/// @param columns The columns to read.
CombineResult combine_table(const InputFile& table, const CombineOptions& options = {},
                            const CombineColumns& columns = {});

}  // namespace sotto
