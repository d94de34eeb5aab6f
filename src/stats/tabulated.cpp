#include "stats/tabulated.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace sotto {
namespace {

constexpr double kUnfitted = std::numeric_limits<double>::quiet_NaN();
/// A drawn square can round to 0, where logarithmic scores are infinite.
constexpr double kMinSquare = 1e-30;

std::uint64_t to_bits(double x) {
  return std::bit_cast<std::uint64_t>(x);
}

}  // namespace

TabulatedScore::TabulatedScore(double degrees, std::function<double(double)> score)
    : score_(std::move(score)),
      // 16 pieces to an octave, and more where that is over a tenth of a standard deviation.
      shift_(48 - static_cast<unsigned>(std::max(0.0, std::ceil(std::log2(degrees / 4) / 2)))) {
  const double min_value =
      std::max({degrees - 8 * std::sqrt(degrees), degrees / 64 - 0.125, 0x1p-28});
  const double max_value = 4 * degrees + 1e6;
  first_piece_ = to_bits(min_value) >> shift_;
  lowest_piece_ = std::min(first_piece_, to_bits(degrees * 0x1p-20) >> shift_);
  end_piece_ = to_bits(max_value) >> shift_;
}

// Interpolation at the Gauss-Legendre points, in the distance from the start of the piece.
TabulatedScore::Cubic TabulatedScore::fit_piece(std::uint64_t piece) const {
  const auto start = std::bit_cast<double>(piece << shift_);
  const double width = std::bit_cast<double>((piece + 1) << shift_) - start;
  Cubic nodes{0.0694318442029737, 0.3300094782075719, 0.6699905217924281, 0.9305681557970263};
  Cubic cubic;
  for (std::size_t i = 0; i < 4; ++i) cubic[i] = score_(start + (nodes[i] *= width));
  for (std::size_t order = 1; order < 4; ++order) {
    for (std::size_t i = 3; i >= order; --i) {
      cubic[i] = (cubic[i] - cubic[i - 1]) / (nodes[i] - nodes[i - order]);
    }
  }
  // From Newton's form to powers.
  for (std::size_t k = 3; k-- > 0;) {
    for (std::size_t i = k; i < 3; ++i) cubic[i] -= nodes[k] * cubic[i + 1];
  }
  return cubic;
}

double TabulatedScore::evaluate(const Cubic& cubic, double x, unsigned shift) {
  const double t = x - std::bit_cast<double>(to_bits(x) & ~std::uint64_t{0} << shift);
  return cubic[0] + t * (cubic[1] + t * (cubic[2] + t * cubic[3]));
}

double TabulatedScore::evaluate_uncached(double x) const {
  // Sums of signs are often exactly 0.
  if (x <= kMinSquare) {
    if (!score_at_zero_) score_at_zero_ = score_(kMinSquare);
    return *score_at_zero_;
  }
  const std::uint64_t piece = to_bits(x) >> shift_;
  if (piece < lowest_piece_ || piece >= end_piece_) return score_(x);
  if (piece < first_piece_) {
    pieces_.insert(pieces_.begin(), first_piece_ - lowest_piece_, {kUnfitted});
    first_piece_ = lowest_piece_;
  }
  const Cubic cubic = fit_piece(piece);
  if (!std::isfinite(evaluate(cubic, x, shift_))) return score_(x);
  return evaluate(pieces_[piece - first_piece_] = cubic, x, shift_);
}

void TabulatedScore::apply(std::span<DoubleRow> rows) const {
  if (pieces_.empty()) pieces_.assign(end_piece_ - first_piece_, {kUnfitted});
  const unsigned shift = shift_;
  std::uint64_t first = first_piece_;
  std::span pieces(pieces_);
  for (DoubleRow& row : rows) {
    for (double& x : row) {
      const std::uint64_t index = (to_bits(x) >> shift) - first;
      if (index < pieces.size() && !std::isnan(pieces[index][0])) [[likely]] {
        x = evaluate(pieces[index], x, shift);
        continue;
      }
      x = evaluate_uncached(x);
      first = first_piece_;
      pieces = pieces_;
    }
  }
}

}  // namespace sotto
