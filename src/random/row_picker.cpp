#include "random/row_picker.hpp"

#include <algorithm>

#include "random/table_kernels.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace {

// Measured costs, in normal draws.
constexpr double kPickCost = 1.2;
constexpr double kWeightedPickCost = 3;
constexpr double kAddedEntryCost = 0.1;
constexpr double kStoredEntryCost = 0.2;
constexpr double kCountCost = 13;
constexpr double kCountedEntryCost = 0.25;

/// The number of rows that each lane adds per batch.
constexpr std::size_t kPickBatchSize = 32;
/// Multinomial counts replace individual picks from this mean number of draws per table row.
constexpr double kMinMeanCount = 24;

}  // namespace

void RowPicker::choose(std::span<const std::size_t> columns) {
  runs_.clear();
  for (const std::size_t column : columns) {
    if (runs_.empty() || runs_.back().first + runs_.back().width != column) {
      runs_.push_back({column, 0});
    }
    ++runs_.back().width;
  }
  selected_count_ = columns.size();
}

void RowPicker::select_distributions(const WordRow& indices) {
  weight_offsets_ = lanewise(
      [this](std::uint32_t index) { return static_cast<std::uint32_t>(index * row_count_); },
      indices);
}

bool RowPicker::counts(double term_count) const {
  return term_count >= kMinMeanCount * static_cast<double>(row_count_);
}

double RowPicker::work(double term_count) const {
  const auto width = static_cast<double>(selected_count_);
  if (counts(term_count))
    return static_cast<double>(row_count_) * (kCountCost + width * kCountedEntryCost);
  const double pick_cost = weights_ != nullptr ? kWeightedPickCost : kPickCost;
  return term_count * (pick_cost + width * kAddedEntryCost) + width * kStoredEntryCost;
}

// Draws a multinomial as a sequence of conditional binomials.
void RowPicker::count(Stream& stream, double term_count, const Visitor& visit) const {
  DoubleRow remaining = DoubleRow::all(term_count);
  std::vector<float> selected_values(selected_count_);
  for (std::size_t row = 0; row < row_count_; ++row) {
    DoubleRow multiplicity = remaining;
    if (row + 1 < row_count_) {
      const auto get_probability = [&](std::uint32_t offset) {
        return weights_->conditional_probabilities[offset + row];
      };
      const DoubleRow probability = weights_ != nullptr
                                        ? lanewise(get_probability, weight_offsets_)
                                        : DoubleRow::all(1 / static_cast<double>(row_count_ - row));
      draw_binomials(stream, {&remaining, 1}, {&probability, 1}, {&multiplicity, 1});
    }
    for (auto next = selected_values.begin(); const Run& run : runs_) {
      next = std::copy_n(table_ + row * width_ + run.first, run.width, next);
    }
    visit(selected_values, multiplicity);
    remaining = lanewise(std::minus(), remaining, multiplicity);
  }
}

std::span<const WordRow> RowPicker::pick_rows(Stream& stream, std::size_t count) {
  const std::span starts = starts_.take(count);
  const auto row_count = static_cast<std::uint32_t>(row_count_);
  const auto width = static_cast<std::uint32_t>(width_);
  // Aliases are looked up by row index, and apply the width themselves.
  const std::uint32_t stride = weights_ != nullptr ? 1 : width;
  stream.fill(starts);
  if (table_kernels().choose_rows(row_count, stride, starts.data(), count)) {
    Draws draws(stream);
    for (WordRow& row : starts) {
      for (std::uint32_t& start : row) {
        if (start == kRejectedPick) start = stride * draws.below(row_count);
      }
    }
  }
  if (weights_ == nullptr) return starts;
  const std::span words = alias_words_.take(count);
  stream.fill(words);
  table_kernels().apply_aliases(weights_->thresholds.data(), weights_->aliases.data(),
                                weight_offsets_, width, words.data(), starts);
  return starts;
}

