#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sotto/core/description.hpp"
#include "sotto/core/parameters.hpp"
#include "sotto/models/lazy_vector.hpp"
#include "sotto/models/view.hpp"
#include "sotto/random/stream.hpp"

namespace sotto {

// Within these limits, counts fit their types and squares of the data fit a float.

/// The maximum value of the key `machines`.
inline constexpr std::int64_t kMaxMachines = 1'000'000'000'000;
/// The maximum value of the key `samples`.
inline constexpr std::int64_t kMaxSamples = 1'000'000'000;
/// The maximum value of the key `dimension`.
inline constexpr std::int64_t kMaxDimension = 1'000'000;
/// The maximum Euclidean norm of a signal.
inline constexpr double kMaxSignalLength = 1e9;

/// Returns the branch of `stream` for `window`, so that disjoint windows get independent draws.
inline Stream get_window_stream(Window window, const Stream& stream) {
  return window.is_whole() ? stream : stream.branch(window.first);
}

/// The exact distribution of a view's features, which are independent given the signal.
class FeatureDistribution {
 public:
  virtual ~FeatureDistribution() = default;

  /// Draws the view's coordinates of the signal for the next 16 repetitions from `signal`.
  virtual void begin(Stream& signal) = 0;
  /// Makes begin() take the signal from `source` instead of drawing it.
  /// \param source The population's distribution for the coordinates that `view` indexes. Its
  ///   begin() must be called first.
  /// \param view The view of this distribution.
  /// \return False if this is not supported.
  virtual bool follow([[maybe_unused]] const FeatureDistribution& source,
                      [[maybe_unused]] const View& view) {
    return false;
  }
  /// Restricts later draws to the columns in `block`, renumbered from 0.
  /// \return False if this is not supported.
  virtual bool focus([[maybe_unused]] Window block) { return false; }
  /// Fills `features` with independent draws of `column` from `data`, one row per machine.
  virtual void draw(Stream& data, std::size_t column, std::span<DoubleRow> features) = 0;
  /// Returns the estimated cost of one feature, in normal draws.
  [[nodiscard]] virtual double work() const = 0;
};

/// A feature distribution that can also draw a sum of its features directly.
class SummableDistribution : public FeatureDistribution {
 public:
  /// Sets `sums[column]` to the sum of `contributor_counts[column]` features, drawn from `data`.
  virtual void draw_sums(Stream& data, std::span<const double> contributor_counts,
                         std::span<DoubleRow> sums) = 0;
  /// Returns the estimated cost of one sum of `contributor_count` features, in normal draws.
  [[nodiscard]] virtual double estimate_sum_cost(double contributor_count) const = 0;
};

/// Draws samples and computes the features of a list of views, for data that have no
/// FeatureDistribution.
class SampleReader {
 public:
  virtual ~SampleReader() = default;

