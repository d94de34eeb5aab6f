#include "protocols/tuned/sender.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "protocols/mechanisms/quantiser.hpp"
#include "protocols/mechanisms/sign_vote.hpp"
#include "protocols/tuned/approximations.hpp"
#include "sotto/theory/privacy.hpp"
#include "stats/clipped_normal.hpp"
#include "stats/distributions.hpp"

namespace sotto::tuned {
namespace {

/// This level count retains 99.9% of a normal feature's information.
constexpr int kMaxLevels = 64;
/// A finite message gains nothing from a larger epsilon.
constexpr double kMaxUsefulEpsilon = 20;
/// A smaller clip gains under 0.1%, and a larger one serves no signal that a norm would not.
constexpr double kMinClip = 0.05;
constexpr double kMaxClip = 30;

/// Rounds `number` to the third significant digit of `scale`, so that a description states the
/// exact value in use.
double round_to_scale(double number, double scale) {
  const double units = std::pow(10, 2 - std::floor(std::log10(scale)));
  return std::round(number * units) / units;
}

/// A fit, within 1%, to the best even step for a standard normal.
double approximate_optimal_step(int levels) {
  return (2.64 + 0.968 * std::log(levels)) / levels;
}

/// Returns the clip t that maximises slope^2 / (variance + `noise` * t^2) for a clipped standard
/// normal. It solves noise * t = 2 (phi(t) - t Phi(-t)) by Newton's method, which converges
/// monotonically from 0.
double find_optimal_clip(double noise) {
  double clip = 0;
  for (double step = 1; step > 1e-3 && clip < 5; clip += step) {
    const double outside = 2 * normal_cdf(-clip);
    step = (2 * normal_density(clip) - clip * (outside + noise)) / (outside + noise);
  }
  return clip;
}

void add_atom(std::array<double, 4>& moments, double value, double probability) {
  for (double& moment : moments) moment += probability *= value;
}

/// A quantised coordinate of Z or, given a dimension, its squared norm.
class QuantiserEncoder final : public CandidateEncoder {
 public:
  QuantiserEncoder(std::int64_t feature_count, const Quantiser& quantiser, double samples,
                   double norm_dimension = 0)
      : CandidateEncoder(feature_count),
        quantiser_(quantiser),
        sample_size_(samples),
        dimension_(norm_dimension) {}

  [[nodiscard]] Cumulants compute_cumulants(double signal) const override {
    std::array<double, 4> moments{};
    visit_levels(signal, [&](int level, double p) { add_atom(moments, level - centre(), p); });
    return Cumulants::from_moments(moments);
  }
  [[nodiscard]] std::vector<double> compute_pmf(double signal) const override {
    std::vector<double> result(quantiser_.levels);
    visit_levels(signal, [&](int level, double probability) { result[level] = probability; });
    return result;
  }
  [[nodiscard]] double centre() const override { return (quantiser_.levels - 1) / 2.0; }
  [[nodiscard]] MechanismPointer make_mechanism() const override {
    return make_quantiser_mechanism(quantiser_);
  }

  [[nodiscard]] std::string format_description() const override {
    const char* reading = dimension_ > 0 ? "|Z|^2" : "Z_i";
    std::string summary =
        quantiser_.levels == 2
            ? std::format("whether {} > {:.10g}", reading, quantiser_.first_cut)
            : std::format("how many of {} cuts from {:.10g} in steps of {:.10g} are below {}",
                          quantiser_.levels - 1, quantiser_.first_cut, quantiser_.step, reading);
    if (quantiser_.keep_odds == kUnlimited) return summary;
    return std::format("{} by randomised response at epsilon {:.6g}", summary,
                       std::log1p(quantiser_.levels * quantiser_.keep_odds));
  }

 private:
  template <class Visitor>
  void visit_levels(double signal, Visitor visit) const {
    const int cuts = quantiser_.levels - 1;
    const double shift = std::sqrt(sample_size_) * signal;
    double previous_tail = 1;
    DoubleRow block{};
    for (int i = 0; i < cuts; ++i) {
      const std::size_t lane = i % kLanes;
      if (dimension_ > 0) {
        block[lane] = approximate_norm_tail(dimension_, shift * shift, quantiser_.cut(i));
      } else if (lane == 0) {
        for (int k = 0; k < std::ssize(block); ++k) block[k] = shift - quantiser_.cut(i + k);
        apply_normal_cdf({&block, 1});
      }
      const double above = quantiser_.compute_probability_above(i, block[lane]);
      visit(i, previous_tail - above);
      previous_tail = above;
    }
    visit(cuts, previous_tail);
  }

