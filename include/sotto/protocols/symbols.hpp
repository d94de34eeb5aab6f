#pragma once

#include "sotto/models/distribution.hpp"
#include "sotto/protocols/design.hpp"
#include "sotto/protocols/symbol_mechanism.hpp"
#include "sotto/protocols/symbol_view.hpp"

namespace sotto {

/// Jointly decodes the reports of a block of consecutive machines. The outcome is a draw from the
/// data distribution, or the symbol count for an abort.
class BlockDecoder {
 public:
  virtual ~BlockDecoder() = default;

  /// Returns the block length, a multiple of the view's period. An incomplete last block is
  /// ignored.
  [[nodiscard]] virtual std::int64_t get_machines_per_block() const = 0;
  /// The reference implementation: returns the outcome of one block.
  /// \param draws The server's random numbers.
  /// \param indices The one index in each machine's report.
  virtual std::uint32_t decode(Draws& draws, std::span<const std::uint32_t> indices) const = 0;
  /// Maps `value_probabilities` of the view, whose values are sent unchanged, to
  /// `outcome_probabilities`.
  virtual void probabilities(std::span<const DoubleRow> value_probabilities,
                             std::span<DoubleRow> outcome_probabilities) const = 0;
  /// The type and constants of decode(), for `export --design`. By default it is custom code.
  [[nodiscard]] virtual Description describe() const {
    return Description::make_custom({{"machines_per_block", get_machines_per_block()}});
  }
};

/// Returns the decoder for watched_blocks(`symbol_count`, `block_size`).
std::shared_ptr<const BlockDecoder> make_block_decoder(std::size_t symbol_count,
                                                       std::size_t block_size);

/// The encoding of each observed symbol: a mechanism applied to a view.
struct SymbolChannel {
  /// Maps a symbol to a value.
  SymbolViewPointer view;
  /// Encodes that value as a report.
  SymbolMechanismPointer mechanism;
  /// Optional: decodes blocks of reports before they are counted.
  std::shared_ptr<const BlockDecoder> decoder{};

  /// Returns the number of totals: the mechanism's counters for each phase or, with a decoder, its
  /// outcomes.
  [[nodiscard]] std::size_t totals() const {
    return decoder ? view->symbols() + 1 : view->turns() * mechanism->form().tallies;
  }
};

/// The input of Protocol::plan_for_symbols.
struct SymbolSetting : Setting {
  /// Whether a protocol supports testing, estimation or both.
  enum class Aim { tests, learns, both };

  /// The null distribution.
  SymbolProbabilities null;

  /// Returns the size of the alphabet.
  [[nodiscard]] std::size_t symbols() const { return null->size(); }
  /// Returns the design in which every machine sends `channel` within `budget`. The server counts
  /// the reports that support each value, and computes the unbiased estimate or the centred
  /// chi-square statistic, as far as `aim` allows.
  [[nodiscard]] Design symbol_design(SymbolChannel channel, Aim aim, Budget budget = {}) const;
};

}  // namespace sotto
