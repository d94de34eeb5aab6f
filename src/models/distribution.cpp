#include "sotto/models/distribution.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "io/probabilities.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// A formula for the maximum `rho` is rounded to 12 digits, and must still be accepted.
constexpr double kRhoTolerance = 1e-11;

void check_rho_limit(double rho, double max_rho) {
  if (rho > max_rho + kRhoTolerance) {
    throw Skip(std::format("rho is above {:.6g}, where a probability would be negative", max_rho));
  }
}

std::vector<double> compute_zipf_probabilities(std::size_t symbol_count, double exponent) {
  std::vector<double> probabilities(symbol_count);
  double sum = 0;
  for (std::size_t x = 0; x < symbol_count; ++x)
    sum += probabilities[x] = std::pow(x + 1, -exponent);
  for (double& probability : probabilities) probability /= sum;
  return probabilities;
}

}  // namespace

bool is_uniform(const std::vector<double>& probabilities) {
  return std::ranges::adjacent_find(probabilities, std::not_equal_to()) == probabilities.end();
}

CategoricalAlternative::CategoricalAlternative(SymbolProbabilities null, Parameters& parameters)
    : base_(std::move(null)) {
  const char* default_alternative = is_uniform(*base_) ? "paninski" : "spike";
  const std::string alternative =
      parameters.name("alternative", parameters.has("signal_file") ? "file" : default_alternative);
  if (alternative == "zipf") {
    interpolate_towards(
        compute_zipf_probabilities(get_symbol_count(), parameters.real("exponent", 1)), parameters);
  } else if (alternative == "file") {
    const InputFile file = parameters.file("signal_file");
    std::vector<double> target = read_probabilities(file);
    if (target.size() != get_symbol_count()) {
      throw Skip(std::format("{} has {} symbols, but the null has {}", file.name, target.size(),
                             get_symbol_count()));
    }
    interpolate_towards(std::move(target), parameters);
  } else if (alternative == "paninski" || alternative == "spike") {
    distance_ = parameters.real("rho");
    if (distance_ > 0) alternative == "spike" ? plan_spike() : plan_pairs();
  } else {
    throw Skip(
        std::format("a distribution has no alternative '{}', only paninski, spike, zipf "
                    "and file",
                    alternative));
  }
}

void CategoricalAlternative::interpolate_towards(std::vector<double> target,
                                                 Parameters& parameters) {
  const std::vector<double>& null = *base_;
  double distance = 0;
  for (std::size_t x = 0; x < null.size(); ++x) distance += std::abs(target[x] - null[x]) / 2;
  const double rho = parameters.real("rho", distance);
  if (rho != distance) {
    if (distance < kRhoTolerance) throw Skip("the alternative is the null, so rho must be 0");
    double max_rho = 1;
    for (std::size_t x = 0; x < null.size(); ++x) {
      if (target[x] < null[x])
        max_rho = std::min(max_rho, distance * null[x] / (null[x] - target[x]));
      target[x] = std::max(0.0, null[x] + rho / distance * (target[x] - null[x]));
    }
    check_rho_limit(rho, max_rho);
  }
  base_ = std::make_shared<const std::vector<double>>(std::move(target));
}

void CategoricalAlternative::plan_pairs() {
  if (!is_uniform(*base_)) throw Skip("the paninski alternative needs a uniform null");
  const std::size_t pair_count = get_symbol_count() / 2;
  check_rho_limit(distance_, static_cast<double>(pair_count) * base_->front());
  shape_ = Shape::pairs;
}

void CategoricalAlternative::plan_spike() {
  const auto probability = [&](std::uint32_t symbol) { return (*base_)[symbol]; };
  sorted_symbols_.resize(get_symbol_count());
  std::ranges::iota(sorted_symbols_, 0);
  std::ranges::stable_sort(sorted_symbols_, {}, probability);
  check_rho_limit(distance_, 1 - probability(sorted_symbols_.front()));
  const auto is_candidate = [&](double null_probability) {
    return distance_ <= 1 - null_probability + kRhoTolerance;
  };
  spike_candidate_count_ = static_cast<std::uint32_t>(std::ranges::count_if(*base_, is_candidate));
  shape_ = Shape::spike;
}

