// Highway compiles this file once for each instruction set, and picks one when the program runs.
// The files in kernels/ are its sections.

#include "random/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

// Arrays of vectors need vectors of a fixed size; SSSE3 would add nothing.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "random/kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After foreach_target.h, which must come before every Highway header.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {

#include "random/kernels/vectors.inc"

#include "random/kernels/logarithm.inc"

#include "random/kernels/biased_bits.inc"
#include "random/kernels/box_muller.inc"
#include "random/kernels/entries.inc"
#include "random/kernels/few_trials.inc"
#include "random/kernels/laws.inc"
#include "random/kernels/philox.inc"
#include "random/kernels/small_binomials.inc"
#include "random/kernels/sums.inc"

const Kernels* kernel_table() {
  static const Kernels table{hwy::TargetName(HWY_TARGET),
                             philox,
                             lattice_partners,
                             box_muller,
                             count_biased_bits,
                             count_uneven_bits,
                             propose_chi_square,
                             binomial_quantile,
                             search_binomials,
                             leading_few_trials,
                             are_all_fair,
                             invert_few_trials,
                             central_normal_cdf,
                             add_columns,
                             set_all,
                             convert_bits_to_signs,
                             mark_positive,
                             add_cyclic,
                             count_positive_cyclic,
                             scale_and_clamp,
                             mix_in_normals,
                             compute_centred_roots,
                             sum_squares,
                             are_integers_up_to,
                             add_exponentials,
                             reflect};
  return &table;
}

}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(kernel_table);

const Kernels& kernels() {
  return *HWY_DYNAMIC_DISPATCH(kernel_table)();
}

}  // namespace sotto
#endif
