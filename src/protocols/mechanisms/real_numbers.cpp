// Mechanisms that send a real number, with no noise.

#include <cmath>
#include <utility>

#include "protocols/mechanisms/square_cdf.hpp"
#include "sotto/protocols/mechanism.hpp"
#include "stats/tabulated.hpp"

namespace sotto {
namespace {

class IdentityMechanism final : public Mechanism {
 public:
  explicit IdentityMechanism(Merge merge) : merge_(merge) {}

  void encode(Stream& /*noise*/, std::span<DoubleRow> /*features*/) const override {}
  [[nodiscard]] double work() const override { return 0.5; }
  [[nodiscard]] bool sends_readings() const override { return true; }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("identity");
  }
  [[nodiscard]] Merge merge() const override { return merge_; }

  [[nodiscard]] std::optional<AggregateSampler> totals(
      FeatureDistribution& distribution, std::int64_t /*machine_count*/) const override {
    auto* summable = dynamic_cast<SummableDistribution*>(&distribution);
    if (summable == nullptr || merge_ != Merge::sum) return {};
    return AggregateSampler{
        [=](TileStreams& streams, auto contributor_counts, auto totals) {
          summable->draw_sums(streams.data, contributor_counts, totals);
        },
        [=](double contributor_count) { return summable->estimate_sum_cost(contributor_count); },
        true};
  }

 private:
  Merge merge_;
};

class NormScore final : public Mechanism {
 public:
  NormScore(double degrees, ScalarFunction score, Merge merge)
      : score_(std::move(score)), table_(degrees, score_), merge_(merge) {}

  void encode(Stream& /*noise*/, std::span<DoubleRow> features) const override {
    table_.apply(features);
  }
  [[nodiscard]] double work() const override { return merge_ == Merge::log_sum_exp ? 4 : 2; }
  [[nodiscard]] Merge merge() const override { return merge_; }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("score", {{"function", score_.describe()}});
  }

 private:
  ScalarFunction score_;
  TabulatedScore table_;
  Merge merge_;
};

class CentredNormalCdf final : public Mechanism {
 public:
  void encode(Stream& /*noise*/, std::span<DoubleRow> features) const override {
    for (DoubleRow& row : features) {
      DoubleRow cdf_values = lanewise([](double z) { return z * z; }, row);
      square_cdf_.apply({&cdf_values, 1});
      row =
          lanewise([](double cdf, double z) { return std::copysign(cdf / 2, z); }, cdf_values, row);
    }
  }
  [[nodiscard]] double work() const override { return 3; }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("centred_normal_cdf");
  }

 private:
  TabulatedScore square_cdf_ = make_square_cdf_table();
};

}  // namespace

MechanismPointer make_identity_mechanism(Merge merge) {
  return std::make_shared<IdentityMechanism>(merge);
}

MechanismPointer make_norm_score(std::int64_t dimension, ScalarFunction score, Merge merge) {
  return std::make_shared<NormScore>(dimension, std::move(score), merge);
}

MechanismPointer make_centred_normal_cdf() {
  return std::make_shared<CentredNormalCdf>();
}

}  // namespace sotto
