// Highway compiles this file once for each instruction set, as it does kernels.cpp.

#include "random/table_kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "random/table_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::tables::HWY_NAMESPACE {

#include "random/kernels/vectors.inc"

#include "random/kernels/quads.inc"

#include "random/kernels/table_rows.inc"

const TableKernels* kernel_table() {
  static const TableKernels table{choose_rows, apply_aliases, place_rows,
                                  add_rows,    add_numbers,   add_multiples};
  return &table;
}

}  // namespace sotto::tables::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto::tables {

HWY_EXPORT(kernel_table);

const TableKernels* chosen() {
  return HWY_DYNAMIC_DISPATCH(kernel_table)();
}

}  // namespace sotto::tables

const sotto::TableKernels& sotto::table_kernels() {
  return *tables::chosen();
}
#endif
