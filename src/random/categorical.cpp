#include "sotto/random/categorical.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "random/kernels.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace {

/// Up to this trial count, drawing each trial is faster than inverting a binomial of small
/// variance.
constexpr double kMaxDirectTrials = 512;
/// The maximum number of draws per call of count_cells(), whose counters have 32 bits.
constexpr double kMaxCellDraws = 0x1p30;

/// Bisects the outcomes recursively, and splits the draws between the halves by a binomial.
class MultinomialSampler final : public CategoricalSampler {
 public:
  explicit MultinomialSampler(std::size_t outcome_count) : outcome_count_(outcome_count) {}

  void prepare(std::span<const DoubleRow> probabilities) override {
    split_probabilities_.resize(probabilities.size());
    for (std::size_t first = 0; first < probabilities.size(); first += outcome_count_) {
      compute_split_probabilities(probabilities.subspan(first, outcome_count_),
                                  &split_probabilities_[first]);
    }
  }

  void count(Stream& stream, std::size_t distribution_index, double draw_count,
             std::span<DoubleRow> counts) override {
    const auto store_count = [counts](std::size_t first, std::size_t size, const DoubleRow& count) {
      if (size > 1) return zero(counts.subspan(first, size));
      counts[first] = count;
    };
    split_draws(stream, DoubleRow::all(draw_count),
                &split_probabilities_[distribution_index * outcome_count_], 0, outcome_count_,
                store_count);
  }

  void count_sparse(Stream& stream, double draw_count,
                    std::vector<OutcomeCount>& occurrences) override {
    occurrences.clear();
    const auto append_occurrences = [&](std::size_t outcome, std::size_t size,
                                        const DoubleRow& count) {
      for (std::uint32_t lane = 0; size == 1 && lane < kLanes; ++lane) {
        if (count[lane] > 0) occurrences.emplace_back(outcome, lane, count[lane]);
      }
    };
    split_draws(stream, DoubleRow::all(draw_count), split_probabilities_.data(), 0, outcome_count_,
                append_occurrences);
  }

  [[nodiscard]] double work(double /*draw_count*/) const override {
    return 14.0 * static_cast<double>(outcome_count_);
  }
  // Each draw follows its own path down the tree, once the nodes outnumber the draws of all lanes.
  [[nodiscard]] double estimate_sparse_cost(double draw_count) const override {
    const double path_count = kLanes * draw_count;
    return 4 * path_count * std::log2(2 + 2 * static_cast<double>(outcome_count_) / path_count);
  }
  [[nodiscard]] double estimate_preparation_cost() const override {
    return 4.0 * static_cast<double>(outcome_count_);
  }

 private:
  /// Returns the sum of `probabilities`. The conditional probability of the first half is stored in
  /// `split_probabilities` at the index where the second half starts.
  static DoubleRow compute_split_probabilities(std::span<const DoubleRow> probabilities,
                                               DoubleRow* split_probabilities) {
    const std::size_t half = probabilities.size() / 2;
    if (half == 0) return probabilities[0];
    const DoubleRow first =
        compute_split_probabilities(probabilities.first(half), split_probabilities);
    DoubleRow sum =
        compute_split_probabilities(probabilities.subspan(half), split_probabilities + half);
    sum += first;
    split_probabilities[half] =
        lanewise([](double a, double all) { return all > 0 ? a / all : 0; }, first, sum);
    return sum;
  }

  /// Calls emit(first, size, count) for each single outcome, and each range of outcomes with no
  /// draws.
  template <class Emit>
  static void split_draws(Stream& stream, const DoubleRow& draw_count,
                          const DoubleRow* split_probabilities, std::size_t first, std::size_t size,
                          const Emit& emit) {
    if (size == 1 || is_all(draw_count, 0)) return emit(first, size, draw_count);
    const std::size_t half = size / 2;
    const DoubleRow lower = count_successes(stream, SamplingMethod::aggregate, draw_count,
                                            split_probabilities[first + half]);
    split_draws(stream, lower, split_probabilities, first, half, emit);
    split_draws(stream, lanewise(std::minus(), draw_count, lower), split_probabilities,
                first + half, size - half, emit);
  }

