#pragma once

#include <Eigen/Core>
#include <concepts>
#include <cstdint>
#include <functional>
#include <span>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// The input of one machine's encoder in one repetition.
struct Machine {
  /// The machine's zero-based index within its group.
  std::int64_t index;
  /// The n x d sample, with one observation per row.
  const Eigen::MatrixXd& sample;
  /// Random numbers that are independent between machines.
  Draws& local;
  /// Random numbers that are identical on every machine.
  Draws& shared;
};

/// The messages of one machine. Each is added to one of the server's totals.
class Transcript {
 public:
  /// \param totals The totals to which messages are added.
  /// \param lane The repetition's index within each element of `totals`.
  /// \param bits The bit budget.
  Transcript(std::span<DoubleRow> totals, std::size_t lane, double bits)
      : totals_(totals), lane_(lane), remaining_bits_(bits) {}

  /// Adds `symbol` to a total, at a cost of `bits` bits.
  /// \param total The total's index. It costs no bits, so it must not depend on the sample.
  /// \throws std::logic_error if `symbol` does not fit in `bits`, `bits` exceeds the remaining
  ///   budget, or `total` is out of range.
  void send(std::size_t total, std::uint64_t symbol, unsigned bits);
  /// As above, and also throws if `symbol` is not a non-negative integer.
  template <std::floating_point Number>
  void send(std::size_t total, Number symbol, unsigned bits) {
    send(total, convert_to_symbol(symbol), bits);
  }
  /// Adds `number` to the total with index `total`.
  /// \throws std::logic_error if the bit budget is limited or `number` is not finite.
  void send_real(std::size_t total, double number);
  /// For a composite encoder: moves the first `count` totals and `bits` bits of the budget into a
  /// new transcript, which it returns.
  Transcript split_totals(std::size_t count, double bits);

 private:
  static std::uint64_t convert_to_symbol(double symbol);
  void add_message(std::size_t total, double message, double bits);

  std::span<DoubleRow> totals_;
  std::size_t lane_;
  double remaining_bits_;
};

/// A custom encoder, for a protocol that views and mechanisms cannot express. Without aggregate
/// samplers it runs only on the `observations` engine.
struct Encoder {
  /// The number of totals.
  std::size_t totals = 1;
  /// The cost of one transcript. Its bits are enforced; its epsilon and delta are only declared.
  Budget spent{};
  /// Writes one machine's messages to its transcript.
  std::function<void(const Machine&, Transcript&)> encode;
  /// Optional, if `encode` depends only on |Z|^2: returns a sampler for the `transcripts` engine,
  /// given the distribution of |Z|^2.
  std::function<AggregateSampler(FeatureDistribution&)> make_norm_transcript_sampler{};
  /// Likewise for the `totals` engine and `machine_count` machines; it may return no sampler.
  std::function<std::optional<AggregateSampler>(FeatureDistribution&, std::int64_t machine_count)>
      make_norm_total_sampler{};
  /// Whether this is a surrogate for an intractable encoder, whose privacy `spent` states.
  bool is_surrogate = false;
  /// The type and constants of `encode`, for `export --design`. Without it, it is custom code.
  Describer describer{};
};

/// Returns the design in which every machine of `setting` runs `encoder` within `budget`, and the
/// server tests `statistic`.
Design plain_design(const Setting& setting, Encoder encoder, Statistic statistic,
                    Budget budget = {});

}  // namespace sotto
