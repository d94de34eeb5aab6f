#pragma once

#include "stats/distributions.hpp"
#include "stats/tabulated.hpp"

namespace sotto {

/// F_1, the distribution function of a squared standard normal.
inline TabulatedScore make_square_cdf_table() {
  return {1, [](double x) { return chi_square_cdf(1, x); }};
}

}  // namespace sotto
