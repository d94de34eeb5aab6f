#include "models/normal_distributions.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sotto/random/samplers.hpp"

namespace sotto {

void SignalDistribution::begin(Stream& signal) {
  if (is_centred()) return;
  if (source_ == nullptr) lazy_signal_.draw(signal);
  means_ = {};
}

bool SignalDistribution::set_mean_range(Window block) {
  if (std::exchange(block_, block) != block) means_ = {};
  return true;
}

void SignalDistribution::write_means() const {
  means_ = rows_.take(block_.resolve_width(columns()));
  if (is_centred()) return;
  if (source_ == nullptr) return lazy_signal_.write(block_.first, means_);
  const double scale = lazy_signal_.signal().length() / source_->lazy_signal_.signal().length();
  for (std::size_t column = block_.first; DoubleRow& row : means_) {
    row = lanewise([=](double mean) { return scale * mean; },
                   source_->means()[view_.get_coordinate(column++)]);
  }
}

bool SignalDistribution::follow(const FeatureDistribution& source, const View& view) {
  source_ = dynamic_cast<const SignalDistribution*>(&source);
  view_ = view;
  return source_ != nullptr;
}

void NormalDistribution::draw(Stream& data, std::size_t column, std::span<DoubleRow> features) {
  const std::span normals = normals_.take(features.size());
  draw_normals(data, normals);
  const DoubleRow& mean = means()[column];
  for (std::size_t i = 0; i < features.size(); ++i)
    features[i] = lanewise(std::plus(), normals[i], mean);
}

void NormalDistribution::draw_sums(Stream& data, std::span<const double> contributor_counts,
                                   std::span<DoubleRow> sums) {
  const std::span normals = normals_.take(sums.size());
  draw_normals(data, normals);
  const std::span centres = means();
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double count = contributor_counts[i];
    const double sd = std::sqrt(count);
    sums[i] = lanewise([&](double z, double mean) { return sd * z + count * mean; }, normals[i],
                       centres[i]);
  }
}

void ClippedSumDistribution::draw_terms(Stream& data, std::size_t column, std::int64_t term_count,
                                        std::span<DoubleRow> sums) {
  const FloatRow mean = to_float(means()[column]);
  std::ranges::fill(sums, DoubleRow{});
  const auto length = static_cast<std::size_t>(term_count);
  const std::size_t chunk_size = std::clamp<std::size_t>(length, 1, kChunkRows);
  const std::size_t batch_size = kChunkRows / chunk_size;
  for (std::size_t first = 0; first < sums.size(); first += batch_size) {
    const std::span batch = sums.subspan(first, std::min(batch_size, sums.size() - first));
    for (std::size_t offset = 0; offset < length; offset += chunk_size) {
      const std::span normals = normals_.take(std::min(chunk_size, length - offset) * batch.size());
      draw_normals(data, {&mean, 1}, normals);
      add_columns(normals, static_cast<float>(clip_), batch);
    }
  }
}

void ClippedSumDistribution::draw(Stream& data, std::size_t column, std::span<DoubleRow> features) {
  draw_terms(data, column, sample_size_, features);
}

void ClippedSumDistribution::draw_sums(Stream& data, std::span<const double> contributor_counts,
                                       std::span<DoubleRow> sums) {
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double term_count = contributor_counts[i] * static_cast<double>(sample_size_);
    if (term_count == 0) {
      sums[i] = {};
    } else if (aggregate_sampler_.pays(term_count, means()[i])) {
      sums[i] = aggregate_sampler_.draw(data, term_count, means()[i]);
    } else {
      draw_terms(data, i, static_cast<std::int64_t>(term_count), sums.subspan(i, 1));
    }
  }
}

double ClippedSumDistribution::estimate_sum_cost(double contributor_count) const {
  const double term_count = contributor_count * static_cast<double>(sample_size_);
  return aggregate_sampler_.pays(term_count) ? 90 : term_count + 2;
}

void ChiSquareDistribution::draw(Stream& data, std::size_t /*column*/,
                                 std::span<DoubleRow> features) {
  draw_noncentral_chi_squares(data, degrees_, noncentrality_, features);
}

void ChiSquareDistribution::draw_sums(Stream& data, std::span<const double> contributor_counts,
                                      std::span<DoubleRow> sums) {
  draw_noncentral_chi_squares(data, contributor_counts[0] * degrees_,
                              contributor_counts[0] * noncentrality_, sums);
}

}  // namespace sotto
