#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "models/signal.hpp"
#include "sotto/models/model.hpp"

namespace sotto {

/// Observations whose mean is a signal, and whose coordinates are independent given the signal.
class SignalPopulation : public ColumnBlockPopulation {
 public:
  explicit SignalPopulation(const Signal& signal) : lazy_signal_(signal, signal.dimension()) {}

  [[nodiscard]] std::int64_t dimension() const final { return lazy_signal_.get_coordinate_count(); }
  void begin(Stream& signal) final {
    lazy_signal_.draw(signal);
    is_current_ = false;
  }
  void focus(Window block) final {
    block_ = block;
    is_current_ = false;
  }
  void observe(Stream& data, std::span<FloatRow> rows) final {
    if (!std::exchange(is_current_, true)) {
      const std::span means = means_.take(block_.resolve_width(dimension()));
      lazy_signal_.write(block_.first, means);
      prepare(means);
    }
    observe_prepared(data, rows);
  }
  [[nodiscard]] std::optional<Estimand> estimand(Parameters& /*parameters*/) const final {
    return Estimand::from_lazy_vector(LazySignal(signal(), dimension()));
  }

 protected:
  [[nodiscard]] const Signal& signal() const { return lazy_signal_.signal(); }

 private:
  /// Receives the `means` of the selected coordinates. An override may modify them, and they stay
  /// valid until the next call.
  virtual void prepare(std::span<DoubleRow> means) = 0;
  virtual void observe_prepared(Stream& data, std::span<FloatRow> rows) = 0;

  LazySignal lazy_signal_;
  Window block_;
  bool is_current_ = false;
  Scratch<DoubleRow> means_;
};

}  // namespace sotto
