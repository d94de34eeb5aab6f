#include "theory/channels/likelihood_ratio_order.hpp"

#include <utility>

namespace sotto::channels {
namespace {

/// Returns the prefix sums of `masses`, starting with 0.
std::vector<Mass> compute_prefix_sums(const std::vector<Mass>& masses) {
  std::vector<Mass> sums(1);
  sums.reserve(masses.size() + 1);
  long double p = 0;
  long double q = 0;
  for (const Mass& mass : masses) {
    p += mass.p;
    q += mass.q;
    sums.push_back({static_cast<double>(p), static_cast<double>(q)});
  }
  return sums;
}

}  // namespace

LikelihoodRatioOrder::LikelihoodRatioOrder(const DistributionPair& pair)
    : class_of_symbol_(pair.p.size()) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(pair.p.size());
  for (std::size_t i = 0; i < pair.p.size(); ++i) {
    // A symbol with p = q = 0 stays in ratio class 0.
    if (pair.p[i] + pair.q[i] > 0) order.emplace_back(pair.p[i] / pair.q[i], i);
  }
  std::ranges::sort(order);
  std::vector<Mass> masses;
  for (const auto& [symbol_ratio, symbol] : order) {
    if (ratios_.empty() || symbol_ratio > ratios_.back() * kRatioTolerance) {
      ratios_.push_back(symbol_ratio);
      masses.emplace_back();
    }
    masses.back() = masses.back() + Mass{pair.p[symbol], pair.q[symbol]};
    class_of_symbol_[symbol] = ratios_.size() - 1;
  }
  below_ = compute_prefix_sums(masses);
  std::ranges::reverse(masses);
  above_ = compute_prefix_sums(masses);
  std::ranges::reverse(above_);
}

std::vector<std::size_t> LikelihoodRatioOrder::assign_runs(const Cuts& cuts) const {
  std::vector<std::size_t> run_of_class;
  for (std::size_t run = 0; run + 1 < cuts.size(); ++run) run_of_class.resize(cuts[run + 1], run);
  std::vector<std::size_t> runs = class_of_symbol_;
  for (std::size_t& index : runs) index = run_of_class[index];
  return runs;
}

}  // namespace sotto::channels