/// Returns the mass that each other symbol transfers to a spike on `sorted_symbols_[spike_rank]`. A
/// symbol with a smaller probability transfers all of it.
double CategoricalAlternative::compute_donated_mass(std::size_t spike_rank) const {
  double remaining_mass = distance_;
  auto donor_count = static_cast<double>(get_symbol_count() - 1);
  for (std::size_t index = 0; index < get_symbol_count(); ++index) {
    if (index == spike_rank) continue;
    const double probability = (*base_)[sorted_symbols_[index]];
    if (probability * donor_count >= remaining_mass) return remaining_mass / donor_count;
    remaining_mass -= probability;
    donor_count -= 1;
  }
  return 1;
}

void LazyCategoricalAlternative::draw(Stream& stream) {
  const CategoricalAlternative& alternative = distribution_;
  if (alternative.shape_ == CategoricalAlternative::Shape::pairs) {
    signs_.resize((alternative.get_symbol_count() / 2 + 63) / 64 * 2);
    stream.fill(signs_);
  } else if (alternative.shape_ == CategoricalAlternative::Shape::spike) {
    Draws draws(stream);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const std::uint32_t index = draws.below(alternative.spike_candidate_count_);
      spike_symbols_[lane] = alternative.sorted_symbols_[index];
      donated_masses_[lane] = alternative.compute_donated_mass(index);
    }
  }
}

void LazyCategoricalAlternative::write(std::int64_t first,
                                       std::span<DoubleRow> probabilities) const {
  if (distribution_.shape_ == CategoricalAlternative::Shape::pairs)
    return write_pairs(first, probabilities);
  if (distribution_.shape_ == CategoricalAlternative::Shape::spike)
    return write_spike(first, probabilities);
  const std::span base = std::span(*distribution_.base_).subspan(first, probabilities.size());
  std::ranges::transform(base, probabilities.begin(), DoubleRow::all);
}

void LazyCategoricalAlternative::write_pairs(std::size_t first,
                                             std::span<DoubleRow> probabilities) const {
  const std::size_t pair_count = distribution_.get_symbol_count() / 2;
  const double uniform_probability = distribution_.base_->front();
  const double shift =
      std::min(uniform_probability, distribution_.distance_ / static_cast<double>(pair_count));
  std::array<DoubleRow, 32> shifts;
  for (std::size_t x = first; DoubleRow& row : probabilities) {
    const std::size_t pair = x / 2;
    if (pair == pair_count) {
      row.fill(uniform_probability);
      return;
    }
    if (x == first || x % (2 * shifts.size()) == 0) {
      const std::size_t count = std::min(shifts.size() - pair % shifts.size(), pair_count - pair);
      convert_bits_to_signs(signs_, pair, shift, {&shifts[pair % shifts.size()], count});
    }
    row = lanewise([=, sign = x % 2 == 0 ? 1.0 : -1.0](
                       double signed_shift) { return uniform_probability + sign * signed_shift; },
                   shifts[pair % shifts.size()]);
    ++x;
  }
}

void LazyCategoricalAlternative::write_spike(std::size_t first,
                                             std::span<DoubleRow> probabilities) const {
  const std::span base = std::span(*distribution_.base_).subspan(first, probabilities.size());
  std::ranges::transform(base, probabilities.begin(), [&](double probability) {
    return lanewise([=](double donated_mass) { return std::max(0.0, probability - donated_mass); },
                    donated_masses_);
  });
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    // For a symbol below `first`, the unsigned index wraps to a large value.
    if (const std::size_t index = spike_symbols_[lane] - first; index < probabilities.size())
      probabilities[index][lane] = std::min(1.0, base[index] + distribution_.distance_);
  }
}

// The projection is max(0, x - threshold). Michelot's iteration, which is Newton's method,
// converges to the threshold from below in a few passes.
void project_on_simplex(std::span<DoubleRow> vector) {
  DoubleRow threshold = DoubleRow::all(std::numeric_limits<double>::lowest());
  for (DoubleRow previous_threshold{}; threshold != previous_threshold;) {
    DoubleRow sum{};
    DoubleRow count{};
    for (const DoubleRow& row : vector) {
      sum +=
          lanewise([](double x, double current) { return x > current ? x : 0.0; }, row, threshold);
      count += lanewise([](double x, double current) { return x > current ? 1.0 : 0.0; }, row,
                        threshold);
    }
    const auto update_threshold = [](double current, double sum_above, double count_above) {
      return std::max(current, (sum_above - 1) / count_above);
    };
    previous_threshold =
        std::exchange(threshold, lanewise(update_threshold, threshold, sum, count));
  }
  for (DoubleRow& row : vector) {
    row = lanewise([](double x, double current) { return std::max(0.0, x - current); }, row,
                   threshold);
  }
}

}  // namespace sotto