  std::size_t outcome_count_;
  LargeVector<DoubleRow> split_probabilities_;
};

/// Counts the cell indices in the first `draw_count` bit fields of `words`. The counters in
/// `counts` are `kStride` apart.
template <std::uint32_t kFields, std::size_t kStride>
void count_fields(const std::uint32_t* words, std::uint32_t draw_count, std::uint32_t mask,
                  std::uint32_t* counts) {
  constexpr std::uint32_t kBits = 32 / kFields;
  const auto add_to_counts = [=](std::uint32_t word, std::uint32_t field) {
    ++counts[(word >> field * kBits & mask) * kStride];
  };
  for (std::uint32_t i = 0; i < draw_count / kFields; ++i) {
    const std::uint32_t word = words[i];
    for (std::uint32_t field = 0; field < kFields; ++field) add_to_counts(word, field);
  }
  for (std::uint32_t field = 0; field < draw_count % kFields; ++field)
    add_to_counts(words[draw_count / kFields], field);
}

template <std::size_t kStride>
auto select_field_counter(std::uint32_t fields_per_word) {
  return fields_per_word == 4
             ? count_fields<4, kStride>
             : (fields_per_word == 2 ? count_fields<2, kStride> : count_fields<1, kStride>);
}

DoubleRow count_uneven_bits(Stream& stream, const WordRow& counts, const DoubleRow& probability) {
  DoubleRow success_count;
  kernels().count_uneven_bits(stream, counts, probability, success_count);
  return success_count;
}

bool has_equal_lanes(const DoubleRow& row) {
  return is_all(row, row[0]);
}

}  // namespace

bool draw_bernoulli(Draws& draws, double probability) {
  const double margin = probability * 0x1p32 - draws.word();
  // The only branch is taken with probability 2^-32.
  if (std::abs(margin - 0.5) < 0.5) [[unlikely]]
    return draws.uniform() < margin;
  return margin > 0.5;
}

DoubleRow count_successes(Stream& stream, SamplingMethod method, const DoubleRow& trials,
                          const DoubleRow& probability) {
  DoubleRow success_count;
  if (method == SamplingMethod::per_draw || std::ranges::max(trials) <= kMaxDirectTrials) {
    const auto to_integer = [](double x) -> std::uint32_t { return static_cast<std::int32_t>(x); };
    success_count = count_uneven_bits(stream, lanewise(to_integer, trials), probability);
  } else {
    draw_binomials(stream, {&trials, 1}, {&probability, 1}, {&success_count, 1});
  }
  return success_count;
}

std::unique_ptr<CategoricalSampler> make_count_sampler(std::size_t outcome_count,
                                                       SamplingMethod method) {
  if (method == SamplingMethod::per_draw) return std::make_unique<AliasTables>(outcome_count);
  return std::make_unique<MultinomialSampler>(outcome_count);
}

AliasTables::AliasTables(std::size_t outcome_count)
    : outcome_count_(outcome_count),
      cell_count_(std::bit_ceil(outcome_count)),
      // A stride that is a large power of two would cause cache conflict misses.
      stride_(cell_count_ + (cell_count_ < 256 ? 0 : 16)) {}

double AliasTables::work(double draw_count) const {
  return draw_count + estimate_preparation_cost();
}

double AliasTables::estimate_sparse_cost(double draw_count) const {
  return 30 * draw_count;
}

double AliasTables::estimate_preparation_cost() const {
  return 24.0 * static_cast<double>(cell_count_);
}

