#include "random/normal.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "random/kernels.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace {

constexpr std::size_t kWordBatchRows = 32;

void redraw_tails(Stream& stream, std::span<const WordRow> words, MeanCycle means, FloatRow* rows) {
  Draws draws(stream);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const FloatRow& first_mean = means.advance();
    const FloatRow& second_mean = means.advance();
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (words[i][lane] >= kTailWords) continue;
      const auto [first, second] = draw_tail_pair(draws);
      rows[2 * i][lane] = static_cast<float>(first + first_mean[lane]);
      rows[2 * i + 1][lane] = static_cast<float>(second + second_mean[lane]);
    }
  }
}

void transform_words(Stream& stream, std::span<const WordRow> words, MeanCycle& means,
                     FloatRow* rows) {
  const MeanCycle start = means;
  if (kernels().box_muller(words.data(), words.size() / 2, means, rows)) {
    redraw_tails(stream, words, start, rows);
  }
}

}  // namespace

std::pair<double, double> draw_tail_pair(Draws& draws) {
  const double radius = std::sqrt(-2 * std::log(draws.uniform() * kTailWords * 0x1p-32));
  const double angle = 2 * std::numbers::pi * draws.uniform();
  return {radius * std::cos(angle), radius * std::sin(angle)};
}

void draw_normals(Stream& stream, std::span<const FloatRow> means, std::span<FloatRow> rows) {
  MeanCycle cycle{&means.front(), &means.back(), &means.front()};
  std::array<WordRow, kWordBatchRows> words;
  while (!rows.empty()) {
    const std::size_t count = std::min(rows.size(), 2 * kWordBatchRows);
    const std::size_t full_word_rows = count / 4 * 2;
    stream.fill({words.data(), (count + 3) / 4 * 2});
    if (full_word_rows > 0)
      transform_words(stream, {words.data(), full_word_rows}, cycle, rows.data());
    if (count % 4 > 0) {
      std::array<FloatRow, 4> last;
      transform_words(stream, {&words[full_word_rows], 2}, cycle, last.data());
      std::copy_n(last.begin(), count % 4, &rows[2 * full_word_rows]);
    }
    rows = rows.subspan(count);
  }
}

void draw_paired_angles(Stream& stream, std::span<WordRow> rows) {
  const std::size_t drawn_count = std::min(rows.size(), (rows.size() + 3) / 4 * 2);
  stream.fill(rows.first(drawn_count));
  kernels().lattice_partners(rows.data(), rows.size() - drawn_count, rows.data() + drawn_count);
}

void draw_normals(Stream& stream, std::span<FloatRow> rows) {
  static constexpr std::array<FloatRow, 1> kZero{};
  draw_normals(stream, kZero, rows);
}

}  // namespace sotto
