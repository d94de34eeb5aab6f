// Ye and Barg, "Optimal schemes for discrete distribution estimation under locally differential
// privacy".

#include <algorithm>
#include <cmath>
#include <functional>

#include "sotto/protocols/symbol_mechanism.hpp"
#include "stats/odds.hpp"

namespace sotto {
namespace {

/// Returns the probabilities that a subset of `size` among `value_count` values contains the input
/// value, and a given other value.
std::pair<double, double> compute_inclusion_probabilities(double value_count, double size,
                                                          double epsilon) {
  const double own = size / (size + (value_count - size) * std::exp(-epsilon));
  return {own, value_count > 1 ? (size - own) / (value_count - 1) : 0};
}

/// Returns the approximate number of distinct remaining subset sizes among many machines.
double estimate_active_state_count(const SymbolMechanism::Form& form) {
  const auto size = static_cast<double>(form.marks.value_or(1));
  return std::min(size, 4 * std::sqrt(size));
}

/// Draws all machines' subsets together, one value at a time. The rest of a machine's subset is
/// uniform once its input value has passed, and otherwise again a subset selection. So the state is
/// the number of machines of each kind with r elements still to choose, and its transitions are
/// binomial.
class SubsetCountSampler final : public CountSampler {
 public:
  explicit SubsetCountSampler(const SymbolMechanism::Form& form) : form_(form) {}

  void prepare(std::span<const DoubleRow> probabilities) override {
    hazards_.resize(probabilities.size());
    DoubleRow tail_probability{};
    for (std::size_t i = probabilities.size(); i-- > 0;) {
      if ((i + 1) % form_.readings == 0) tail_probability = {};
      tail_probability += probabilities[i];
      hazards_[i] = lanewise([](double mass, double tail) { return tail > 0 ? mass / tail : 1; },
                             probabilities[i], tail_probability);
    }
  }

  void count(Stream& stream, std::size_t distribution_index, double draw_count,
             std::span<DoubleRow> counts) override {
    std::size_t max_remaining = form_.marks.value_or(1);
    std::size_t min_remaining = max_remaining;
    states_.assign(max_remaining + 1, {});
    states_[max_remaining].waiting = DoubleRow::all(draw_count);
    const auto is_empty = [&](std::size_t r) {
      return states_[r].waiting == DoubleRow{} && states_[r].passed == DoubleRow{};
    };
    for (std::size_t x = 0; x < counts.size(); ++x) {
      counts[x] = {};
      for (std::size_t r = min_remaining; r <= max_remaining; ++r) {
        counts[x] += advance_state(stream, hazards_[distribution_index * counts.size() + x],
                                   counts.size() - x, r);
      }
      if (min_remaining > 1 && !is_empty(min_remaining - 1)) --min_remaining;
      while (max_remaining >= min_remaining && is_empty(max_remaining)) --max_remaining;
    }
  }

  [[nodiscard]] double work(double /*draw_count*/) const override {
    return 64 * estimate_active_state_count(form_) * static_cast<double>(form_.readings);
  }

 private:
  struct State {
    DoubleRow waiting{};
    DoubleRow passed{};
  };

  /// Returns how many of the machines with `r` elements to choose among `remaining_value_count`
  /// values choose the first.
  DoubleRow advance_state(Stream& stream, const DoubleRow& hazard,
                          std::size_t remaining_value_count, std::size_t r) {
    const auto draw_and_remove = [&](DoubleRow& from, const DoubleRow& probability) {
      const DoubleRow drawn_count =
          count_successes(stream, SamplingMethod::aggregate, from, probability);
      from = lanewise(std::minus(), from, drawn_count);
      return drawn_count;
    };
    const auto value_count = static_cast<double>(remaining_value_count);
    const auto size = static_cast<double>(r);
    const auto [own, other] = compute_inclusion_probabilities(value_count, size, form_.epsilon);
    State& state = states_[r];
    DoubleRow matching_count = draw_and_remove(state.waiting, hazard);
    DoubleRow chosen = draw_and_remove(state.passed, DoubleRow::all(size / value_count));
    chosen += draw_and_remove(matching_count, DoubleRow::all(own));
    state.passed += matching_count;
    states_[r - 1].passed += chosen;
    const DoubleRow by_others = draw_and_remove(state.waiting, DoubleRow::all(other));
    states_[r - 1].waiting += by_others;
    return chosen += by_others;
  }

  SymbolMechanism::Form form_;
  /// The probability of each value, given that it is none of the earlier ones.
  LargeVector<DoubleRow> hazards_;
  std::vector<State> states_;
};

class SubsetSelection final : public SymbolMechanism {
 public:
  SubsetSelection(std::size_t value_count, std::size_t size, double epsilon)
      : SymbolMechanism(make_form(value_count, size, epsilon)),
        size_(static_cast<std::uint32_t>(size)) {}

  [[nodiscard]] double log_probability(std::uint32_t value,
                                       const SparseMessage& report) const override {
    const auto others = static_cast<double>(form().readings - 1);
    return std::log(form().own_support) - log_choose(others, size_ - 1) -
           (report.has(value) ? 0 : form().epsilon);
  }
  [[nodiscard]] Description describe() const override { return describe_as("subset_selection"); }

  /// Few machines are faster to draw one by one.
  [[nodiscard]] std::unique_ptr<CountSampler> shortcut(SamplingMethod method,
                                                       double report_count) const override {
    auto sampler = std::make_unique<SubsetCountSampler>(form());
    if (method == SamplingMethod::per_draw || sampler->work(report_count) > report_count * work())
      return nullptr;
    return sampler;
  }

 private:
  static Form make_form(std::size_t value_count, std::size_t size, double epsilon) {
    const auto [own, other] = compute_inclusion_probabilities(static_cast<double>(value_count),
                                                              static_cast<double>(size), epsilon);
    return {value_count, value_count, size, own, other, epsilon, true};
  }

  // Floyd's algorithm, on the other values.
  void encode(Draws& noise, std::uint32_t value, SparseMessage& report) const override {
    const bool includes_input = draw_bernoulli(noise, form().own_support);
    if (includes_input) report.mark(value);
    const auto other = [=](std::uint32_t index) { return index < value ? index : index + 1; };
    const auto others = static_cast<std::uint32_t>(form().readings - 1);
    for (std::uint32_t last = others - size_ + (includes_input ? 1 : 0); last < others; ++last) {
      const std::uint32_t choice = other(noise.below(last + 1));
      report.mark(report.has(choice) ? other(last) : choice);
    }
  }

  std::uint32_t size_;
};

}  // namespace

SymbolMechanismPointer subset_selection(std::size_t value_count, std::size_t size, double epsilon) {
  if (size == 1) return randomised_response(value_count, epsilon);
  return std::make_shared<SubsetSelection>(value_count, size, epsilon);
}

}  // namespace sotto
