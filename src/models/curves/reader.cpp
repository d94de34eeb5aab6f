#include "models/curves/reader.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "models/curves/method.hpp"
#include "models/curves/source.hpp"
#include "models/curves/spectrum.hpp"

namespace sotto::curves {
namespace {

/// A method or spectrum, which is prepared on first use.
template <class Implementation>
struct Candidate {
  std::unique_ptr<Implementation> implementation;
  Cost cost = implementation->estimate_cost();
  bool is_prepared = false;
};

/// Adds the overhead per machine to the cost of a `method` that does not read batches.
Candidate<FeatureMethod> make_candidate(std::unique_ptr<FeatureMethod> method) {
  Cost cost = method->estimate_cost();
  if (!method->reads_batches()) cost.unit_cost += kMachineOverheadCost;
  return {std::move(method), cost};
}

struct ViewReader {
  ViewContext context;
  /// The clip that applies to the feature instead of each observation.
  double feature_clip = kUnlimited;
  /// If observations are not clipped, the last method is the one that works from a spectrum.
  std::vector<Candidate<FeatureMethod>> methods{};
  /// The selected method if it reads all machines in one call, and otherwise null.
  FeatureMethod* batch_method = nullptr;
  Scratch<DoubleRow> sums{};

  void configure(const CurveSpec& spec, std::int64_t dimension, const View& view,
                 std::int64_t sample_size, Clipping clipping) {
    const Band band = spec.get_band(view.window.first, view.window.resolve_width(dimension));
    context = {view.clipped(kUnlimited), band, spec.choose_levels(band), sample_size,
               spec.scheme == Scheme::fixed_design};
    if (view.kind == View::Kind::norm) return;
    if (view.kind == View::Kind::rotated) context.direction_count = view.get_coordinate_end();
    const bool clips_feature = clipping == Clipping::whole_sample || sample_size == 1;
    (clips_feature ? feature_clip : context.view.clip) = view.clip;
  }

  /// Converts `rows` from sums over the sample to features, in place.
  [[nodiscard]] std::span<DoubleRow> scale_to_features(std::span<DoubleRow> rows) const {
    if (context.view.clips() || (context.sample_size == 1 && feature_clip == kUnlimited))
      return rows;
    const auto n = static_cast<double>(context.sample_size);
    if (context.view.kind == View::Kind::norm) {
      scale_and_clamp(rows, 1 / n, 0, kUnlimited);
    } else {
      scale_and_clamp(rows, 1 / std::sqrt(n), -feature_clip, feature_clip);
    }
    return rows;
  }

  [[nodiscard]] bool can_use(const Spectrum& spectrum) const {
    return !context.view.clips() && context.band.end() <= spectrum.end();
  }
};

/// The cheapest methods for a given number of machines.
struct MethodSelection {
  double cost = kUnlimited;
  /// An index into the spectra; equal to their number if none is used.
  std::size_t spectrum = 0;
  std::vector<std::size_t> methods;
  bool tabulates_signal = false;
};

struct ViewOutput {
  FeatureMethod* method;
  const View* view;
  MachineOutput output;
};

class CurveReader final : public SampleReader {
 public:
  CurveReader(const CurveSpec& spec, std::int64_t dimension, std::span<const View> views,
              std::int64_t sample_size, Clipping clipping)
      : sampler_(spec), dimension_(dimension), sample_size_(sample_size), readers_(views.size()) {
    std::vector<std::uint32_t> band_ends;
    for (std::size_t i = 0; i < views.size(); ++i) {
      readers_[i].configure(spec, dimension, views[i], sample_size, clipping);
      if (!readers_[i].context.view.clips()) band_ends.push_back(readers_[i].context.band.end());
      features_per_machine_ += views[i].per_machine;
    }
    draws_samples_ = spec.scheme != Scheme::fixed_design || band_ends.size() < views.size();
    if (draws_samples_) {
      spectra_.reserve(band_ends.size());
      for (const std::uint32_t end : band_ends) {
        spectra_.push_back({make_spread_spectrum(end, spec.choose_levels({0, end}), sample_size)});
      }
    } else {
      spectra_.push_back({make_design_spectrum(std::ranges::max(band_ends), sample_size)});
    }
    for (ViewReader& reader : readers_) list_methods(reader);
  }

  void begin(Stream& signal, const Stream& shared) override {
    sampler_.begin(signal, dimension_);
    for (Candidate<Spectrum>& spectrum : spectra_) spectrum.is_prepared = false;
    for (ViewReader& reader : readers_) {
      ViewContext& context = reader.context;
      if (context.direction_count > 0) {
        context.rotation.draw(get_window_stream(context.view.window, shared),
                              context.direction_count, context.band.count);
      }
      for (Candidate<FeatureMethod>& method : reader.methods) method.is_prepared = false;
    }
  }

