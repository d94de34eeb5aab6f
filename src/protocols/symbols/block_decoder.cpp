// Distributed simulation: Acharya, Canonne and Tyagi, "Inference under information constraints II".

#include <algorithm>
#include <functional>

#include "sotto/protocols/symbols.hpp"

namespace sotto {
namespace {

/// Two machines are assigned to each block of symbols, and the decoder drops each message with
/// probability 1/2. It outputs x if exactly one of the blocks' first machines has a retained
/// message, that message is x, and the same block's second machine has none. This has probability
/// p_x / 2 times the product of 1 - p(block) / 2 over all blocks: proportional to p_x, and at least
/// 1/4 in total.
class PairedBlockDecoder final : public BlockDecoder {
 public:
  PairedBlockDecoder(std::size_t symbol_count, std::size_t block_size)
      : symbol_count_(symbol_count),
        block_size_(block_size),
        block_count_((symbol_count + block_size - 1) / block_size) {}

  [[nodiscard]] std::int64_t get_machines_per_block() const override {
    return static_cast<std::int64_t>(2 * block_count_);
  }

  std::uint32_t decode(Draws& draws, std::span<const std::uint32_t> indices) const override {
    const auto is_retained = [&](std::size_t machine) {
      return indices[machine] != block_size_ && draw_bernoulli(draws, kKeepProbability);
    };
    std::size_t retained_count = 0;
    std::size_t block = 0;
    for (std::size_t machine = 0; machine < block_count_; ++machine) {
      if (!is_retained(machine)) continue;
      ++retained_count;
      block = machine;
    }
    const bool aborts = retained_count != 1 || is_retained(block_count_ + block);
    return static_cast<std::uint32_t>(aborts ? symbol_count_
                                             : block * block_size_ + indices[block]);
  }

  void probabilities(std::span<const DoubleRow> value_probabilities,
                     std::span<DoubleRow> outcome_probabilities) const override {
    DoubleRow success = DoubleRow::all(0.5);
    for (std::size_t block = 0; block < block_count_; ++block) {
      success = lanewise(
          [](double product, double outside_probability) {
            return product * (1 + outside_probability) / 2;
          },
          success, value_probabilities[block * (block_size_ + 1) + block_size_]);
    }
    for (std::size_t x = 0; x < symbol_count_; ++x) {
      outcome_probabilities[x] =
          lanewise(std::multiplies(), success, value_probabilities[x + x / block_size_]);
    }
    outcome_probabilities.back() =
        lanewise([](double probability) { return 1 - probability; }, success);
  }

  [[nodiscard]] Description describe() const override {
    return Description::make_typed("block_decoder",
                                   {{"machines_per_block", get_machines_per_block()},
                                    {"block_size", block_size_},
                                    {"keep_probability", kKeepProbability}});
  }

 private:
  /// probabilities() holds only for this value.
  static constexpr double kKeepProbability = 0.5;

  std::size_t symbol_count_;
  std::size_t block_size_;
  std::size_t block_count_;
};

}  // namespace

std::shared_ptr<const BlockDecoder> make_block_decoder(std::size_t symbol_count,
                                                       std::size_t block_size) {
  return std::make_shared<PairedBlockDecoder>(symbol_count, block_size);
}

}  // namespace sotto
