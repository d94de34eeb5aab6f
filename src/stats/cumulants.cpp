#include "stats/cumulants.hpp"

#include <algorithm>

namespace sotto {

Cumulants Cumulants::from_moments(const std::array<double, 4>& moments) {
  const auto [m1, m2, m3, m4] = moments;
  const double variance = std::max(0.0, m2 - m1 * m1);
  const double central4 = m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1));
  return {m1, variance, m3 - m1 * (3 * m2 - 2 * m1 * m1), central4 - 3 * variance * variance};
}

}  // namespace sotto