  [[nodiscard]] std::size_t get_batch_size() const override {
    return std::max<std::size_t>(1, kChunkRows / std::max(sample_size_, features_per_machine_));
  }

  // The total number of machines is unknown here, so the selection assumes that this batch is about
  // the last. A table is therefore built once the earlier machines have cost about as much as it
  // does. The selection depends only on the machine index, and not on the number of ranks.
  void draw(Stream& data, std::int64_t first, std::size_t count) override {
    const std::uint64_t machine_count = std::bit_ceil(first + count);
    if (machine_count != selection_machine_count_)
      selection_ = select_methods(static_cast<double>(machine_count));
    selection_machine_count_ = machine_count;
    machine_count_ = count;
    Spectrum* spectrum = prepare(first);
    SampleChunk chunk{sample_size_, 0, std::min<std::size_t>(sample_size_, kChunkRows), count};
    // A batch of machines fits in one chunk; a sample longer than a chunk is a batch of one.
    if (draws_samples_) sampler_.draw(data, chunk, selection_.tabulates_signal);
    for (std::size_t machine = 0; machine < count && !outputs_.empty(); ++machine) {
      if (machine > 0) advance_outputs();
      while (draws_samples_) {
        add(sampler_.get_observations(machine), chunk.first, spectrum);
        if (chunk.first + static_cast<std::int64_t>(chunk.observation_count) == sample_size_) break;
        chunk.first += static_cast<std::int64_t>(chunk.observation_count);
        chunk.observation_count = std::min<std::size_t>(sample_size_ - chunk.first, kChunkRows);
        sampler_.draw(data, chunk, selection_.tabulates_signal);
      }
      std::span<const DoubleRow> sums;
      if (spectrum != nullptr) sums = spectrum->finish(data);
      for (const auto& [method, view, output] : outputs_) method->finish(sums, output);
    }
  }

  std::span<DoubleRow> readings(std::size_t view) override {
    ViewReader& reader = readers_[view];
    const View& context_view = reader.context.view;
    const std::span sums = reader.sums.take(machine_count_ * context_view.per_machine);
    if (reader.batch_method != nullptr)
      reader.batch_method->add(sampler_.get_observations(0, machine_count_), 0,
                               {0, sums.first(context_view.per_machine)});
    return reader.scale_to_features(sums);
  }

  void read_in_chunks(std::size_t view, const ChunkCallback& callback) override {
    ViewReader& reader = readers_[view];
    if (reader.batch_method == nullptr || !reader.context.uses_column_blocks())
      return SampleReader::read_in_chunks(view, callback);
    for_each_column_block(reader.context.view.columns, [&](Window block) {
      const MachineOutput output{static_cast<std::size_t>(block.first),
                                 reader.sums.take(block.width)};
      reader.batch_method->add(sampler_.get_observations(0), 0, output);
      callback(output.column, reader.scale_to_features(output.sums));
    });
  }

  void count_positive(std::size_t view, std::size_t column, std::span<DoubleRow> counts) override {
    FeatureMethod* method = readers_[view].batch_method;
    if (method == nullptr || readers_[view].context.uses_column_blocks())
      return SampleReader::count_positive(view, column, counts);
    method->add(sampler_.get_observations(0, machine_count_), 0, {0, counts, true});
  }

  [[nodiscard]] double work(std::int64_t machine_count) const override {
    const auto m = static_cast<double>(machine_count);
    const MethodSelection selection = select_methods(m);
    double sum = selection.cost + m * kSumCost * static_cast<double>(features_per_machine_);
    for (const ViewReader& reader : readers_) sum += 2 * count_rotation_entries(reader);
    if (!draws_samples_) return sum + sampler_.curve().estimate_cost();
    return sum + sampler_.estimate_cost(sample_size_, selection.tabulates_signal).compute_total(m);
  }

  // Assumes the maximum number of machines, for which every useful table is built.
  [[nodiscard]] double bytes() const override {
    const MethodSelection selection = select_methods(kMaxMachines);
    double sum =
        sampler_.estimate_bytes(sample_size_, draws_samples_ && selection.tabulates_signal) +
        static_cast<double>(get_batch_size() * features_per_machine_ * sizeof(DoubleRow));
    if (selection.spectrum < spectra_.size())
      sum += spectra_[selection.spectrum].implementation->estimate_bytes();
    for (std::size_t i = 0; const ViewReader& reader : readers_) {
      sum += reader.methods[selection.methods[i++]].implementation->estimate_bytes() +
             count_rotation_entries(reader) * sizeof(FloatRow);
    }
    return sum;
  }

