#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sotto/core/description.hpp"
#include "sotto/random/stream.hpp"

namespace sotto {

/// Maps a machine's symbol to a value below readings(). Machine j has phase j mod turns(), and the
/// map may depend on the phase and on the shared randomness.
class SymbolView {
 public:
  /// The shared randomness of 16 repetitions, in a layout that the view defines.
  using Shared = std::vector<WordRow>;

  /// \param symbol_count The size of the input alphabet.
  /// \param period The number of phases.
  /// \param value_count The size of the output alphabet.
  SymbolView(std::size_t symbol_count, std::size_t period, std::size_t value_count)
      : symbol_count_(symbol_count), period_(period), value_count_(value_count) {}
  virtual ~SymbolView() = default;

  /// Returns the size of the input alphabet.
  [[nodiscard]] std::size_t symbols() const { return symbol_count_; }
  /// Returns the period: the number of phases.
  [[nodiscard]] std::size_t turns() const { return period_; }
  /// Returns the size of the output alphabet.
  [[nodiscard]] std::size_t readings() const { return value_count_; }
  /// Returns how many of the first `machine_count` machines have this `phase`.
  [[nodiscard]] std::int64_t count_contributors(std::size_t phase,
                                                std::int64_t machine_count) const {
    const auto period = static_cast<std::int64_t>(period_);
    return (machine_count + period - 1 - static_cast<std::int64_t>(phase)) / period;
  }

  /// Returns the size of Shared; 0 for a view without shared randomness.
  [[nodiscard]] virtual std::size_t shared_rows() const { return 0; }
  /// Draws `shared` from `stream`.
  virtual void share(Stream /*stream*/, Shared& /*shared*/) const {}

  /// The reference implementation: returns the value of `symbol` in this `phase`, using repetition
  /// `lane` of `shared`.
  [[nodiscard]] virtual std::uint32_t read(std::size_t phase, std::uint32_t symbol,
                                           const Shared& shared, std::size_t lane) const = 0;
  /// Maps `symbol_probabilities` to `value_probabilities`, given `shared`. The output has
  /// readings() elements for each phase, in phase order.
  virtual void probabilities(std::span<const DoubleRow> symbol_probabilities, const Shared& shared,
                             std::span<DoubleRow> value_probabilities) const = 0;
  /// The linear inverse of probabilities(): writes `symbol_probabilities`, and may overwrite
  /// `value_probabilities`.
  /// \throws std::logic_error if the view is not invertible.
  virtual void invert(std::span<DoubleRow> value_probabilities,
                      std::span<DoubleRow> symbol_probabilities) const;
  /// Returns whether the tested values of all phases, concatenated, are the symbols in order.
  [[nodiscard]] virtual bool lists_symbols() const { return false; }
  /// Returns how many leading values of each phase the test uses.
  [[nodiscard]] virtual std::size_t tested_readings() const { return value_count_; }
  /// The type and constants of read(), for `export --design`. By default it is custom code.
  [[nodiscard]] virtual Description describe() const { return describe_as("custom"); }

 protected:
  /// Returns a description of this `type`, with the period and the value count.
  [[nodiscard]] Description describe_as(std::string_view type) const;

 private:
  std::size_t symbol_count_;
  std::size_t period_;
  std::size_t value_count_;
};

/// A symbol view that channels can share.
using SymbolViewPointer = std::shared_ptr<const SymbolView>;

/// Returns the identity on `symbol_count` symbols.
SymbolViewPointer make_identity_view(std::size_t symbol_count);
/// Splits `symbol_count` symbols into consecutive blocks, one per phase. The value is the symbol's
/// index in the phase's block, or `block_size` if it is outside.
SymbolViewPointer watched_blocks(std::size_t symbol_count, std::size_t block_size);
/// Draws `partition_count` shared, balanced partitions of `symbol_count` symbols into `part_count`
/// parts, one per phase. The value is the index of the symbol's part.
SymbolViewPointer make_random_partitions(std::size_t symbol_count, std::size_t partition_count,
                                         std::size_t part_count);
/// Splits `symbol_count` symbols into blocks of `block_size`, a power of two. In phase r the value
/// is twice the symbol's block index, plus 1 if row r of Sylvester's Hadamard matrix has -1 at the
/// symbol's index in its block.
SymbolViewPointer make_signed_blocks(std::size_t symbol_count, std::size_t block_size);

}  // namespace sotto
