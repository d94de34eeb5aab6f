#include "protocols/tuned/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "stats/distributions.hpp"

namespace sotto::tuned {
namespace {

/// The distribution of a sum of norm levels is computed exactly if its maximum is at most this.
constexpr double kMaxExactCount = 96;

}  // namespace

const RotationQuadratureCache::RotationQuadrature& RotationQuadratureCache::get_quadrature(
    std::int64_t directions) {
  const auto [it, is_new] = cache_.try_emplace(directions);
  if (is_new) {
    it->second = {make_fraction_quadrature(directions, dimension_, 11, 0.6),
                  make_fraction_quadrature(1, directions, 4, 1.2)};
  }
  return it->second;
}

PowerApproximation::PowerApproximation(const Problem& problem, const Candidate& candidate,
                                       RotationQuadratureCache& quadratures)
    : problem_(&problem), kind_(candidate.kind) {
  double message_count = 0;
  double log_probability_of_maximum = 0;
  for (std::size_t i = 0; i < problem.groups.size(); ++i) {
    const MachineGroup& group = problem.groups[i];
    const CandidateEncoderPointer& encoder = candidate.encoders[i];
    const double count = group.machines() * encoder->feature_count();
    const Response response = group.compute_response(*encoder, kind_);
    const double weight = response.slope / response.variance;
    terms_.push_back({encoder, count, weight, weight * response.slope});
    message_count += count;
    const std::vector<double> probabilities = encoder->compute_pmf(0);
    log_probability_of_maximum +=
        count * std::log(probabilities.empty() ? 0 : std::max(probabilities.back(), 0.0));
    max_sample_size_ = std::max(max_sample_size_, group.samples());
  }
  active_column_count_ = std::min<double>(message_count, candidate.columns);
  allocate_columns(message_count);
  null_ = compute_column_cumulants(0);
  if (kind_ == View::Kind::norm) return;

  SquareSum squares;
  squares.add(null_, active_column_count_);
  threshold_ = squares.compute_quantile(-normal_quantile(problem.alpha));
  // The moment approximation fails if the statistic's maximum has a high probability, or if the
  // totals have heavier tails than one Laplace draw.
  is_approximation_invalid_ =
      active_column_count_ * std::numbers::ln2 + log_probability_of_maximum >
          std::log(problem.alpha / 4) ||
      null_.fourth > 3.01;
  if (kind_ == View::Kind::rotated)
    quadrature_ = &quadratures.get_quadrature(std::llround(active_column_count_));
}

// A message with more than the mean information per column gets its own column. Conservatively,
// such columns count as equal to the others.
void PowerApproximation::allocate_columns(double message_count) {
  std::ranges::stable_sort(terms_, {}, &Term::information);
  double columns = active_column_count_;
  const auto information = [&] {
    double sum = 0;
    for (const Term& term : terms_) sum += term.count * term.information;
    return sum;
  };
  while (message_count > active_column_count_ && terms_.size() > 1 &&
         terms_.back().count < columns && terms_.back().information * columns > information()) {
    columns -= terms_.back().count;
    terms_.pop_back();
  }
  const double sd = std::sqrt(information() / columns);
  for (Term& term : terms_) {
    term.count /= columns;
    term.weight /= sd;
  }
}

Cumulants PowerApproximation::compute_column_cumulants(double signal) const {
  Cumulants total;
  for (const Term& term : terms_)
    total.add(scale_cumulants(term.encoder->compute_cumulants(signal), term.weight), term.count);
  return total;
}

double PowerApproximation::compute_power(double rho) const {
  if (is_approximation_invalid_) return 0;
  if (kind_ == View::Kind::norm) return compute_norm_power(rho);
  return kind_ == View::Kind::rotated ? compute_rotated_power(rho) : compute_round_robin_power(rho);
}

double PowerApproximation::compute_norm_power(double rho) const {
  const CandidateEncoder& first = *terms_[0].encoder;
  if (terms_.size() == 1 && 2 * first.centre() * terms_[0].count <= kMaxExactCount) {
    return compute_count_power(first.compute_pmf(0), first.compute_pmf(rho),
                               static_cast<int>(terms_[0].count), problem_->alpha);
  }
  return approximate_total_power(null_, compute_column_cumulants(rho), problem_->alpha);
}

double PowerApproximation::compute_round_robin_power(double rho) const {
  const auto d = static_cast<double>(problem_->dimension);
  SquareSum spread;
  spread.add(compute_column_cumulants(rho / std::sqrt(d)), active_column_count_);
  SquareSum spike;
  spike.add(null_, active_column_count_ - 1);
  spike.add(compute_column_cumulants(rho), 1);
  return std::min(
      spread.compute_tail(threshold_),
      std::lerp(problem_->alpha, spike.compute_tail(threshold_), active_column_count_ / d));
}

double PowerApproximation::compute_rotated_power(double rho) const {
  double power = 0;
  double given_length = 0;
  for (const auto [fraction, weight] : quadrature_->subspace_fractions) {
    if (given_length < 1 - 1e-7)
      given_length = compute_power_given_length(rho * std::sqrt(fraction));
    power += weight * given_length;
  }
  return power;
}

double PowerApproximation::compute_power_given_length(double length) const {
  SquareSum squares;
  // The messages' means are linear in a small signal, so its direction does not matter.
  if (length * length * max_sample_size_ < 0.01 * active_column_count_) {
    squares.add(compute_column_cumulants(length / std::sqrt(active_column_count_)),
                active_column_count_);
    return squares.compute_tail(threshold_);
  }
  // The fractions sum to 1, so only the part that is nonlinear in a column's fraction adds
  // variance.
  double fraction_variance = 0;
  double covariance = 0;
  double second_moment = 0;
  for (const auto [fraction, weight] : quadrature_->direction_fractions) {
    const Cumulants term = compute_column_cumulants(length * std::sqrt(fraction));
    squares.add(term, weight * active_column_count_);
    const double square = term.mean * term.mean + term.variance;
    const double excess = fraction - 1 / active_column_count_;
    fraction_variance += weight * excess * excess;
    covariance += weight * excess * square;
    second_moment += weight * square * square;
  }
  if (active_column_count_ > 1) {
    const double unexplained = second_moment - std::pow(squares.mean / active_column_count_, 2) -
                               covariance * covariance / fraction_variance;
    squares.variance += active_column_count_ * std::max(unexplained, 0.0);
  }
  return squares.compute_tail(threshold_);
}

}  // namespace sotto::tuned