  /// Draws the signal from `signal`, and the rotations from `shared`, for the next 16 repetitions.
  virtual void begin(Stream& signal, const Stream& shared) = 0;
  /// Returns the maximum `machine_count` for draw().
  [[nodiscard]] virtual std::size_t get_batch_size() const = 0;
  /// draw() is fastest when `machine_count` is a multiple of this value.
  [[nodiscard]] virtual std::int64_t get_machine_multiple() const { return 1; }
  /// Draws from `data` the samples of `machine_count` machines, from index `first_machine` on.
  virtual void draw(Stream& data, std::int64_t first_machine, std::size_t machine_count) = 0;
  /// Returns the features of view `view_index` for the last draw(), machine by machine. The caller
  /// may modify them.
  virtual std::span<DoubleRow> readings(std::size_t view_index) = 0;
  /// Receives a `chunk` of consecutive features, the first of which has the index `offset`.
  using ChunkCallback = std::function<void(std::size_t offset, std::span<DoubleRow> chunk)>;
  /// Passes readings(`view_index`) to `callback` in chunks, for views with many features per
  /// machine. Call it instead of readings().
  virtual void read_in_chunks(std::size_t view_index, const ChunkCallback& callback) {
    callback(0, readings(view_index));
  }
  /// Counts the positive values of readings(`view_index`) by column. Call it instead of readings().
  /// \param view_index The index of the view in the reader's list.
  /// \param first_column The column of the first feature; the others follow cyclically.
  /// \param counts One counter per column, which is incremented.
  virtual void count_positive(std::size_t view_index, std::size_t first_column,
                              std::span<DoubleRow> counts) {
    count_positive_cyclic(readings(view_index), first_column, counts);
  }
  /// Returns the estimated cost of begin() and of drawing `machine_count` machines, in normal
  /// draws.
  [[nodiscard]] virtual double work(std::int64_t machine_count) const = 0;
  /// Returns the estimated memory use in bytes.
  [[nodiscard]] virtual double bytes() const = 0;
};

/// The vector that an estimator estimates.
struct Estimand {
  /// Fills `truth` from the stream `signal`, exactly as Population::begin() draws the signal.
  std::function<void(Stream& signal, std::span<DoubleRow> truth)> draw;
  /// Optional. Projects `estimate` on the set of possible values of the estimand.
  DescribedFunction<void(std::span<DoubleRow> estimate)> project{};
  /// Optional. The same vector in compact form, which is then used instead of `draw`.
  std::shared_ptr<LazyVector> compact{};

  /// Makes the estimand whose values are drawn by `vector`, an object of a LazyVector subclass.
  template <class Vector>
  static Estimand from_lazy_vector(Vector vector) {
    auto compact = std::make_shared<Vector>(vector);
    const auto draw = [vector](Stream& signal, std::span<DoubleRow> truth) mutable {
      vector.draw(signal);
      vector.write(0, truth);
    };
    return {.draw = draw, .compact = std::move(compact)};
  }
};

class ColumnBlockPopulation;

/// The distribution of the machines' observations under one hypothesis. Only dimension() and
/// observe() are required. Each faster sampler is disabled unless a subclass provides it, so none
/// is applied to data that do not satisfy its assumptions.
class Population {
 public:
  virtual ~Population() = default;

  /// Returns the number of coordinates of an observation.
  [[nodiscard]] virtual std::int64_t dimension() const = 0;
  /// Draws the signal for the next 16 repetitions from `signal`.
  virtual void begin([[maybe_unused]] Stream& signal) {}
  /// Fills `rows` with independent observations from `data`, of dimension() consecutive rows each.
  virtual void observe(Stream& data, std::span<FloatRow> rows) = 0;
  /// Draws part of the samples of several machines. Override it only if the observations of a
  /// sample are not identically distributed.
  /// \param data The stream to draw from.
  /// \param first The index in each sample of the first observation to draw.
  /// \param machine_count The number of samples.
  /// \param rows Receives observation `first` of every machine, then observation `first` + 1, etc.
  virtual void observe_samples(Stream& data, [[maybe_unused]] std::int64_t first,
                               [[maybe_unused]] std::size_t machine_count,
                               std::span<FloatRow> rows) {
    observe(data, rows);
  }
  /// Returns the estimated cost of one observation, in normal draws.
  [[nodiscard]] virtual double work() const { return static_cast<double>(dimension()); }
  /// Returns the estimated cost of begin() in normal draws, or 0 if it is negligible.
  [[nodiscard]] virtual double once_work() const { return 0; }

