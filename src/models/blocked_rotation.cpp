#include <algorithm>
#include <functional>

#include "models/curves/kernels.hpp"
#include "models/rotation.hpp"

namespace sotto {
namespace {

/// Calls action(first, width) for each sub-block of `block`. Four normals and four vectors of that
/// width stay in the level-1 cache.
template <class Action>
void for_each_subblock(Window block, Action action) {
  constexpr std::int64_t kSubblockWidth = 52;
  for (std::int64_t first = 0; first < block.width; first += kSubblockWidth)
    action(first, std::min(kSubblockWidth, block.width - first));
}

/// Adds each vector's inner products with the normals to its `sums`, which lie `stride` apart.
void add_products(std::span<const FloatRow> vectors, std::size_t width, const FloatRow* normals,
                  std::span<DoubleRow> sums, std::size_t stride) {
  curves::kernels().project_all(vectors, width, normals, {sums, stride, 1, curves::WriteMode::add});
}

}  // namespace

bool BlockedRotation::pays(std::int64_t row_count, std::int64_t dimension, double vector_count) {
  return row_count <= kColumnBlockSize && 8 * row_count <= dimension &&
         static_cast<double>(row_count) <= 8 * vector_count;
}

void BlockedRotation::draw(const Stream& shared) {
  rotation_.draw(shared, row_count_, dimension_);
  gram_matrix_.assign(row_count_ * row_count_, {});
  for_each_column_block(static_cast<std::int64_t>(dimension_), [&](Window block) {
    focus(block);
    for_each_subblock(block, [&](std::size_t first, std::size_t width) {
      const FloatRow* normals = &normals_[first * row_count_];
      for (std::size_t t = 0; t < row_count_; t += 4) {
        const std::size_t end = std::min(t + 4, row_count_);
        add_products({&normals[t * width], (end - t) * width}, width, normals,
                     {&gram_matrix_[t * row_count_], end}, row_count_);
      }
    });
  });
}

void BlockedRotation::focus(Window block) {
  block_ = block;
  normals_.resize(row_count_ * kColumnBlockSize);
  FloatRow* next = normals_.data();
  for_each_subblock(block, [&](std::size_t first, std::size_t width) {
    const std::size_t start = block.first + first;
    for (std::size_t t = 0; t < row_count_; ++t) {
      const std::size_t zero_count = std::min(t - std::min(t, start), width);
      next = std::fill_n(next, zero_count, FloatRow{});
      next = std::copy_n(&rotation_.normals_[t * dimension_ + start + zero_count - t],
                         width - zero_count, next);
    }
  });
}

// A state is the inner products, and then the vector's first entries.
void BlockedRotation::add(std::span<const FloatRow> vectors, std::span<DoubleRow> states) {
  const auto length = static_cast<std::size_t>(block_.width);
  const std::size_t count = vectors.size() / length;
  for_each_subblock(block_, [&](std::size_t first, std::size_t width) {
    const std::span vector_blocks = vector_blocks_.take(count * width);
    for (std::size_t i = 0; i < count; ++i)
      std::copy_n(&vectors[i * length + first], width, &vector_blocks[i * width]);
    add_products(vector_blocks, width, &normals_[first * row_count_], states.first(row_count_),
                 get_state_row_count());
  });
  for (std::size_t i = 0; block_.first == 0 && i < count; ++i) {
    add_columns(vectors.subspan(i * length, row_count_), static_cast<float>(kUnlimited),
                states.subspan(i * get_state_row_count() + row_count_, row_count_));
  }
}

void BlockedRotation::add_entry(std::size_t index, std::size_t lane, double value,
                                std::span<DoubleRow> state) const {
  for (std::size_t t = 0; t < std::min(row_count_, index + 1); ++t)
    state[t][lane] += value * rotation_.normals_[t * dimension_ + index - t][lane];
  if (index < row_count_) state[row_count_ + index][lane] += value;
}

// Reflection t subtracts its normal times the inner product that remains after the earlier ones.
std::span<DoubleRow> BlockedRotation::finish(std::span<DoubleRow> state) const {
  const auto subtract_product = [](double x, double a, double b) { return x - a * b; };
  const std::span entries = state.subspan(row_count_, row_count_);
  for (std::size_t t = 0; t < row_count_; ++t) {
    for (std::size_t s = 0; s < t; ++s)
      state[t] = lanewise(subtract_product, state[t], state[s], gram_matrix_[t * row_count_ + s]);
    for (std::size_t i = t; i < row_count_; ++i)
      entries[i] = lanewise(subtract_product, entries[i], state[t],
                            rotation_.normals_[t * dimension_ + i - t]);
    entries[t] = lanewise(std::multiplies(), entries[t], rotation_.signs_[t]);
  }
  return entries;
}

double BlockedRotation::work(double vector_count) const {
  const auto row_count = static_cast<double>(row_count_);
  return row_count * static_cast<double>(dimension_) * (3 + (row_count / 2 + vector_count) / 12) +
         vector_count * static_cast<double>(dimension_) / 4;
}

}  // namespace sotto