 private:
  static double count_rotation_entries(const ViewReader& reader) {
    return static_cast<double>(reader.context.direction_count * reader.context.band.count);
  }

  void list_methods(ViewReader& reader) const {
    FeatureMethods methods =
        draws_samples_ ? make_sample_methods(reader.context) : FeatureMethods();
    if (!reader.context.view.clips()) methods.push_back(make_spectrum_method(reader.context));
    reader.methods.reserve(methods.size());
    for (auto& method : methods) reader.methods.push_back(make_candidate(std::move(method)));
  }

  /// One spectrum serves all views within its band, so this tries each spectrum, and also none.
  [[nodiscard]] MethodSelection select_methods(double machine_count) const {
    MethodSelection best;
    for (std::size_t s = 0; s <= spectra_.size(); ++s) {
      const bool has_spectrum = s < spectra_.size();
      MethodSelection selection{
          has_spectrum ? spectra_[s].cost.compute_total(machine_count) : 0, s, {}};
      selection.methods.reserve(readers_.size());
      for (const ViewReader& reader : readers_) {
        const bool excludes_spectrum_method =
            !reader.context.view.clips() &&
            !(has_spectrum && reader.can_use(*spectra_[s].implementation));
        const std::span usable(reader.methods.data(),
                               reader.methods.size() - (excludes_spectrum_method ? 1 : 0));
        const auto compute_cost = [=](const Candidate<FeatureMethod>& method) {
          return method.cost.compute_total(machine_count);
        };
        const auto cheapest = std::ranges::min_element(usable, {}, compute_cost);
        if (usable.empty()) {
          selection.cost = kUnlimited;
          break;
        }
        selection.cost += compute_cost(*cheapest);
        selection.methods.push_back(cheapest - usable.begin());
      }
      if (selection.cost < best.cost) best = std::move(selection);
    }
    best.tabulates_signal = sampler_.is_table_cheaper(machine_count, sample_size_);
    return best;
  }

  /// Prepares the selected methods for the machines from index `first` on. Returns the selected
  /// spectrum, or null.
  Spectrum* prepare(std::int64_t first) {
    outputs_.clear();
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      Candidate<FeatureMethod>& method = readers_[i].methods[selection_.methods[i]];
      if (!std::exchange(method.is_prepared, true)) method.implementation->prepare();
      readers_[i].batch_method =
          method.implementation->reads_batches() ? method.implementation.get() : nullptr;
      if (readers_[i].batch_method != nullptr) continue;
      const View& view = readers_[i].context.view;
      const std::span sums =
          readers_[i].sums.take(machine_count_ * view.per_machine).first(view.per_machine);
      outputs_.push_back(
          {method.implementation.get(), &view, {first * sums.size() % view.columns, sums}});
    }
    if (selection_.spectrum == spectra_.size()) return nullptr;
    Candidate<Spectrum>& spectrum = spectra_[selection_.spectrum];
    if (!std::exchange(spectrum.is_prepared, true))
      spectrum.implementation->prepare(sampler_.curve());
    return spectrum.implementation.get();
  }

  void advance_outputs() {
    for (auto& [method, view, output] : outputs_) {
      const std::size_t feature_count = output.sums.size();
      output = {(output.column + feature_count) % view->columns,
                {output.sums.data() + feature_count, feature_count}};
    }
  }

  void add(const Observations& sample, std::int64_t first, Spectrum* spectrum) {
    if (spectrum != nullptr) spectrum->add(sample);
    for (const auto& [method, view, output] : outputs_) method->add(sample, first, output);
  }

  ObservationSampler sampler_;
  std::int64_t dimension_;
  std::int64_t sample_size_;
  std::int64_t features_per_machine_ = 0;
  /// False if all features come from a fixed design's spectrum.
  bool draws_samples_ = true;
  std::vector<ViewReader> readers_;
  std::vector<Candidate<Spectrum>> spectra_;
  std::uint64_t selection_machine_count_ = 0;
  MethodSelection selection_;
  std::size_t machine_count_ = 0;
  /// The outputs of the views whose machines are read one at a time.
  std::vector<ViewOutput> outputs_;
};

}  // namespace

std::unique_ptr<SampleReader> make_curve_reader(const CurveSpec& spec, std::int64_t dimension,
                                                std::span<const View> views,
                                                std::int64_t sample_size, Clipping clipping) {
  const auto fits = [=](const View& view) { return Rotation::fits(view, dimension); };
  if (!std::ranges::all_of(views, fits)) return nullptr;
  return std::make_unique<CurveReader>(spec, dimension, views, sample_size, clipping);
}

}  // namespace sotto::curves