  Quantiser quantiser_;
  double sample_size_;
  double dimension_;
};

class SignVoteEncoder final : public CandidateEncoder {
 public:
  SignVoteEncoder(std::int64_t feature_count, const SignVote& vote)
      : CandidateEncoder(feature_count), vote_(vote) {}

  [[nodiscard]] Cumulants compute_cumulants(double signal) const override {
    const double vote_bias = compute_bias(signal);
    return Cumulants::from_moments({vote_bias, 0.25, vote_bias / 4, 0.0625});
  }
  [[nodiscard]] std::vector<double> compute_pmf(double signal) const override {
    const double vote_bias = compute_bias(signal);
    return {0.5 - vote_bias, 0.5 + vote_bias};
  }
  [[nodiscard]] double centre() const override { return 0.5; }
  [[nodiscard]] double clip() const override { return SignVote::kClip; }
  [[nodiscard]] MechanismPointer make_mechanism() const override { return make_sign_vote(vote_); }
  [[nodiscard]] std::string format_description() const override {
    return std::format("a vote on the observations' signs at epsilon {:.6g}", vote_.epsilon);
  }

 private:
  // Except for small samples, the vote margin is approximated as normal and the noise as Laplace.
  [[nodiscard]] double compute_bias(double signal) const {
    if (vote_.samples <= 12) return vote_.compute_bias(signal);
    const double fraction = normal_cdf(signal);
    const double sd = std::max(std::sqrt(vote_.samples * fraction * (1 - fraction)), 0.01);
    const double margin = vote_.samples * (fraction - 0.5) / sd;
    const double rate = vote_.epsilon * sd;
    const auto compute_flip_probability = [rate](double x) {
      return std::exp(rate * (rate / 2 - x) + log_normal_tail(rate - x)) / 2;
    };
    return normal_cdf(margin) - 0.5 - compute_flip_probability(margin) +
           compute_flip_probability(-margin);
  }

  SignVote vote_;
};

/// gain * (a clipped sum) + Laplace noise or, given a delta, Gaussian noise.
class AdditiveNoiseEncoder final : public CandidateEncoder {
 public:
  AdditiveNoiseEncoder(std::int64_t feature_count, double samples, double clip, double gain,
                       double delta)
      : CandidateEncoder(feature_count),
        sample_size_(samples),
        clip_(clip),
        gain_(gain),
        delta_(delta) {}

  [[nodiscard]] Cumulants compute_cumulants(double signal) const override {
    const ClippedNormal term(signal, clip_);
    const auto [mean, variance, third, fourth] = term.inside;
    const double square = mean * mean;
    std::array<double, 4> moments{
        mean, variance + square, third + mean * (3 * variance + square),
        fourth + 4 * mean * third + 3 * variance * variance + square * (6 * variance + square)};
    for (double& moment : moments) {
      moment = term.probability_inside > 1e-12 ? moment * term.probability_inside : 0;
    }
    add_atom(moments, -clip_, term.probability_below);
    add_atom(moments, clip_, 1 - term.probability_below - term.probability_inside);
    Cumulants sum = delta_ > 0 ? Cumulants{0, 1, 0, 0} : Cumulants{0, 2, 0, 12};
    sum.add(scale_cumulants(Cumulants::from_moments(moments), gain_), sample_size_);
    return sum;
  }
  [[nodiscard]] double clip() const override { return clip_; }
  [[nodiscard]] MechanismPointer make_mechanism() const override {
    return delta_ > 0 ? gaussian_noise(gain_, delta_) : laplace_noise(gain_);
  }
  [[nodiscard]] std::string format_description() const override {
    return std::format("{:.6g} times the sum of the observations clipped at {:.10g} plus {}", gain_,
                       clip_, delta_ > 0 ? "standard normal noise" : "Laplace noise of scale 1");
  }

