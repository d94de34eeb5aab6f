#include "stats/odds.hpp"
#include "theory/bisection.hpp"
#include "theory/channels/searches.hpp"

namespace sotto::channels {
namespace {

/// The gap between the two log odds is searched on a logarithmic scale, where no probability
/// underflows.
constexpr double kMinGap = 1e-18;
constexpr double kMaxGap = 600;

/// The privacy loss of a Bernoulli variable with `log_odds` against one whose log odds are `gap`
/// lower. The loss is `max_loss_` on a success, and `gap` less on a failure.
class BernoulliPrivacyLoss {
 public:
  BernoulliPrivacyLoss(double log_odds, double gap)
      : log_odds_(log_odds),
        gap_(gap),
        failure_probability_(sigmoid(-log_odds)),
        max_loss_(std::log1p(failure_probability_ * std::expm1(gap))) {}

  /// The Renyi divergence of order 1 + t.
  [[nodiscard]] double compute_renyi(double t) const {
    if (t == 0) return compute_tilted_mean(0);
    const double change = failure_probability_ * std::expm1(-gap_ * t);
    if (change > -0.5) return max_loss_ + std::log1p(change) / t;
    return max_loss_ +
           std::log(sigmoid(log_odds_) + failure_probability_ * std::exp(-gap_ * t)) / t;
  }

  /// Whether compute_renyi(t) <= rho (1 + t) for all t. The excess times t starts at 0 and is
  /// concave, convex and concave again, so its first slope and its last peak decide.
  [[nodiscard]] bool is_concentrated(double rho) const {
    if (compute_renyi(0) > rho) return false;
    if (gap_ * gap_ <= 8 * rho) return true;
    const double inflection =
        std::max(0.0, (2 * std::acosh(gap_ / std::sqrt(8 * rho)) - log_odds_) / gap_);
    const double peak = find_last_true(inflection, inflection + max_loss_ / rho, [&](double t) {
      return compute_tilted_mean(t) > rho * (1 + 2 * t);
    });
    return compute_renyi(peak) <= rho * (1 + peak);
  }

 private:
  /// The slope of t * compute_renyi(t).
  [[nodiscard]] double compute_tilted_mean(double t) const {
    return max_loss_ - gap_ * sigmoid(-log_odds_ - gap_ * t);
  }

  double log_odds_;
  double gap_;
  double failure_probability_;
  double max_loss_;
};

bool is_within(const LocalPrivacy& privacy, const BernoulliPrivacyLoss& loss) {
  if (privacy.kind == LocalPrivacy::Kind::renyi) {
    return loss.compute_renyi(privacy.order - 1) <= privacy.budget;
  }
  return loss.is_concentrated(privacy.budget);
}

}  // namespace

PrivateBit make_boundary_channel(const LocalPrivacy& privacy, double centre) {
  const auto is_private = [&](double log_gap) {
    const double gap = std::exp(log_gap);
    return is_within(privacy, {gap / 2 + centre, gap}) &&
           is_within(privacy, {gap / 2 - centre, gap});
  };
  const double half =
      privacy.budget == 0
          ? 0
          : std::exp(find_last_true(std::log(kMinGap), std::log(kMaxGap), is_private)) / 2;
  return {.keep = {sigmoid(half - centre), sigmoid(half + centre)},
          .other = {sigmoid(centre - half), sigmoid(-centre - half)}};
}

}  // namespace sotto::channels
