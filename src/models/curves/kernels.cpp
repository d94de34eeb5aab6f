// Highway compiles this file once for each instruction set, and picks one when the program runs.
// The files in kernels/ are its sections.

#include "models/curves/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

// Arrays of vectors need vectors of a fixed size; SSSE3 would add nothing.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/curves/kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::curves::HWY_NAMESPACE {

#include "random/kernels/vectors.inc"

#include "models/curves/kernels/products.inc"
#include "random/kernels/logarithm.inc"
#include "random/kernels/quads.inc"

#include "models/curves/kernels/cosines.inc"
#include "models/curves/kernels/fourier.inc"
#include "models/curves/kernels/pairs.inc"
#include "models/curves/kernels/recurrence.inc"
#include "models/curves/kernels/rejection.inc"
#include "models/curves/kernels/short_samples.inc"
#include "models/curves/kernels/splines.inc"

const Kernels* get_kernel_table() {
  static const Kernels table{compute_cosines,  add_cosines,     add_design_cosines,
                             sum_series,       sum_products,    read_short_samples,
                             project,          project_all,     compute_pair_terms,
                             sum_pairs,        apply_fft,       add_mixtures,
                             fold_frequencies, unfold_cells,    rows_to_lanes,
                             lanes_to_rows,    evaluate_spline, spread_observations,
                             sum_splines,      accept_proposals};
  return &table;
}

}  // namespace sotto::curves::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto::curves {

HWY_EXPORT(get_kernel_table);

const Kernels& kernels() {
  return *HWY_DYNAMIC_DISPATCH(get_kernel_table)();
}

}  // namespace sotto::curves
#endif
