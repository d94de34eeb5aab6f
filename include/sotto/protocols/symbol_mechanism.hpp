#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sotto/protocols/mechanism.hpp"
#include "sotto/random/categorical.hpp"

namespace sotto {

/// The message for one symbol: a set of indices of the server's counters, each of which is
/// incremented by 1.
class SparseMessage {
 public:
  /// Constructs an empty message over `counter_count` counters.
  explicit SparseMessage(std::size_t counter_count) : is_set_(counter_count) {}

  /// Adds `index` to the set.
  /// \throws std::logic_error if `index` is out of range or already set.
  void mark(std::uint32_t index);
  /// Empties the set.
  void clear();
  /// Returns whether `index`, which must be in range, is set.
  [[nodiscard]] bool has(std::uint32_t index) const { return is_set_[index] != 0; }
  /// Returns the indices that are set, in insertion order.
  [[nodiscard]] std::span<const std::uint32_t> marks() const { return indices_; }

 private:
  std::vector<std::uint32_t> indices_;
  std::vector<std::uint8_t> is_set_;
};

/// Encodes the value that a SymbolView computes from a symbol as a sparse message (a report), and
/// declares the cost in bits and privacy.
class SymbolMechanism {
 public:
  /// The shape and marginal probabilities of the reports.
  struct Form {
    /// The number of input values.
    std::size_t readings;
    /// The number of counters.
    std::size_t tallies;
    /// The number of indices in each report, if it is constant.
    std::optional<std::size_t> marks;
    /// The probability that a report supports the input value.
    double own_support;
    /// The probability that a report supports any given other value.
    double other_support;
    /// The local differential privacy of one report.
    double epsilon = kUnlimited;
    /// Whether count_support() is the identity, which saves the server a copy.
    bool counts_are_support = false;
  };

  /// \param form The form of every report that encode() produces.
  explicit SymbolMechanism(const Form& form) : form_(form) {}
  virtual ~SymbolMechanism() = default;

  /// Returns the declared form.
  [[nodiscard]] const Form& form() const { return form_; }
  /// Returns the cost of one report: its epsilon, and enough bits to index all reports of the form.
  [[nodiscard]] Budget spent() const;

  /// Overwrites `report` with the encoding of `value`, with random numbers from `noise`.
  /// \throws std::logic_error if the result does not have the declared form.
  void report(Draws& noise, std::uint32_t value, SparseMessage& report) const;
  /// Returns the log-probability of `report`, which has the declared form, given `value`.
  [[nodiscard]] virtual double log_probability(std::uint32_t value,
                                               const SparseMessage& report) const = 0;
  /// Returns the cost of encoding one report, in normal draws.
  [[nodiscard]] virtual double work() const;

  /// Replaces the leading elements of `counts`, the sum of `report_count` reports, by the number of
  /// reports that support each value. The default is the identity.
  virtual void count_support(std::span<DoubleRow> /*counts*/,
                             const DoubleRow& /*report_count*/) const {}

  /// Returns a sampler of the sum of `report_count` reports that uses `method`, or null if none is
  /// known. The sampler is prepared with the values' probabilities, and must not outlive the
  /// mechanism.
  [[nodiscard]] virtual std::unique_ptr<CountSampler> shortcut(SamplingMethod /*method*/,
                                                               double /*report_count*/) const {
    return nullptr;
  }
  /// The type and constants of encode(), for `export --design`. By default it is custom code.
  [[nodiscard]] virtual Description describe() const { return describe_as("custom"); }

 protected:
  /// Returns a description of this `type`, with the members of form().
  [[nodiscard]] Description describe_as(std::string_view type) const;

 private:
  /// The reference implementation: sets the indices of the empty `report` for `value`, with random
  /// numbers from `noise`.
  virtual void encode(Draws& noise, std::uint32_t value, SparseMessage& report) const = 0;

  Form form_;
};

/// A symbol mechanism that channels can share.
using SymbolMechanismPointer = std::shared_ptr<const SymbolMechanism>;

/// Randomised response on `value_count` values: the input is e^`epsilon` times as likely as each
/// other output. The identity if `epsilon` is unlimited.
SymbolMechanismPointer randomised_response(std::size_t value_count, double epsilon = kUnlimited);
/// Sends a column index of Sylvester's Hadamard matrix, for `value_count` values. A column with +1
/// in row value + 1 is e^`epsilon` times as likely as one with -1.
SymbolMechanismPointer hadamard_response(std::size_t value_count, double epsilon);
/// Sends `value_count` independent bits. The log-odds of a 1 are `own_log_odds` for the input
/// value's bit, and `other_log_odds` for the others.
SymbolMechanismPointer unary_encoding(std::size_t value_count, double own_log_odds,
                                      double other_log_odds);
/// Sends a subset of `size` of the `value_count` values. A subset that contains the input is
/// e^`epsilon` times as likely as one that does not.
SymbolMechanismPointer subset_selection(std::size_t value_count, std::size_t size, double epsilon);

}  // namespace sotto