// Vose, "A linear algorithm for generating random numbers with a given distribution". Underfull
// cells are stacked from one end of lane_scratch_, and overfull cells from the other.
void AliasTables::build_table(double* keep_probabilities, std::uint32_t* aliases) {
  std::uint32_t* const stacks = lane_scratch_.data();
  const std::size_t cell_count = cell_count_;
  std::fill(keep_probabilities + outcome_count_, keep_probabilities + cell_count, 0);
  // A cell that rounding leaves without a donor is its own alias.
  std::iota(aliases, aliases + outcome_count_, 0);
  std::fill(aliases + outcome_count_, aliases + cell_count, 0);
  std::size_t underfull_end = 0;
  std::size_t overfull_begin = cell_count;
  for (std::uint32_t cell = 0; cell < cell_count; ++cell) {
    stacks[underfull_end] = stacks[overfull_begin - 1] = cell;
    underfull_end += keep_probabilities[cell] < 1 ? 1 : 0;
    overfull_begin = cell_count - (cell + 1 - underfull_end);
  }
  for (; underfull_end > 0 && overfull_begin < cell_count; ++overfull_begin) {
    const std::uint32_t donor = stacks[overfull_begin];
    double remaining = keep_probabilities[donor];
    do {
      const std::uint32_t cell = stacks[--underfull_end];
      aliases[cell] = donor;
      remaining -= 1 - keep_probabilities[cell];
    } while (remaining >= 1 && underfull_end > 0);
    keep_probabilities[donor] = remaining;
    if (remaining < 1) stacks[underfull_end++] = donor;
  }
}

void AliasTables::prepare(std::span<const DoubleRow> probabilities) {
  const std::size_t distribution_count = probabilities.size() / outcome_count_;
  tables_per_distribution_ = std::ranges::all_of(probabilities, has_equal_lanes) ? 1 : kLanes;
  keep_probabilities_.resize(distribution_count * tables_per_distribution_ * stride_);
  aliases_.resize(keep_probabilities_.size());
  lane_scratch_.resize(cell_count_);
  const auto scale = static_cast<double>(cell_count_);
  for (std::size_t distribution_index = 0; distribution_index < distribution_count;
       ++distribution_index) {
    const std::size_t first = get_table_offset(distribution_index, 0);
    for (std::size_t cell = 0; cell < outcome_count_; ++cell) {
      const DoubleRow& row = probabilities[distribution_index * outcome_count_ + cell];
      for (std::size_t lane = 0; lane < tables_per_distribution_; ++lane) {
        keep_probabilities_[first + lane * stride_ + cell] = row[lane] * scale;
      }
    }
    for (std::size_t lane = 0; lane < tables_per_distribution_; ++lane) {
      build_table(&keep_probabilities_[get_table_offset(distribution_index, lane)],
                  &aliases_[get_table_offset(distribution_index, lane)]);
    }
  }
}

void AliasTables::count_cells(Stream& stream, std::uint32_t draw_count) {
  const std::uint32_t fields_per_word =
      cell_count_ <= 1U << 8U ? 4 : (cell_count_ <= 1U << 16U ? 2 : 1);
  // A few draws are counted directly in their rows, which saves each lane a pass over all the
  // cells.
  const bool is_sparse = draw_count < 2 * cell_count_;
  const auto add_to_counts = is_sparse ? select_field_counter<kLanes>(fields_per_word)
                                       : select_field_counter<1>(fields_per_word);
  const auto mask = static_cast<std::uint32_t>(cell_count_ - 1);
  std::array<WordRow, 64> rows;
  std::span<const std::uint32_t> words;
  std::size_t words_needed = kLanes * ((draw_count + fields_per_word - 1) / fields_per_word);
  cell_counts_.resize(cell_count_);
  zero<WordRow>(cell_counts_);
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    if (!is_sparse) std::ranges::fill(lane_scratch_, 0);
    std::uint32_t* const counts = is_sparse ? &cell_counts_[0][lane] : lane_scratch_.data();
    for (std::uint32_t remaining = draw_count; remaining > 0;) {
      if (words.empty()) {
        const std::size_t count = std::min(rows.size(), (words_needed + 31) / 32 * 2);
        stream.fill({rows.data(), count});
        words = {reinterpret_cast<const std::uint32_t*>(rows.data()), count * kLanes};
        words_needed -= std::min(words_needed, words.size());
      }
      const std::uint32_t batch_size =
          std::min(remaining, static_cast<std::uint32_t>(words.size()) * fields_per_word);
      add_to_counts(words.data(), batch_size, mask, counts);
      words = words.subspan((batch_size + fields_per_word - 1) / fields_per_word);
      remaining -= batch_size;
    }
    if (is_sparse) continue;
    for (std::size_t cell = 0; cell < cell_count_; ++cell)
      cell_counts_[cell][lane] = lane_scratch_[cell];
  }
}

