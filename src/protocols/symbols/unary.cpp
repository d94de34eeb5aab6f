// One noisy bit for each value: RAPPOR and its optimised form.

#include "sotto/protocols/symbol_mechanism.hpp"
#include "stats/odds.hpp"

namespace sotto {
namespace {

/// Given the number of machines with each value, a counter is the sum of two independent binomials.
class UnaryCountSampler final : public CountSampler {
 public:
  UnaryCountSampler(const SymbolMechanism::Form& form, SamplingMethod method)
      : form_(form), method_(method), value_sampler_(make_count_sampler(form.readings, method)) {}

  void prepare(std::span<const DoubleRow> probabilities) override {
    value_sampler_->prepare(probabilities);
  }

  void count(Stream& stream, std::size_t distribution_index, double draw_count,
             std::span<DoubleRow> counts) override {
    value_sampler_->count(stream, distribution_index, draw_count, counts);
    for (DoubleRow& row : counts) {
      const DoubleRow others = lanewise([=](double own) { return draw_count - own; }, row);
      row = count_successes(stream, method_, row, DoubleRow::all(form_.own_support));
      row += count_successes(stream, method_, others, DoubleRow::all(form_.other_support));
    }
  }

  [[nodiscard]] double work(double draw_count) const override {
    const double cost_per_value = 24 + (method_ == SamplingMethod::per_draw ? draw_count / 16 : 0);
    return value_sampler_->work(draw_count) + cost_per_value * static_cast<double>(form_.readings);
  }

 private:
  SymbolMechanism::Form form_;
  SamplingMethod method_;
  std::unique_ptr<CountSampler> value_sampler_;
};

class UnaryEncoding final : public SymbolMechanism {
 public:
  // Changing the value changes the distributions of two bits, whose likelihood ratios multiply to
  // at most the odds ratio.
  UnaryEncoding(std::size_t value_count, double own, double other)
      : SymbolMechanism(
            {value_count, value_count, {}, sigmoid(own), sigmoid(other), own - other, true}),
        own_log_odds_(own),
        other_log_odds_(other) {}

  [[nodiscard]] double log_probability(std::uint32_t value,
                                       const SparseMessage& report) const override {
    const bool has_own = report.has(value);
    const auto one_count = static_cast<double>(report.marks().size() - (has_own ? 1 : 0));
    const double zero_count = static_cast<double>(form().readings - 1) - one_count;
    return log_sigmoid(has_own ? own_log_odds_ : -own_log_odds_) +
           one_count * log_sigmoid(other_log_odds_) + zero_count * log_sigmoid(-other_log_odds_);
  }
  [[nodiscard]] Description describe() const override { return describe_as("unary_encoding"); }

  [[nodiscard]] std::unique_ptr<CountSampler> shortcut(SamplingMethod method,
                                                       double /*report_count*/) const override {
    return std::make_unique<UnaryCountSampler>(form(), method);
  }

 private:
  void encode(Draws& noise, std::uint32_t value, SparseMessage& report) const override {
    for (std::uint32_t x = 0; x < form().readings; ++x) {
      if (draw_bernoulli(noise, x == value ? form().own_support : form().other_support))
        report.mark(x);
    }
  }

  double own_log_odds_;
  double other_log_odds_;
};

}  // namespace

SymbolMechanismPointer unary_encoding(std::size_t value_count, double own_log_odds,
                                      double other_log_odds) {
  return std::make_shared<UnaryEncoding>(value_count, own_log_odds, other_log_odds);
}

}  // namespace sotto