 private:
  double sample_size_;
  double clip_;
  double gain_;
  double delta_;
};

}  // namespace

double MachineGroup::get_gaussian_sensitivity() const {
  if (gaussian_sensitivity_ == 0) {
    gaussian_sensitivity_ = compute_safe_gaussian_ratio(budget_.epsilon, budget_.delta);
  }
  return gaussian_sensitivity_;
}

bool MachineGroup::supports_method(Method method) const {
  if (method == Method::quantiser) return true;
  if (!is_private()) return false;
  if (method == Method::vote) return sample_size_ <= SignVote::kMaxSamples;
  return method == Method::laplace || budget_.delta > 0;
}

double MachineGroup::get_epsilon_per_feature(std::int64_t feature_count) const {
  return std::min(budget_.epsilon / static_cast<double>(feature_count), kMaxUsefulEpsilon);
}

double MachineGroup::keep_odds(int levels, std::int64_t feature_count) const {
  return is_private() ? std::expm1(get_epsilon_per_feature(feature_count)) / levels : kUnlimited;
}

// Under privacy, rounding loses about 1 / K^2 and random levels about K e^-epsilon.
int MachineGroup::get_level_count(std::int64_t feature_count) const {
  const double levels =
      is_private() ? std::round(1.15 * std::exp(get_epsilon_per_feature(feature_count) / 3))
                   : std::floor(std::exp2(budget_.bits / static_cast<double>(feature_count)));
  return static_cast<int>(std::clamp<double>(levels, 2, kMaxLevels));
}

CandidateEncoderPointer MachineGroup::make_coordinate_encoder(Method method,
                                                              std::int64_t requested_count,
                                                              std::int64_t max_count,
                                                              double scale_factor) const {
  const double n = sample_size_;
  if (method == Method::quantiser) {
    const int levels = get_level_count(requested_count);
    // Remaining bits are spent on more coordinates.
    const double affordable_count = std::floor(budget_.bits / std::log2(levels));
    const std::int64_t feature_count =
        is_private() ? requested_count
                     : std::llround(std::min<double>(affordable_count, max_count));
    const double step = round_to_scale(scale_factor * approximate_optimal_step(levels),
                                       scale_factor * approximate_optimal_step(levels));
    const Quantiser quantiser{levels, step * (2 - levels) / 2, step,
                              keep_odds(levels, feature_count)};
    return std::make_shared<QuantiserEncoder>(feature_count, quantiser, n);
  }
  if (method == Method::vote) {
    return std::make_shared<SignVoteEncoder>(requested_count,
                                             SignVote{n, get_epsilon_per_feature(requested_count)});
  }
  const bool is_gaussian = method == Method::gaussian;
  const double sensitivity = is_gaussian ? get_gaussian_sensitivity() / std::sqrt(requested_count)
                                         : budget_.epsilon / static_cast<double>(requested_count);
  const double noise = (is_gaussian ? 4 : 8) / (n * sensitivity * sensitivity);
  const double unrounded_clip =
      std::min(scale_factor * std::max(find_optimal_clip(noise), kMinClip), kMaxClip);
  const double clip = std::max(round_to_scale(unrounded_clip, unrounded_clip), kMinClip);
  return std::make_shared<AdditiveNoiseEncoder>(requested_count, n, clip, sensitivity / (2 * clip),
                                                is_gaussian ? budget_.delta : 0);
}

CandidateEncoderPointer MachineGroup::make_norm_encoder(std::int64_t dimension, int max_level_count,
                                                        double score, double scale_factor) const {
  const auto d = static_cast<double>(dimension);
  const int levels = std::min(get_level_count(1), max_level_count);
  const double sd = std::sqrt(2 * d);
  const double step = round_to_scale(scale_factor * approximate_optimal_step(levels) * sd,
                                     scale_factor * approximate_optimal_step(levels) * sd);
  const double middle = SquareSum::from_chi_square(d, 0).compute_quantile(score);
  const Quantiser quantiser{levels, round_to_scale(middle + step * (2 - levels) / 2, sd / 10), step,
                            keep_odds(levels, 1)};
  return std::make_shared<QuantiserEncoder>(1, quantiser, sample_size_, d);
}

Response MachineGroup::compute_response(const CandidateEncoder& encoder, View::Kind kind) const {
  const double small_signal = 0.05 / std::sqrt(sample_size_);
  const Cumulants null = encoder.compute_cumulants(0);
  const double mean_shift =
      std::max(encoder.compute_cumulants(small_signal).mean - null.mean, 1e-100);
  if (kind != View::Kind::norm) return {mean_shift / small_signal, null.variance, encoder.centre()};
  return {mean_shift / (small_signal * small_signal), std::max(null.variance, 1e-100),
          encoder.centre() + null.mean};
}

}  // namespace sotto::tuned
