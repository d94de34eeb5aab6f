#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace sotto {

class SortedSample;

/// The repetitions first, first + 1, ..., last - 1 of a sample set.
struct RepetitionRange {
  std::int64_t first = 0;
  std::int64_t last = 0;

  [[nodiscard]] std::int64_t size() const { return last - first; }
  bool operator==(const RepetitionRange&) const = default;
};

/// The metadata that a store keeps for a sample set.
struct SetRecord {
  /// The set's role and the parameters that its distribution depends on, as a canonical string.
  std::string key;
  /// The number of component statistics in each repetition.
  int width = 1;
  /// The fingerprint: a digest of a reduced design's output, which changes when the code that
  /// generates the set does.
  std::uint64_t probe = 0;
  /// A weighted sum of the same output, which rounding errors barely change. NaN if the file is
  /// from before 0.5.0.
  double fingerprint_sum = std::numeric_limits<double>::quiet_NaN();
  /// Whether the set was used with math libraries whose rounding gives it different fingerprints.
  bool has_mixed_rounding = false;

  /// Whether the repetitions of this record and of `other`, which has the same key, may be mixed.
  [[nodiscard]] bool agrees_with(const SetRecord& other) const {
    constexpr double kTolerance = 1e-9;
    return width == other.width &&
           (probe == other.probe ||
            std::abs(fingerprint_sum - other.fingerprint_sum) <= kTolerance);
  }
  /// Whether declaring `other`, which agrees with this record, sets `has_mixed_rounding`.
  [[nodiscard]] bool becomes_mixed_by(const SetRecord& other) const {
    return !has_mixed_rounding && (other.has_mixed_rounding || probe != other.probe);
  }
};

/// Stores finished repetitions. The ranges of a set may arrive in any order.
class SampleStore {
 public:
  virtual ~SampleStore() = default;

  /// The record of the set with `key`, or null if none was declared.
  [[nodiscard]] virtual const SetRecord* find(const std::string& key) const = 0;
  /// Must precede the first append() of `set`. If `set` is already declared, it updates
  /// `has_mixed_rounding`.
  virtual void declare(const SetRecord& set) = 0;
  /// The subranges of `requested` that are not stored, in ascending order.
  [[nodiscard]] virtual std::vector<RepetitionRange> missing(const std::string& key,
                                                             RepetitionRange requested) const = 0;
  /// `values` holds `width` numbers for each repetition. Repetitions already stored are ignored.
  virtual void append(const std::string& key, RepetitionRange block,
                      std::vector<double> values) = 0;
  /// The values of `block`, all of which must be stored.
  [[nodiscard]] virtual std::vector<double> read(const std::string& key,
                                                 RepetitionRange block) const = 0;
  /// The values of read(), sorted. A store may override this with a cache.
  [[nodiscard]] virtual SortedSample sorted(const std::string& key, RepetitionRange block) const;
};

}  // namespace sotto
