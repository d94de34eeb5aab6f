#include "engine/exact_total.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <numbers>
#include <stdexcept>

namespace sotto {
namespace {

constexpr int kBinBits = 32;

/// `remainder` is in units of the top bin.
void add_digits(double remainder, ExactTotal& total) {
  for (std::int64_t& bin : total.bins) {
    const auto digit = static_cast<std::int64_t>(remainder);
    bin += digit;
    remainder = (remainder - static_cast<double>(digit)) * 0x1p32;
  }
}

/// The ExactTotal of `number` * 2^`power`.
ExactTotal split_into_bins(double number, std::int64_t power) {
  ExactTotal total;
  if (number == 0) return total;
  int exponent = 0;
  const double fraction = std::frexp(number, &exponent);
  const std::int64_t highest_bit = power + exponent - 1;
  total.top_bin = highest_bit >> 5;
  add_digits(fraction * static_cast<double>(std::int64_t{2} << (highest_bit & (kBinBits - 1))),
             total);
  return total;
}

}  // namespace

ExactTotal ExactTotal::from_value(double total, Merge merge) {
  if (merge == Merge::maximum) return {.maximum = total};
  if (merge == Merge::log_sum_exp && !std::isnan(total)) {
    // The limit keeps the exponent in range, and is far beyond any threshold.
    const double power = std::clamp(total * std::numbers::log2e, -0x1p60, 0x1p60);
    return split_into_bins(std::exp2(power - std::floor(power)),
                           static_cast<std::int64_t>(std::floor(power)));
  }
  if (!std::isfinite(total)) {
    throw std::logic_error(
        std::format("a machine's message is not a finite number: its tile's total is {}", total));
  }
  return split_into_bins(total, 0);
}

void ExactTotal::add(const DoubleRow& row, Merge merge, ExactTotal* lanes) {
  // With round-robin assignment, a tile of few machines leaves most columns at 0.
  if (merge == Merge::sum && is_all(row, 0)) return;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    ExactTotal& total = lanes[lane];
    // Fast path: most terms fit within the sum's top bin, so their digits are added in place.
    if (merge == Merge::sum && std::abs(total.top_bin) < 1023 / kBinBits) {
      const auto inverse_unit = std::bit_cast<double>((1023 - kBinBits * total.top_bin) << 52);
      if (const double units = row[lane] * inverse_unit; std::abs(units) < 0x1p32) {
        add_digits(units, total);
        continue;
      }
    }
    total = total + from_value(row[lane], merge);
  }
}

double ExactTotal::get_value(Merge merge) const {
  if (merge == Merge::maximum) return maximum;
  double scaled = 0;
  for (std::size_t i = bins.size(); i-- > 0;)
    scaled = scaled * 0x1p-32 + static_cast<double>(bins[i]);
  if (merge == Merge::log_sum_exp) {
    return std::log(scaled) + static_cast<double>(top_bin) * kBinBits * std::numbers::ln2;
  }
  return scaled == 0 ? 0 : std::ldexp(scaled, static_cast<int>(top_bin * kBinBits));
}

ExactTotal operator+(const ExactTotal& a, const ExactTotal& b) {
  if (a.top_bin < b.top_bin) return b + a;
  ExactTotal sum = a;
  const auto bin_offset = static_cast<std::size_t>(a.top_bin - b.top_bin);
  for (std::size_t i = bin_offset; i < sum.bins.size(); ++i) sum.bins[i] += b.bins[i - bin_offset];
  sum.maximum = std::max(a.maximum, b.maximum);
  return sum;
}

}  // namespace sotto
