#pragma once

// The algorithms that compute a view's features from a sample. All return sums over the sample's
// observations or, for a norm, the sum of the squares of those sums.

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "models/curves/cost.hpp"
#include "models/curves/kernels.hpp"
#include "models/rotation.hpp"
#include "sotto/models/view.hpp"

namespace sotto::curves {

/// The destination of one machine's sums.
struct MachineOutput {
  /// The first column that the machine reads.
  std::size_t column = 0;
  /// One row per feature, which the method overwrites.
  std::span<DoubleRow> sums;
  /// For a batch: if true, each row of `sums` instead counts the machines whose sum is positive.
  bool counts_positive = false;
};

/// A view, and what its methods need to know.
struct ViewContext {
  /// Its clip applies to each observation.
  View view;
  /// The frequencies of the view's window.
  Band band;
  /// The log2 of the cell count of spline tables.
  int levels = 0;
  std::int64_t sample_size = 1;
  bool has_fixed_design = false;
  /// For a rotated view: the number of rows of `rotation`.
  std::size_t direction_count = 0;
  Rotation rotation{};

  [[nodiscard]] float get_clip() const { return static_cast<float>(view.clip); }

  /// Returns whether several machines' samples are contiguous, and all machines read the same
  /// columns.
  [[nodiscard]] bool is_batched() const {
    return !has_fixed_design && std::cmp_less_equal(sample_size, kChunkRows) &&
           view.per_machine == view.columns;
  }

  /// Returns whether a batched view has enough columns to compute them one column block at a time.
  [[nodiscard]] bool uses_column_blocks() const {
    return is_batched() && view.kind == View::Kind::coordinates && is_long(view.per_machine);
  }

  /// Returns whether Kernels::read_short_samples supports the view.
  [[nodiscard]] bool is_short() const {
    return is_batched() && !view.clips() && band.count <= kMaxShortWidth;
  }

  /// Makes the kernel's destination for `run`, a subspan of `output.sums`. `sample` starts at
  /// observation index `first`.
  [[nodiscard]] OutputSpan make_output_span(const MachineOutput& output, std::span<DoubleRow> run,
                                            const Observations& sample, std::int64_t first) const {
    const std::size_t observation_count = std::min<std::size_t>(sample_size, sample.points.size());
    if (output.counts_positive) return {run, 0, observation_count, WriteMode::count_positive};
    return {run, output.sums.size(), observation_count,
            first == 0 ? WriteMode::set : WriteMode::add};
  }

  /// Calls action(index, subspan of `sums`) for each run of consecutive coordinate indices that a
  /// machine reads, starting at `column`.
  template <class Action>
  void for_each_run(std::size_t column, std::span<DoubleRow> sums, Action action) const {
    const auto columns = static_cast<std::size_t>(view.columns);
    while (!sums.empty()) {
      const std::size_t index = view.get_coordinate(column);
      const std::size_t max_count = std::min(sums.size(), columns - column);
      std::size_t count = view.coordinate_indices ? 1 : max_count;
      while (count < max_count && view.get_coordinate(column + count) == index + count) ++count;
      action(index, sums.first(count));
      sums = sums.subspan(count);
      column = column + count == columns ? 0 : column + count;
    }
  }
};

class FeatureMethod {
 public:
  explicit FeatureMethod(const ViewContext& context) : context_(&context) {}
  virtual ~FeatureMethod() = default;

  /// Called once per 16 repetitions, after their rotation is drawn.
  virtual void prepare() {}
  /// Accumulates `sample`, which starts at observation index `first`. Chunks arrive in order.
  virtual void add(const Observations& /*sample*/, std::int64_t /*first*/,
                   const MachineOutput& /*output*/) {}
  /// Completes the sample. Only a method from make_spectrum_method() uses `spectrum`.
  virtual void finish(std::span<const DoubleRow> /*spectrum*/, const MachineOutput& /*output*/) {}

  /// Returns whether one add() reads a batch of complete samples, and writes their sums
  /// consecutively.
  [[nodiscard]] virtual bool reads_batches() const { return false; }
  /// Returns the cost, whose unit is a machine.
  [[nodiscard]] virtual Cost estimate_cost() const = 0;
  [[nodiscard]] virtual double estimate_bytes() const { return 0; }

 protected:
  [[nodiscard]] const ViewContext& get_context() const { return *context_; }
  [[nodiscard]] double get_sample_size() const {
    return static_cast<double>(context_->sample_size);
  }
  [[nodiscard]] double get_band_width() const { return context_->band.count; }
  [[nodiscard]] double get_feature_count() const {
    return static_cast<double>(context_->view.per_machine);
  }

 private:
  const ViewContext* context_;
};

using FeatureMethods = std::vector<std::unique_ptr<FeatureMethod>>;

// `context` must outlive its methods, which allocate nothing until they are used.

/// Makes all applicable methods that work from the observations.
FeatureMethods make_sample_methods(const ViewContext& context);
/// Makes the subset that evaluates each direction of a rotated view as a function of t.
FeatureMethods make_direction_methods(const ViewContext& context);
/// Makes the method that works from a Spectrum. The view must have no clip.
std::unique_ptr<FeatureMethod> make_spectrum_method(const ViewContext& context);

}  // namespace sotto::curves
