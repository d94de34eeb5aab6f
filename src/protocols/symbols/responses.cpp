// Mechanisms whose report has exactly one index.

#include <algorithm>
#include <bit>
#include <cmath>

#include "protocols/symbols/walsh_hadamard.hpp"
#include "sotto/protocols/symbol_mechanism.hpp"
#include "stats/odds.hpp"

namespace sotto {
namespace {

/// Derives both aggregate samplers from the probabilities of the messages.
class SingleIndexMechanism : public SymbolMechanism {
 public:
  using SymbolMechanism::SymbolMechanism;

  [[nodiscard]] std::unique_ptr<CountSampler> shortcut(SamplingMethod method,
                                                       double /*report_count*/) const final {
    return std::make_unique<Sampler>(*this, method);
  }

 private:
  class Sampler final : public CountSampler {
   public:
    Sampler(const SingleIndexMechanism& mechanism, SamplingMethod method)
        : mechanism_(&mechanism),
          message_sampler_(make_count_sampler(mechanism.form().tallies, method)) {}

    void prepare(std::span<const DoubleRow> probabilities) override {
      const Form& form = mechanism_->form();
      if (form.counts_are_support && form.other_support == 0)
        return message_sampler_->prepare(probabilities);
      const std::size_t distribution_count = probabilities.size() / form.readings;
      const std::span message_pmfs = probabilities_.take(distribution_count * form.tallies);
      for (std::size_t distribution_index = 0; distribution_index < distribution_count;
           ++distribution_index) {
        mechanism_->compute_message_probabilities(
            probabilities.subspan(distribution_index * form.readings, form.readings),
            message_pmfs.subspan(distribution_index * form.tallies, form.tallies));
      }
      message_sampler_->prepare(message_pmfs);
    }
    void count(Stream& stream, std::size_t distribution_index, double draw_count,
               std::span<DoubleRow> counts) override {
      message_sampler_->count(stream, distribution_index, draw_count, counts);
    }
    [[nodiscard]] double work(double draw_count) const override {
      return message_sampler_->work(draw_count);
    }

   private:
    const SingleIndexMechanism* mechanism_;
    std::unique_ptr<CountSampler> message_sampler_;
    Scratch<DoubleRow> probabilities_;
  };

  virtual void compute_message_probabilities(std::span<const DoubleRow> value_probabilities,
                                             std::span<DoubleRow> message_pmf) const = 0;
};

class RandomisedResponse final : public SingleIndexMechanism {
 public:
  RandomisedResponse(std::size_t value_count, double epsilon)
      : SingleIndexMechanism(make_form(value_count, epsilon)) {}

  [[nodiscard]] double log_probability(std::uint32_t value,
                                       const SparseMessage& report) const override {
    return std::log(form().own_support) - (report.has(value) ? 0 : form().epsilon);
  }
  [[nodiscard]] Description describe() const override { return describe_as("randomised_response"); }

 private:
  static Form make_form(std::size_t value_count, double epsilon) {
    const double keep_probability = sigmoid(epsilon - std::log(value_count - 1));
    return {value_count, value_count, 1, keep_probability, keep_probability * std::exp(-epsilon),
            epsilon,     true};
  }

  void encode(Draws& noise, std::uint32_t value, SparseMessage& report) const override {
    if (form().other_support == 0 || draw_bernoulli(noise, form().own_support))
      return report.mark(value);
    const std::uint32_t other = noise.below(static_cast<std::uint32_t>(form().readings - 1));
    report.mark(other < value ? other : other + 1);
  }

  void compute_message_probabilities(std::span<const DoubleRow> value_probabilities,
                                     std::span<DoubleRow> message_pmf) const override {
    const auto get_message_probability = [own = form().own_support,
                                          other = form().other_support](double probability) {
      return other + (own - other) * probability;
    };
    std::ranges::transform(value_probabilities, message_pmf.begin(), [&](const DoubleRow& row) {
      return lanewise(get_message_probability, row);
    });
  }
};

/// Acharya, Sun and Zhang, "Hadamard response". A column supports the values whose rows have +1 in
/// it.
class HadamardResponse final : public SingleIndexMechanism {
 public:
  HadamardResponse(std::size_t value_count, double epsilon)
      : SingleIndexMechanism(
            {value_count, std::bit_ceil(value_count + 1), 1, sigmoid(epsilon), 0.5, epsilon}) {}

  [[nodiscard]] double log_probability(std::uint32_t value,
                                       const SparseMessage& report) const override {
    const double sign = is_negative_entry(value + 1, report.marks()[0]) ? -1 : 1;
    return log_sigmoid(sign * form().epsilon) - std::log(static_cast<double>(form().tallies) / 2);
  }
  [[nodiscard]] Description describe() const override { return describe_as("hadamard_response"); }

  void count_support(std::span<DoubleRow> counts, const DoubleRow& report_count) const override {
    apply_walsh_hadamard(counts);
    for (std::size_t x = 0; x < form().readings; ++x) {
      counts[x] = lanewise([](double total, double signed_sum) { return (total + signed_sum) / 2; },
                           report_count, counts[x + 1]);
    }
  }

 private:
  // Flipping a bit that is set in `row` maps a uniform column to one of the opposite sign.
  void encode(Draws& noise, std::uint32_t value, SparseMessage& report) const override {
    const std::uint32_t row = value + 1;
    const std::uint32_t column = noise.below(static_cast<std::uint32_t>(form().tallies));
    const bool must_flip =
        is_negative_entry(row, column) == draw_bernoulli(noise, form().own_support);
    report.mark(column ^ (row & -row) * (must_flip ? 1U : 0U));
  }

  void compute_message_probabilities(std::span<const DoubleRow> value_probabilities,
                                     std::span<DoubleRow> message_pmf) const override {
    std::ranges::fill(message_pmf, DoubleRow{});
    std::ranges::copy(value_probabilities, message_pmf.begin() + 1);
    apply_walsh_hadamard(message_pmf);
    const auto get_message_probability =
        [tilt = 2 * form().own_support - 1,
         uniform_probability = 1 / static_cast<double>(form().tallies)](double signed_sum) {
          return std::max(0.0, uniform_probability * (1 + tilt * signed_sum));
        };
    for (DoubleRow& row : message_pmf) row = lanewise(get_message_probability, row);
  }
};

}  // namespace

SymbolMechanismPointer randomised_response(std::size_t value_count, double epsilon) {
  return std::make_shared<RandomisedResponse>(value_count, epsilon);
}

SymbolMechanismPointer hadamard_response(std::size_t value_count, double epsilon) {
  return std::make_shared<HadamardResponse>(value_count, epsilon);
}

}  // namespace sotto
