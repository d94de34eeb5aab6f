// Centres and scales totals on data whose null moments are not those of Gaussian data.

#include "engine/simulator/standardization.hpp"
#include "protocols/design_description.hpp"

#include <algorithm>
#include <utility>

namespace sotto {

DoubleRow DirectionalMean::evaluate(std::span<const FloatRow> direction) const {
  DoubleRow sum{};
  for (std::size_t k = 0; k < linear.size(); ++k) {
    const auto term = [a = linear[k], b = cubic[k]](double u) { return u * (a + b * u * u); };
    sum += lanewise(term, direction[k]);
  }
  return sum;
}

SharedDirections::SharedDirections(const View& view, std::int64_t dimension)
    : window_(view.window),
      column_count_(view.get_coordinate_end()),
      direction_(view.kind == View::Kind::rotated ? view.window.resolve_width(dimension) : 0) {}

void SharedDirections::draw(const Stream& shared) {
  rotation_.draw(get_window_stream(window_, shared), column_count_, direction_.size());
}

std::span<const FloatRow> SharedDirections::compute_direction(std::size_t column) {
  rotation_.row(column, direction_);
  return direction_;
}

Standardizer::Standardizer(std::vector<TotalsCorrection> corrections, std::int64_t dimension)
    : corrections_(std::move(corrections)) {
  for (const TotalsCorrection& correction : corrections_) {
    directions_.emplace_back(correction.view, dimension);
  }
}

Description Standardizer::describe() const {
  std::vector<Description> items;
  items.reserve(corrections_.size());
  for (const TotalsCorrection& correction : corrections_) {
    Description& item = items.emplace_back(
        Description::make_object({{"first_total", correction.first_total},
                                  {"total_count", correction.centres.size()},
                                  {"centres", Description::make_vector(correction.centres)},
                                  {"null_means", Description::make_vector(correction.null_means)},
                                  {"scales", Description::make_vector(correction.scales)}}));
    const auto& [linear, cubic] = correction.directional_mean;
    if (linear.empty()) continue;
    item.add({{"directional_mean", Description::make_object(
                                       {{"window", describe_window(correction.view.window)},
                                        {"loadings", Description::make_vector(correction.loadings)},
                                        {"linear", Description::make_array(linear)},
                                        {"cubic", Description::make_array(cubic)}})}});
  }
  return Description::make_array(items);
}

void Standardizer::start_tile(const Stream& shared) {
  for (std::size_t i = 0; i < corrections_.size(); ++i) {
    if (!corrections_[i].directional_mean.linear.empty()) directions_[i].draw(shared);
  }
}

void Standardizer::apply(std::size_t first_total, std::span<DoubleRow> totals) {
  for (std::size_t i = 0; i < corrections_.size(); ++i) {
    const TotalsCorrection& correction = corrections_[i];
    const std::size_t end =
        std::min(first_total + totals.size(), correction.first_total + correction.centres.size());
    for (std::size_t index = std::max(first_total, correction.first_total); index < end; ++index) {
      const std::size_t column = index - correction.first_total;
      const DoubleRow directional =
          correction.directional_mean.linear.empty()
              ? DoubleRow{}
              : correction.directional_mean.evaluate(directions_[i].compute_direction(column));
      const auto standardize = [centre = correction.centres[column],
                                mean = correction.null_means[column],
                                scale = correction.scales[column],
                                loading = correction.loadings[column]](double total, double along) {
        return centre + scale * (total - mean - loading * along);
      };
      DoubleRow& total = totals[index - first_total];
      total = lanewise(standardize, total, directional);
    }
  }
}

}  // namespace sotto