// The draws in one cell have the same keep probability, so their Bernoulli draws are batched.
void AliasTables::count(Stream& stream, std::size_t distribution_index, double draw_count,
                        std::span<DoubleRow> counts) {
  zero(counts);
  // If most cells of a large table stay empty, single draws avoid the passes over them.
  if (outcome_count_ > 512 && 2 * draw_count <= static_cast<double>(outcome_count_)) {
    Draws single_draws(stream);
    for (; draw_count > 0; --draw_count) {
      const WordRow outcomes = draw_row(single_draws, distribution_index);
      for (std::size_t lane = 0; lane < kLanes; ++lane) counts[outcomes[lane]][lane] += 1;
    }
  }
  for (; draw_count > 0; draw_count -= kMaxCellDraws) {
    count_cells(stream, static_cast<std::uint32_t>(std::min(draw_count, kMaxCellDraws)));
    for (std::size_t cell = 0; cell < cell_count_; ++cell) {
      const WordRow& cell_count_row = cell_counts_[cell];
      if (is_all(cell_count_row, 0)) continue;
      const std::size_t first = get_table_offset(distribution_index, 0) + cell;
      const std::size_t step = get_table_offset(0, 1);
      DoubleRow kept_count{};
      if (cell < outcome_count_) {
        DoubleRow keep_probabilities;
        for (std::size_t lane = 0; lane < kLanes; ++lane)
          keep_probabilities[lane] = keep_probabilities_[first + lane * step];
        kept_count = count_uneven_bits(stream, cell_count_row, keep_probabilities);
        counts[cell] += kept_count;
      }
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        counts[aliases_[first + lane * step]][lane] += cell_count_row[lane] - kept_count[lane];
      }
    }
  }
}

void AliasTables::count_sparse(Stream& stream, double draw_count,
                               std::vector<OutcomeCount>& occurrences) {
  occurrences.clear();
  Draws single_draws(stream);
  // Draw all rows first, so that their cache misses overlap.
  const std::span rows = sparse_rows_.take(static_cast<std::size_t>(draw_count));
  for (WordRow& row : rows) row = draw_row(single_draws);
  const std::span counts = sparse_counts_.take(outcome_count_);
  for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
    for (const WordRow& row : rows) ++counts[row[lane]];
    for (const WordRow& row : rows) {
      if (const std::uint32_t count = std::exchange(counts[row[lane]], 0))
        occurrences.emplace_back(row[lane], lane, count);
    }
  }
}

std::uint32_t AliasTables::draw(Draws& draws, std::size_t lane,
                                std::size_t distribution_index) const {
  const auto cell = static_cast<std::uint32_t>(draws.word() & (cell_count_ - 1));
  const std::size_t index = get_table_offset(distribution_index, lane) + cell;
  const std::array outcomes{aliases_[index], cell};
  return outcomes[draw_bernoulli(draws, keep_probabilities_[index]) ? 1 : 0];
}

WordRow AliasTables::draw_row(Draws& draws, std::size_t distribution_index) const {
  WordRow outcomes;
  for (std::size_t lane = 0; lane < kLanes; ++lane)
    outcomes[lane] = draw(draws, lane, distribution_index);
  return outcomes;
}

}  // namespace sotto