void RowPicker::draw(Stream& stream, double term_count, float scale,
                     std::span<const FloatRow> shift, std::span<FloatRow> out) {
  if (width_ == 1 && !counts(term_count)) {
    draw_numbers(stream, static_cast<std::size_t>(term_count), scale, shift[0], out);
  } else if (term_count == 1) {
    draw_rows(stream, scale, shift, out);
  } else {
    for (; !out.empty(); out = out.subspan(selected_count_)) {
      if (counts(term_count)) {
        draw_counted(stream, term_count, scale, shift, out);
      } else {
        draw_sum(stream, static_cast<std::size_t>(term_count), scale, shift, out);
      }
    }
  }
}

void RowPicker::draw_numbers(Stream& stream, std::size_t term_count, float scale,
                             const FloatRow& shift, std::span<FloatRow> out) {
  zero(out);
  const std::size_t batch_size = kChunkRows / std::clamp<std::size_t>(term_count, 1, kChunkRows);
  for (std::size_t first = 0; first < out.size(); first += batch_size) {
    const std::span sums = out.subspan(first, std::min(batch_size, out.size() - first));
    std::size_t remaining = term_count;
    for (; remaining > kChunkRows; remaining -= kChunkRows) {
      table_kernels().add_numbers(table_, pick_rows(stream, kChunkRows).data(), kChunkRows, 1, {},
                                  sums);
    }
    table_kernels().add_numbers(table_, pick_rows(stream, remaining * sums.size()).data(),
                                remaining, scale, shift, sums);
  }
}

void RowPicker::draw_rows(Stream& stream, float scale, std::span<const FloatRow> shift,
                          std::span<FloatRow> out) {
  const std::span starts = pick_rows(stream, out.size() / selected_count_);
  for (std::size_t offset = 0; const Run& run : runs_) {
    table_kernels().place_rows(table_ + run.first, run.width, starts, scale, &shift[offset],
                               &out[offset], selected_count_);
    offset += run.width;
  }
}

// Rows are added in the table's layout, and only their sums are transposed into lanes.
void RowPicker::draw_sum(Stream& stream, std::size_t term_count, float scale,
                         std::span<const FloatRow> shift, std::span<FloatRow> out) {
  const auto get_padded_width = [](const Run& run) {
    return (run.width + kLanes - 1) / kLanes * kLanes;
  };
  std::size_t stride = 0;
  for (const Run& run : runs_) stride += get_padded_width(run);
  const std::span block = floats_.take(stride);
  std::ranges::fill(block, FloatRow{});
  auto* const first_sum = reinterpret_cast<float*>(block.data());
  for (std::size_t done = 0; done < term_count; done += kPickBatchSize) {
    const std::span starts = pick_rows(stream, std::min(kPickBatchSize, term_count - done));
    for (float* sums = first_sum; const Run& run : runs_) {
      table_kernels().add_rows(table_ + run.first, run.width, starts, sums, stride);
      sums += get_padded_width(run);
    }
  }
  WordRow lane_offsets;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    lane_offsets[lane] = static_cast<std::uint32_t>(lane * stride);
  }
  const float* sums = first_sum;
  for (std::size_t offset = 0; const Run& run : runs_) {
    table_kernels().place_rows(sums, run.width, {&lane_offsets, 1}, scale, &shift[offset],
                               &out[offset], selected_count_);
    sums += get_padded_width(run);
    offset += run.width;
  }
}

void RowPicker::draw_counted(Stream& stream, double term_count, float scale,
                             std::span<const FloatRow> shift, std::span<FloatRow> out) {
  const std::span sums = doubles_.take(selected_count_);
  std::ranges::fill(sums, DoubleRow{});
  // Rounding leaves the column sums slightly off 0, which many terms would magnify, so the mean
  // count is subtracted.
  const double mean_count = term_count / static_cast<double>(row_count_);
  count(stream, term_count, [&](std::span<const float> row, const DoubleRow& multiplicity) {
    const DoubleRow deviation =
        lanewise([mean_count](double x) { return x - mean_count; }, multiplicity);
    table_kernels().add_multiples(row.data(), row.size(), deviation, sums.data());
  });
  const auto scale_and_shift = [scale](double sum, float mean) {
    return static_cast<float>(sum * scale + mean);
  };
  for (std::size_t i = 0; i < selected_count_; ++i)
    out[i] = lanewise(scale_and_shift, sums[i], shift[i]);
}

}  // namespace sotto
