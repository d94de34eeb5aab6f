// Private mechanisms that add noise to a clipped sum.

#include <algorithm>
#include <cmath>

#include "sotto/protocols/mechanism.hpp"
#include "sotto/random/samplers.hpp"
#include "sotto/theory/privacy.hpp"

namespace sotto {
namespace {

/// gain * feature + noise, for noise that is a normal with a possibly random scale.
class AddedNoise : public Mechanism {
 public:
  explicit AddedNoise(double gain) : gain_(gain) {}

  void encode(Stream& noise, std::span<DoubleRow> features) const final {
    add_noise(noise, 1, features);
  }

  [[nodiscard]] std::optional<AggregateSampler> totals(FeatureDistribution& distribution,
                                                       std::int64_t /*machine_count*/) const final {
    auto* summable = dynamic_cast<SummableDistribution*>(&distribution);
    if (summable == nullptr) return {};
    const auto draw = [this, summable](TileStreams& streams, auto contributor_counts, auto totals) {
      summable->draw_sums(streams.data, contributor_counts, totals);
      for (std::size_t first = 0, last = 0; first < totals.size(); first = last) {
        while (last < totals.size() && contributor_counts[last] == contributor_counts[first])
          ++last;
        add_noise(streams.noise, contributor_counts[first], totals.subspan(first, last - first));
      }
    };
    return AggregateSampler{draw,
                            [=](double contributor_count) {
                              return summable->estimate_sum_cost(contributor_count) + 4;
                            },
                            true};
  }

 protected:
  [[nodiscard]] double get_gain() const { return gain_; }
  /// Returns the maximum change of one message when one observation is replaced.
  [[nodiscard]] double compute_sensitivity(const View& view) const { return 2 * view.clip * gain_; }

 private:
  /// The standard deviations, given the scale, of sums of `term_count` draws of the noise.
  virtual void draw_scales(Stream& noise, double term_count, std::span<DoubleRow> scales) const = 0;

  void add_noise(Stream& noise, double term_count, std::span<DoubleRow> rows) const {
    std::array<FloatRow, 32> normals;
    std::array<DoubleRow, 32> scales;
    for (std::size_t first = 0; first < rows.size(); first += normals.size()) {
      const std::size_t count = std::min(normals.size(), rows.size() - first);
      draw_normals(noise, {normals.data(), count});
      draw_scales(noise, term_count, {scales.data(), count});
      mix_in_normals(rows.subspan(first, count), gain_, normals.data(), scales.data());
    }
  }

  double gain_;
};

class LaplaceNoise final : public AddedNoise {
 public:
  using AddedNoise::AddedNoise;

  [[nodiscard]] double work() const override { return 6; }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("laplace_noise", {{"gain", get_gain()}});
  }
  [[nodiscard]] Budget privacy(const View& view) const override {
    return {.epsilon = static_cast<double>(view.per_machine) * compute_sensitivity(view)};
  }

 private:
  // A sum of k Laplace draws is normal, given a variance that is chi-square with 2k degrees.
  void draw_scales(Stream& noise, double term_count, std::span<DoubleRow> scales) const override {
    draw_chi_squares(noise, 2 * term_count, scales);
    for (DoubleRow& row : scales) row = lanewise([](double x) { return std::sqrt(x); }, row);
  }
};

class GaussianNoise final : public AddedNoise {
 public:
  GaussianNoise(double gain, double delta) : AddedNoise(gain), delta_(delta) {}

  [[nodiscard]] double work() const override { return 2; }
  [[nodiscard]] Description describe() const override {
    return Description::make_typed("gaussian_noise", {{"gain", get_gain()}});
  }
  [[nodiscard]] Budget privacy(const View& view) const override {
    if (!view.clips()) return {};
    const double ratio = std::sqrt(view.per_machine) * compute_sensitivity(view);
    return {.epsilon = compute_gaussian_epsilon(ratio, delta_),
            .delta = std::min(delta_, compute_gaussian_delta(ratio, 0))};
  }

 private:
  void draw_scales(Stream& /*noise*/, double term_count,
                   std::span<DoubleRow> scales) const override {
    set_all(scales, std::sqrt(term_count));
  }

  double delta_;
};

}  // namespace

MechanismPointer laplace_noise(double gain) {
  return std::make_shared<LaplaceNoise>(gain);
}

MechanismPointer gaussian_noise(double gain, double delta) {
  return std::make_shared<GaussianNoise>(gain, delta);
}

}  // namespace sotto
