#include "engine/samplers/index_counter.hpp"

namespace sotto {

void IndexCounter::start(std::span<DoubleRow> counts, double report_count,
                         const SymbolMechanism::Form& form) {
  counts_ = counts;
  pending_.clear();
  const std::size_t indices_per_report = form.marks.value_or(form.tallies);
  // Per-lane counts must fit in 32 bits, and the increments must outnumber the counts that finish()
  // copies.
  is_per_lane_ =
      indices_per_report > 1 && report_count < 0x1p32 &&
      report_count * static_cast<double>(indices_per_report) >= static_cast<double>(counts.size());
  if (!is_per_lane_) return zero(counts);
  // Lanes that are a large power of two apart would map to the same cache sets.
  stride_ = counts.size() | kLanes;
  lane_counts_.assign(kLanes * stride_, 0);
}

void IndexCounter::flush_pending() {
  for (double* count : pending_) *count += 1;
  pending_.clear();
}

void IndexCounter::finish() {
  if (!is_per_lane_) return flush_pending();
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      counts_[i][lane] = lane_counts_[lane * stride_ + i];
  }
}

}  // namespace sotto
