#include "audit/exact.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

namespace sotto::audit {
namespace {

/// The logarithm of each symbol's probability.
using MessageLogPmf = std::vector<double>;
/// The probability of each privacy loss, ln(P(transcript) / Q(transcript)), under P.
using LossDistribution = std::map<double, double>;

constexpr double kMaxProducts = 4e6;

double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == -kUnlimited ? a : a + std::log1p(std::exp(b - a));
}

MessageLogPmf convolve(const MessageLogPmf& a, const MessageLogPmf& b) {
  MessageLogPmf sum(a.size() + b.size() - 1, -kUnlimited);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) sum[i + j] = log_add(sum[i + j], a[i] + b[j]);
  }
  return sum;
}

/// The distributions of a transcript's independent messages, or empty if one is unknown.
std::vector<MessageLogPmf> compute_message_pmfs(const Group& group,
                                                const TranscriptSource& source) {
  std::vector<MessageLogPmf> log_pmfs;
  for (std::size_t c = 0; c < source.features.size(); ++c) {
    const Mechanism& mechanism = *group.channels[c].mechanism;
    if (mechanism.adds_messages()) log_pmfs.push_back({0});
    for (const double feature : source.features[c]) {
      MessageLogPmf log_pmf = mechanism.log_chances(feature);
      if (log_pmf.empty()) return {};
      if (!mechanism.adds_messages()) {
        log_pmfs.push_back(std::move(log_pmf));
        continue;
      }
      if (std::pow(log_pmf.size() * source.features[c].size(), 2) > kMaxProducts) return {};
      log_pmfs.back() = convolve(log_pmfs.back(), log_pmf);
    }
  }
  return log_pmfs;
}

double compute_max_loss(const MessageLogPmf& p, const MessageLogPmf& q) {
  double largest = 0;
  for (std::size_t y = 0; y < p.size(); ++y) {
    if (p[y] > q[y]) largest = std::max(largest, p[y] - q[y]);
  }
  return largest;
}

/// Solves delta = E max(0, 1 - exp(epsilon - loss)), which is linear in exp(epsilon) between
/// losses.
double solve_epsilon(const LossDistribution& losses, double delta) {
  double tail_probability = 0;
  double log_under_q = -kUnlimited;
  double epsilon = 0;
  for (auto atom = losses.rbegin(); atom != losses.rend() && atom->first > epsilon; ++atom) {
    tail_probability += atom->second;
    log_under_q = log_add(log_under_q, std::log(atom->second) - atom->first);
    if (tail_probability > delta)
      epsilon = std::max(epsilon, std::log(tail_probability - delta) - log_under_q);
  }
  return epsilon;
}

std::optional<double> compute_one_sided_epsilon(const std::vector<MessageLogPmf>& p,
                                                const std::vector<MessageLogPmf>& q, double delta) {
  if (delta == 0) {
    double sum = 0;
    for (std::size_t i = 0; i < p.size(); ++i) sum += compute_max_loss(p[i], q[i]);
    return sum;
  }
  LossDistribution losses{{0, 1}};
  double product_count = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    product_count += static_cast<double>(losses.size() * p[i].size());
    if (product_count > kMaxProducts) return {};
    LossDistribution next;
    for (std::size_t y = 0; y < p[i].size(); ++y) {
      if (p[i][y] == -kUnlimited) continue;
      // Multiples of 2^-36 add exactly, so equal losses share a map entry.
      const double step = std::round((p[i][y] - q[i][y]) * 0x1p36) * 0x1p-36;
      for (const auto& [loss, probability] : losses)
        next[loss + step] += probability * std::exp(p[i][y]);
    }
    losses = std::move(next);
  }
  return solve_epsilon(losses, delta);
}

}  // namespace

std::optional<double> compute_exact_epsilon(const Group& group, const Neighbours& pair,
                                            double delta) {
  const std::vector<MessageLogPmf> first = compute_message_pmfs(group, pair.first);
  const std::vector<MessageLogPmf> second = compute_message_pmfs(group, pair.second);
  if (first.empty() || second.empty()) return {};
  const std::optional<double> forwards = compute_one_sided_epsilon(first, second, delta);
  const std::optional<double> backwards = compute_one_sided_epsilon(second, first, delta);
  if (!forwards || !backwards) return {};
  return std::max(*forwards, *backwards);
}

}  // namespace sotto::audit
