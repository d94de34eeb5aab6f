#include "random/row_picker.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "random/table_kernels.hpp"
#include "support/catch.hpp"
#include "support/goodness.hpp"

using namespace sotto;

namespace {

/// Row r has (r - its mean) * (c + 1) in column c, so any column determines the others.
std::vector<float> make_table_of_multiples(std::size_t row_count, std::size_t width) {
  std::vector<float> table(row_count * width + RowPicker::kTablePadding, 1e9F);
  for (std::size_t i = 0; i < row_count * width; ++i) {
    const std::size_t row = i / width;
    table[i] = (static_cast<float>(row) - static_cast<float>(row_count - 1) / 2) *
               static_cast<float>(i % width + 1);
  }
  return table;
}

}  // namespace

TEST_CASE("Any columns of any table come from the same rows, on every instruction set") {
  std::mt19937 random(1);
  for (std::uint64_t trial = 0; trial < 200; ++trial) {
    const std::size_t row_count = 2 + random() % 9;
    const std::size_t width = 1 + random() % 40;
    const double term_count = std::array{1, 2, 33, 400}[trial % 4];
    const std::vector<float> table = make_table_of_multiples(row_count, width);
    std::vector<std::size_t> columns(width);
    std::ranges::iota(columns, 0);
    std::ranges::rotate(columns, columns.begin() + static_cast<std::ptrdiff_t>(random() % width));
    if (trial % 3 == 0) std::ranges::shuffle(columns, random);
    columns.resize(1 + random() % width);
    CAPTURE(row_count, width, term_count, columns);

    std::vector<double> first;
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      RowPicker picker(table.data(), row_count, width);
      picker.choose(columns);
      Stream stream({trial}, Purpose::data);
      std::vector<FloatRow> out(3 * columns.size());
      picker.draw(stream, term_count, 2, std::vector(columns.size(), FloatRow::all(7)), out);
      if (first.empty()) first = flattened(out);
      CHECK(flattened(out) == first);
    }
    hwy::SetSupportedTargetsForTest(0);
    const auto level = [&](std::size_t row, std::size_t lane) {
      const auto multiple = static_cast<double>(columns[row % columns.size()] + 1);
      return (first[row * kLanes + lane] - 7) / multiple;
    };
    double largest_gap = 0;
    for (std::size_t i = 0; i < first.size(); ++i) {
      const std::size_t row = i / kLanes;
      const double gap = level(row, i % kLanes) - level(row - row % columns.size(), i % kLanes);
      largest_gap = std::max(largest_gap, std::abs(gap));
    }
    CHECK(largest_gap < 1e-3);
  }
}

TEST_CASE("Picks are uniform where plain scaling of a word is not") {
  // Scaling alone would give these rows 3, 3 and 2 words, cyclically.
  constexpr std::uint32_t kRows = 3U << 29U;
  std::vector<WordRow> picks(4000);
  Stream({1}, Purpose::data).fill(picks);
  CHECK(table_kernels().choose_rows(kRows, 1, picks.data(), picks.size()));
  std::vector<double> accepted = flattened(picks);
  std::erase(accepted, kRejectedPick);
  const auto thirds =
      std::ranges::count_if(accepted, [](double x) { return std::fmod(x, 3) == 2; });
  CHECK(compute_count_z_score(static_cast<double>(thirds), static_cast<double>(accepted.size()),
                              1.0 / 3) < 4);
}