  /// Returns the distribution of the features of `view` on samples of `sample_size` observations,
  /// or null. Features of disjoint windows that have such distributions must be independent.
  [[nodiscard]] virtual std::unique_ptr<FeatureDistribution> law(
      [[maybe_unused]] const View& view, [[maybe_unused]] std::int64_t sample_size) const {
    return nullptr;
  }
  /// Returns the joint distribution of the column sums over machines, or null. Only its draw_sums()
  /// may be used.
  /// \param view A view that has no law(), and in which every machine reads all columns.
  /// \param sample_size The number of observations per machine.
  /// \param machine_count The number of machines in each sum.
  [[nodiscard]] virtual std::unique_ptr<SummableDistribution> make_joint_sum_law(
      [[maybe_unused]] const View& view, [[maybe_unused]] std::int64_t sample_size,
      [[maybe_unused]] std::int64_t machine_count) const {
    return nullptr;
  }
  /// Returns a reader of `views` on samples of `sample_size` observations that is cheaper than
  /// observe() and has the same distribution, or null. It may refer to this population, which
  /// outlives it.
  [[nodiscard]] virtual std::unique_ptr<SampleReader> reader(
      [[maybe_unused]] std::span<const View> views, [[maybe_unused]] std::int64_t sample_size) {
    return nullptr;
  }
  /// Returns the population in which one observation is the statistic Z of `sample_size`
  /// observations of this one, or null. Z is sqrt(`sample_size`) times their mean or, for symbols,
  /// their root-transformed counts.
  [[nodiscard]] virtual std::unique_ptr<Population> averaged(
      [[maybe_unused]] std::int64_t sample_size) const {
    return nullptr;
  }
  /// Returns an equivalent population that draws samples of `sample_size` observations one column
  /// block at a time, or null.
  [[nodiscard]] virtual std::unique_ptr<ColumnBlockPopulation> in_strips(
      std::int64_t sample_size) const;
  /// Returns whether observations are N(0, I), so that Gaussian null distributions apply.
  [[nodiscard]] virtual bool is_standard_normal() const { return false; }
  /// Returns whether, under the null, every coordinate is known to have mean 0 and variance 1.
  [[nodiscard]] virtual bool is_standardized() const { return is_standard_normal(); }
  /// Returns the estimand for the cell's `parameters`, if there is one. It has dimension() rows.
  [[nodiscard]] virtual std::optional<Estimand> estimand(
      [[maybe_unused]] Parameters& parameters) const {
    return {};
  }

  /// Describes how a machine computes an observation from its raw data, for `export --design`.
  [[nodiscard]] virtual Description describe_observation() const {
    return Description::make_typed("vector");
  }
  /// Describes how averaged() reduces a sample to one observation.
  [[nodiscard]] virtual Description describe_reduction() const {
    return Description::make_typed("scaled_sum");
  }
};

/// A population that draws high-dimensional observations one column block at a time, and never
/// stores an entire one.
class ColumnBlockPopulation : public Population {
 public:
  /// Starts a batch of observations, before the first focus() on them.
  /// \param data The stream to draw from.
  /// \param machine_count The number of samples.
  /// \param observation_range The indices of the observations in each sample.
  virtual void start([[maybe_unused]] Stream& data, [[maybe_unused]] std::int64_t machine_count,
                     [[maybe_unused]] Window observation_range) {}
  /// Makes observe() return only the coordinates in `block` of the batch, sample by sample.
  virtual void focus(Window block) = 0;
  /// Returns the estimated memory use in bytes, excluding the current column block.
  [[nodiscard]] virtual double bytes() const { return 0; }
};

inline std::unique_ptr<ColumnBlockPopulation> Population::in_strips(
    std::int64_t /*sample_size*/) const {
  return nullptr;
}

/// The hypothesis under which data are drawn.
enum class Hypothesis { null, alternative };

/// A model in the catalogue.
struct Model {
  /// The value of the key `model` that selects it.
  std::string name;
  /// One line for the `list` command.
  std::string description;
  /// The keys that `population` may read.
  std::vector<std::string> keys;
  /// Makes a cell's population. Under the null it must not read the signal's keys, so that cells
  /// which differ only in those keys share their null repetitions.
  std::function<std::unique_ptr<Population>(Parameters&, Hypothesis)> population;
};

/// Makes the model `normal-means`: observations N(f, I), with f = 0 under the null.
Model normal_means();

}  // namespace sotto
