#include "models/curves/source.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "sotto/random/samplers.hpp"

namespace sotto::curves {
namespace {

/// A fixed design of up to this many points has f evaluated once for all machines.
constexpr std::int64_t kMaxCachedPoints = 1 << 16;
/// Two points share a random word if that leaves independent all polynomials of their coefficients,
/// and of f, below this degree.
constexpr std::int64_t kIndependentDegree = 64;

template <class RowType>
std::span<RowType> grow_buffer(LargeVector<RowType>& rows, std::size_t count,
                               const RowType& fill = {}) {
  if (rows.size() < count) rows.resize(count, fill);
  return {rows.data(), count};
}

}  // namespace

WordRow compute_design_point(std::int64_t index, std::int64_t sample_size) {
  return WordRow::all(
      static_cast<std::uint32_t>((((2 * index + 1) << 30) + sample_size / 2) / sample_size));
}

void ObservationSampler::begin(Stream& signal, std::int64_t dimension) {
  pairs_points_ =
      std::max<std::int64_t>(dimension, curve_.series().band().end() - 1) * kIndependentDegree <=
      kUncorrelatedFrequencyLimit;
  curve_.begin(signal);
  values_are_current_ = false;
}

void ObservationSampler::cache_design(const SampleChunk& chunk, bool uses_table) {
  const auto end = [](const SampleChunk& c) {
    return c.first + static_cast<std::int64_t>(c.observation_count);
  };
  if (chunk.sample_size != cached_chunk_.sample_size || chunk.first < cached_chunk_.first ||
      end(chunk) > end(cached_chunk_)) {
    cached_chunk_ =
        chunk.sample_size <= kMaxCachedPoints
            ? SampleChunk{chunk.sample_size, 0, static_cast<std::size_t>(chunk.sample_size)}
            : chunk;
    for (std::int64_t i = cached_chunk_.first;
         WordRow& point : grow_buffer(points_, cached_chunk_.observation_count)) {
      point = compute_design_point(i++, chunk.sample_size);
    }
    values_are_current_ = false;
  }
  offset_ = chunk.first - cached_chunk_.first;
  if (values_are_current_ || curve_.is_zero()) return;
  curve_.series().evaluate({points_.data(), cached_chunk_.observation_count}, uses_table,
                           grow_buffer(values_, cached_chunk_.observation_count).data());
  values_are_current_ = true;
}

void ObservationSampler::draw_uniform_points(Stream& data, std::span<WordRow> points) const {
  pairs_points_ ? draw_paired_angles(data, points) : data.fill(points);
}

// Lanes that are complete keep receiving proposals until every lane has `count` points.
void ObservationSampler::apply_rejection_sampling(Stream& data, std::size_t count,
                                                  bool uses_table) {
  const Envelope& envelope = curve_.get_envelope(uses_table);
  const double proposal_rate =
      std::ranges::max(lanewise(std::plus(), envelope.below, envelope.above));
  WordRow filled_counts{};
  for (std::size_t missing_count = count; missing_count > 0;
       missing_count = count - std::ranges::min(filled_counts)) {
    const double mean = proposal_rate * static_cast<double>(missing_count);
    const std::size_t proposal_count =
        std::min(kChunkRows, static_cast<std::size_t>(mean + std::sqrt(mean)) / 4 * 4 + 4);
    const std::span points = proposals_.take(3 * proposal_count).first(proposal_count);
    const std::span words = proposals_.take(3 * proposal_count).last(2 * proposal_count);
    const std::span values = grow_buffer(values_, proposal_count);
    draw_uniform_points(data, points);
    draw_paired_angles(data, words);
    curve_.series().evaluate(points, uses_table, values.data());
    kernels().accept_proposals({points, values.data(), words.data(), &words[proposal_count]},
                               envelope, filled_counts, grow_buffer(points_, count + 1));
  }
}

void ObservationSampler::draw(Stream& data, const SampleChunk& chunk, bool uses_table) {
  observation_count_ = chunk.observation_count;
  const std::size_t count = chunk.observation_count * chunk.machine_count;
  const std::span weights = grow_buffer(weights_, count, FloatRow::all(1));
  if (scheme_ == Scheme::fixed_design) {
    cache_design(chunk, uses_table);
  } else {
    draw_uniform_points(data, grow_buffer(points_, count));
  }
  if (scheme_ == Scheme::density) {
    if (!curve_.is_zero()) apply_rejection_sampling(data, count, uses_table);
    return;
  }
  if (curve_.is_zero()) return draw_normals(data, weights);
  if (scheme_ == Scheme::fixed_design)
    return draw_normals(data, {&values_[offset_], observation_count_}, weights);
  const std::span values = grow_buffer(values_, count);
  curve_.series().evaluate({points_.data(), count}, uses_table, values.data());
  draw_normals(data, values, weights);
}

Observations ObservationSampler::get_observations(std::size_t machine, std::size_t count) const {
  const std::size_t start =
      scheme_ == Scheme::fixed_design ? offset_ : machine * observation_count_;
  return {{&points_[start], count * observation_count_},
          &weights_[machine * observation_count_],
          scheme_ != Scheme::density};
}

bool ObservationSampler::is_table_cheaper(double machine_count, std::int64_t sample_size) const {
  const Series& series = curve_.series();
  if (curve_.has_table())
    return series.estimate_cost(true).unit_cost < series.estimate_cost(false).unit_cost;
  // A fixed design's values are cached across machines, so the choice must not depend on
  // `machine_count`.
  const double evaluation_count = scheme_ == Scheme::fixed_design ? 1 : machine_count;
  return series.is_table_cheaper(evaluation_count * static_cast<double>(sample_size));
}

Cost ObservationSampler::estimate_cost(std::int64_t sample_size, bool uses_table) const {
  const auto n = static_cast<double>(sample_size);
  const bool is_cached = scheme_ == Scheme::fixed_design && sample_size <= kMaxCachedPoints;
  const double draw_cost = (scheme_ == Scheme::density ? 0 : 1) + (is_cached ? 0 : kWordCost);
  if (curve_.is_zero()) return {0, n * draw_cost};
  const Series& series = curve_.series();
  const double fixed_cost =
      curve_.estimate_cost() + series.estimate_cost(uses_table || curve_.has_table()).fixed_cost;
  // Tile sizes depend on the cost per machine, which should therefore vary little with `rho`.
  const double evaluation_cost = std::max(kLookupCost, series.estimate_cost(uses_table).unit_cost);
  if (is_cached) return {fixed_cost + n * evaluation_cost, n * draw_cost};
  if (scheme_ != Scheme::density) return {fixed_cost, n * (draw_cost + evaluation_cost)};
  return {fixed_cost, n * (draw_cost + curve_.estimate_envelope_width(uses_table) *
                                           (1 + 2 * kWordCost + evaluation_cost))};
}

double ObservationSampler::estimate_bytes(std::int64_t sample_size, bool uses_table) const {
  const bool is_cached = scheme_ == Scheme::fixed_design && sample_size <= kMaxCachedPoints;
  const std::size_t rows = 8 * kChunkRows + (is_cached ? 2 * sample_size : 0);
  return curve_.estimate_bytes(uses_table) + static_cast<double>(rows * sizeof(FloatRow));
}

}  // namespace sotto::curves
