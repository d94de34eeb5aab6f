#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "sotto/protocols/design.hpp"

namespace sotto {

/// One column block of some of one machine's observations.
struct ObservationBlock {
  std::int64_t machine;
  /// One observation after another.
  std::span<const FloatRow> rows;
  /// Whether `rows` ends the machine's sample.
  bool is_last;
};

/// Encodes one channel's features and merges the messages into its totals.
struct MessageSink {
  const Mechanism* mechanism;
  Stream* noise;
  std::span<DoubleRow> totals;

  /// Overwrites `features`, which belong to the columns from `column` on.
  void send(std::span<DoubleRow> features, std::int64_t column) const;
};

/// Computes one channel's features from column blocks of observations. A pass visits every column
/// block, with the same machines and observations in each.
class ColumnBlockReader {
 public:
  virtual ~ColumnBlockReader() = default;

  virtual void start_batch(const Stream& /*shared*/) {}
  /// Discards the state that an interrupted draw left behind.
  virtual void clear() = 0;
  virtual void set_column_range(Window column_block) = 0;
  virtual void add(const ObservationBlock& block, const MessageSink& sink) = 0;
  virtual void finish_pass(const MessageSink& /*sink*/) {}

  /// Whether a sample may be split over several passes.
  [[nodiscard]] virtual bool allows_partial_samples() const { return false; }
  /// The number of observations per pass that amortises the cost of switching column blocks.
  [[nodiscard]] virtual std::int64_t get_pass_size() const { return 32; }
  /// The cost of `machine_count` machines, in normal draws.
  [[nodiscard]] virtual double estimate_cost(double machine_count) const = 0;
  /// The memory in addition to that of one column block.
  [[nodiscard]] virtual double estimate_bytes() const { return 0; }
};

/// For a group of `machine_count` machines. Null if `view` is faster to read from full
/// observations.
std::unique_ptr<ColumnBlockReader> make_column_block_reader(const View& view,
                                                            std::int64_t dimension,
                                                            std::int64_t sample_size,
                                                            std::int64_t machine_count);

}  // namespace sotto
