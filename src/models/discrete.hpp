#pragma once

#include "sotto/models/distribution.hpp"
#include "sotto/models/model.hpp"

namespace sotto {

/// Independent symbols. It has no FeatureDistribution, so no Gaussian aggregate sampler applies.
class SymbolPopulation final : public Population {
 public:
  SymbolPopulation(SymbolProbabilities null, CategoricalAlternative distribution)
      : null_(std::move(null)), lazy_alternative_(std::move(distribution)) {}

  [[nodiscard]] std::int64_t dimension() const override { return std::ssize(*null_); }
  void begin(Stream& signal) override;
  /// Throws: symbols are drawn from probabilities(), and vectors from averaged().
  void observe(Stream& data, std::span<FloatRow> rows) override;
  /// The root-transformed counts 2 (sqrt(N_x) - sqrt(n q_x)), where q is the null.
  [[nodiscard]] std::unique_ptr<Population> averaged(std::int64_t sample_size) const override;
  [[nodiscard]] std::optional<Estimand> estimand(Parameters& parameters) const override;
  [[nodiscard]] Description describe_observation() const override;
  [[nodiscard]] Description describe_reduction() const override;

  [[nodiscard]] const SymbolProbabilities& null() const { return null_; }
  /// The probabilities that the last begin() drew.
  [[nodiscard]] std::span<const DoubleRow> probabilities() const { return probabilities_; }
  [[nodiscard]] bool is_fixed() const { return lazy_alternative_.distribution().is_fixed(); }

 private:
  SymbolProbabilities null_;
  LazyCategoricalAlternative lazy_alternative_;
  LargeVector<DoubleRow> probabilities_;
};

Model discrete();

}  // namespace sotto
