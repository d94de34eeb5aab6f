#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sotto/core/value.hpp"

namespace sotto {

/// The parameter values of one cell, with a record of which were read. The simulated distribution
/// depends only on what the model and the protocol read, so that record identifies a sample set,
/// and cells with equal records share it. Reading a key that is absent and has no fallback throws
/// KeyError.
class Parameters {
 public:
  /// Stores `values`, with no key read yet.
  explicit Parameters(Values values) : values_(std::move(values)) {}

  /// Returns whether `key` has a value or a site range. This does not count as a read.
  [[nodiscard]] bool has(std::string_view key) const {
    return values_.contains(key) || site_ranges_.contains(key);
  }

  /// Reads the number under `key`, or `fallback` if the key is absent.
  double real(std::string_view key, std::optional<double> fallback = {});
  /// Reads the integer under `key`, or `fallback` if the key is absent.
  std::int64_t count(std::string_view key, std::optional<std::int64_t> fallback = {});
  /// Reads the string under `key`, or `fallback` if the key is absent.
  std::string name(std::string_view key, std::optional<std::string> fallback = {});
  /// Reads the file under `key`.
  InputFile file(std::string_view key);

  /// Returns the number under `key`, if any, for a check that does not affect the simulated
  /// distribution, such as a budget check. The key counts as used, but is not part of the sample
  /// set's identity.
  std::optional<double> get_untracked(std::string_view key);

  /// Records a derived `value` as the read of `key`, regardless of the input values.
  void record(std::string_view key, Value value);
  /// Sets the digest of the parsed contents of the file under `key`. Seeds are derived from
  /// `content_digest` instead of from the file's bytes.
  void set_content_digest(std::string_view key, std::uint64_t content_digest);
  /// Declares that a file gives the machines values of `key` from `min_value` to `max_value`. If
  /// these differ, get_untracked() returns `min_value`, and reading `key` throws Skip.
  void set_site_range(std::string_view key, double min_value, double max_value);

  /// Returns the values that were passed to the constructor.
  [[nodiscard]] const Values& given() const { return values_; }
  /// Returns the values that were read or recorded, including fallbacks.
  [[nodiscard]] const Values& reads() const { return reads_; }
  /// Returns the values that get_untracked() has read.
  [[nodiscard]] const Values& get_untracked_reads() const { return untracked_reads_; }
  /// Returns the digests from set_content_digest(), by key.
  [[nodiscard]] const Values& get_content_digests() const { return content_digests_; }

 private:
  const Value& read(std::string_view key, std::optional<Value> fallback);

  Values values_;
  Values reads_;
  Values untracked_reads_;
  Values content_digests_;
  std::map<std::string, std::pair<double, double>, std::less<>> site_ranges_;
};

}  // namespace sotto
