#include <algorithm>
#include <stdexcept>
#include <utility>

#include "protocols/symbols/walsh_hadamard.hpp"
#include "sotto/protocols/symbol_view.hpp"
#include "sotto/random/categorical.hpp"

namespace sotto {
namespace {

class IdentityView final : public SymbolView {
 public:
  explicit IdentityView(std::size_t symbol_count) : SymbolView(symbol_count, 1, symbol_count) {}

  [[nodiscard]] std::uint32_t read(std::size_t /*phase*/, std::uint32_t symbol,
                                   const Shared& /*shared*/, std::size_t /*lane*/) const override {
    return symbol;
  }
  void probabilities(std::span<const DoubleRow> symbol_probabilities, const Shared& /*shared*/,
                     std::span<DoubleRow> value_probabilities) const override {
    std::ranges::copy(symbol_probabilities, value_probabilities.begin());
  }
  [[nodiscard]] bool lists_symbols() const override { return true; }
  [[nodiscard]] Description describe() const override { return describe_as("identity"); }
};

class BlockView final : public SymbolView {
 public:
  BlockView(std::size_t symbol_count, std::size_t block_size)
      : SymbolView(symbol_count, (symbol_count + block_size - 1) / block_size, block_size + 1),
        block_size_(block_size) {}

  [[nodiscard]] std::uint32_t read(std::size_t phase, std::uint32_t symbol,
                                   const Shared& /*shared*/, std::size_t /*lane*/) const override {
    // A symbol before the block wraps round to a large number.
    return static_cast<std::uint32_t>(std::min(symbol - phase * block_size_, block_size_));
  }

  void probabilities(std::span<const DoubleRow> symbol_probabilities, const Shared& /*shared*/,
                     std::span<DoubleRow> value_probabilities) const override {
    for (std::size_t phase = 0; phase < turns(); ++phase) {
      const std::span phase_probabilities =
          value_probabilities.subspan(phase * readings(), readings());
      DoubleRow block_probability{};
      for (std::size_t index = 0, x = phase * block_size_; index < block_size_; ++index, ++x) {
        block_probability += phase_probabilities[index] =
            x < symbols() ? symbol_probabilities[x] : DoubleRow{};
      }
      phase_probabilities.back() =
          lanewise([](double sum) { return std::max(0.0, 1 - sum); }, block_probability);
    }
  }

  [[nodiscard]] bool lists_symbols() const override { return true; }
  [[nodiscard]] std::size_t tested_readings() const override { return block_size_; }
  [[nodiscard]] Description describe() const override { return describe_as("blocks"); }

 private:
  std::size_t block_size_;
};

/// Its shared randomness is the part index of each symbol, in phase order.
class RandomPartitionView final : public SymbolView {
 public:
  using SymbolView::SymbolView;

  [[nodiscard]] std::size_t shared_rows() const override { return turns() * symbols(); }
  [[nodiscard]] Description describe() const override { return describe_as("random_partitions"); }

  void share(Stream stream, Shared& shared) const override {
    shared.resize(shared_rows());
    shuffle_labels(stream, symbols(), static_cast<std::uint32_t>(readings()), shared);
  }

  [[nodiscard]] std::uint32_t read(std::size_t phase, std::uint32_t symbol, const Shared& shared,
                                   std::size_t lane) const override {
    return shared[phase * symbols() + symbol][lane];
  }

  void probabilities(std::span<const DoubleRow> symbol_probabilities, const Shared& shared,
                     std::span<DoubleRow> value_probabilities) const override {
    std::ranges::fill(value_probabilities, DoubleRow{});
    for (std::size_t phase = 0; phase < turns(); ++phase) {
      for (std::uint32_t x = 0; x < symbols(); ++x) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          value_probabilities[phase * readings() + read(phase, x, shared, lane)][lane] +=
              symbol_probabilities[x][lane];
        }
      }
    }
  }
};

/// In each block, P(+) - P(-) is the Hadamard transform of the block's probabilities.
class SignedBlockView final : public SymbolView {
 public:
  SignedBlockView(std::size_t symbol_count, std::size_t block_size)
      : SymbolView(symbol_count, block_size, 2 * ((symbol_count + block_size - 1) / block_size)) {}

  [[nodiscard]] std::uint32_t read(std::size_t phase, std::uint32_t symbol,
                                   const Shared& /*shared*/, std::size_t /*lane*/) const override {
    return static_cast<std::uint32_t>(symbol / turns() * 2) +
           (is_negative_entry(phase, symbol) ? 1 : 0);
  }

  void probabilities(std::span<const DoubleRow> symbol_probabilities, const Shared& /*shared*/,
                     std::span<DoubleRow> value_probabilities) const override {
    std::ranges::fill(value_probabilities, DoubleRow{});
    for (std::size_t x = 0; x < symbols(); ++x)
      value_probabilities[get_entry_index(x)] = symbol_probabilities[x];
    apply_walsh_hadamard(value_probabilities, readings());
    // Phase 0 holds each block's mass, so it is overwritten last.
    for (std::size_t i = value_probabilities.size(); i > 0;) {
      i -= 2;
      const DoubleRow& mass = value_probabilities[i % readings()];
      const auto half = [&](double sign) {
        return lanewise(
            [=](double total, double x) { return std::max(0.0, (total + sign * x) / 2); }, mass,
            value_probabilities[i]);
      };
      value_probabilities[i + 1] = half(-1);
      value_probabilities[i] = half(1);
    }
  }

  void invert(std::span<DoubleRow> value_probabilities,
              std::span<DoubleRow> symbol_probabilities) const override {
    apply_walsh_hadamard(value_probabilities, readings());
    const double scale = 1 / static_cast<double>(turns());
    for (std::size_t x = 0; x < symbols(); ++x) {
      symbol_probabilities[x] = lanewise(
          [=](double plus, double minus) { return (plus - minus) * scale; },
          value_probabilities[get_entry_index(x)], value_probabilities[get_entry_index(x) + 1]);
    }
  }

  [[nodiscard]] Description describe() const override { return describe_as("signed_blocks"); }

 private:
  [[nodiscard]] std::size_t get_entry_index(std::size_t symbol) const {
    return symbol % turns() * readings() + symbol / turns() * 2;
  }
};

}  // namespace

void SymbolView::invert(std::span<DoubleRow> value_probabilities,
                        std::span<DoubleRow> symbol_probabilities) const {
  if (!lists_symbols())
    throw std::logic_error(
        "SymbolSetting::Aim requests an estimator, but the SymbolView does not override invert() "
        "and its lists_symbols() is false");
  const std::size_t tested_count = tested_readings();
  for (std::size_t x = 0; x < symbols(); ++x)
    symbol_probabilities[x] = value_probabilities[x / tested_count * readings() + x % tested_count];
}

Description SymbolView::describe_as(std::string_view type) const {
  return Description::make_typed(type, {{"period", turns()}, {"value_count", readings()}});
}

SymbolViewPointer make_identity_view(std::size_t symbol_count) {
  return std::make_shared<IdentityView>(symbol_count);
}

SymbolViewPointer watched_blocks(std::size_t symbol_count, std::size_t block_size) {
  return std::make_shared<BlockView>(symbol_count, block_size);
}

SymbolViewPointer make_random_partitions(std::size_t symbol_count, std::size_t partition_count,
                                         std::size_t part_count) {
  return std::make_shared<RandomPartitionView>(symbol_count, partition_count, part_count);
}

SymbolViewPointer make_signed_blocks(std::size_t symbol_count, std::size_t block_size) {
  return std::make_shared<SignedBlockView>(symbol_count, block_size);
}

}  // namespace sotto
