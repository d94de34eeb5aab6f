#include "engine/samplers/column_block_readers.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "engine/samplers/messages.hpp"
#include "models/rotation.hpp"

namespace sotto {
namespace {

/// The cost of summing and reading one coordinate, in normal draws.
constexpr double kSummingCost = 0.5;

class NormBlockReader final : public ColumnBlockReader {
 public:
  NormBlockReader(const View& view, std::int64_t dimension, std::int64_t sample_size)
      : dimension_(dimension),
        clip_(static_cast<float>(view.clip)),
        scale_(view.scale(sample_size)) {}

  void clear() override {
    sums_.clear();
    squares_.clear();
  }
  void set_column_range(Window column_block) override {
    sums_.resize(column_block.width);
    next_index_ = 0;
  }

  void add(const ObservationBlock& block, const MessageSink& /*sink*/) override {
    add_columns(block.rows, clip_, sums_);
    if (!block.is_last) return;
    if (next_index_ == squares_.size()) squares_.emplace_back();
    squares_[next_index_++] += sum_of_squares(sums_, 0, {scale_ * scale_});
    zero<DoubleRow>(sums_);
  }

  void finish_pass(const MessageSink& sink) override {
    sink.send(squares_, 0);
    squares_.clear();
  }

  [[nodiscard]] double estimate_cost(double machine_count) const override {
    return machine_count * static_cast<double>(dimension_) * kSummingCost;
  }

 private:
  std::int64_t dimension_;
  float clip_;
  double scale_;
  std::vector<DoubleRow> sums_;
  /// The squared norm of each machine in the current pass.
  std::vector<DoubleRow> squares_;
  std::size_t next_index_ = 0;
};

class CoordinateBlockReader final : public ColumnBlockReader {
 public:
  CoordinateBlockReader(const View& view, std::int64_t sample_size)
      : view_(view), scale_(view.scale(sample_size)), sums_(kColumnBlockSize) {}

  void clear() override { zero<DoubleRow>(sums_); }
  void set_column_range(Window column_block) override { column_block_ = column_block; }

  // A machine's columns are one contiguous range, or two if they wrap around.
  void add(const ObservationBlock& block, const MessageSink& sink) override {
    const std::int64_t first = block.machine * view_.per_machine % view_.columns;
    const std::int64_t last = first + view_.per_machine;
    add_range(first, std::min(last, view_.columns), block, sink);
    add_range(0, last - view_.columns, block, sink);
  }

  [[nodiscard]] double estimate_cost(double machine_count) const override {
    return machine_count * static_cast<double>(view_.per_machine) * kSummingCost;
  }

 private:
  void add_range(std::int64_t first, std::int64_t last, const ObservationBlock& block,
                 const MessageSink& sink) {
    first = std::max(first, column_block_.first);
    const std::int64_t count = std::min(last, column_block_.first + column_block_.width) - first;
    if (count <= 0) return;
    const Window range{first - column_block_.first, count};
    const std::span sums = range.of<DoubleRow>(sums_);
    const auto clip = static_cast<float>(view_.clip);
    if (count == column_block_.width) {
      add_columns(block.rows, clip, sums);
    } else {
      for (std::size_t i = 0; i < block.rows.size(); i += column_block_.width)
        add_columns(range.of(block.rows.subspan(i)), clip, sums);
    }
    if (!block.is_last) return;
    if (scale_ != 1) scale_and_clamp(sums, scale_, -kUnlimited, kUnlimited);
    sink.send(sums, first);
    zero(sums);
  }

  View view_;
  double scale_;
  Window column_block_;
  std::vector<DoubleRow> sums_;
};

/// With a clip each observation is a vector to rotate, and otherwise each machine's sum is.
class RotatedBlockReader final : public ColumnBlockReader {
 public:
  RotatedBlockReader(const View& view, std::int64_t dimension, std::int64_t sample_size)
      : view_(view),
        coordinate_end_(view.get_coordinate_end()),
        rotates_each_(view.clips() || sample_size == 1),
        vectors_per_machine_(rotates_each_ ? sample_size : 1),
        scale_(view.scale(sample_size)),
        rotation_(coordinate_end_, dimension) {}

  void start_batch(const Stream& shared) override { rotation_.draw(shared); }

  void clear() override {
    sums_.clear();
    pending_.clear();
    states_.clear();
    features_.clear();
    finished_vector_count_ = 0;
  }

  void set_column_range(Window column_block) override {
    rotate_pending();
    rotation_.focus(column_block);
    sums_.resize(column_block.width);
    next_state_ = 0;
  }

  void add(const ObservationBlock& block, const MessageSink& /*sink*/) override {
    if (states_.empty() && pending_.empty()) machine_ = block.machine;
    if (rotates_each_ && pending_.empty() && block.rows.size() >= kRotationBatchSize * sums_.size())
      return rotate(block.rows);
    if (rotates_each_) {
      pending_.append_range(block.rows);
    } else {
      add_columns(block.rows, static_cast<float>(kUnlimited), sums_);
      if (!block.is_last) return;
      std::ranges::transform(sums_, std::back_inserter(pending_), to_float);
      zero<DoubleRow>(sums_);
    }
    if (pending_.size() >= kRotationBatchSize * sums_.size()) rotate_pending();
  }

  void finish_pass(const MessageSink& sink) override {
    rotate_pending();
    features_.resize(view_.per_machine);
    for (std::size_t i = 0; i < states_.size(); i += rotation_.get_state_row_count()) {
      const std::span rotated = rotation_.finish(std::span(states_).subspan(i));
      scale_and_clamp(rotated, scale_, -view_.clip, view_.clip);
      const std::int64_t first = machine_ * view_.per_machine % view_.columns;
      for (std::int64_t column = first; DoubleRow& feature : features_)
        feature += rotated[view_.get_coordinate(column++ % view_.columns)];
      if (++finished_vector_count_ < vectors_per_machine_) continue;
      sink.send(features_, first);
      zero<DoubleRow>(features_);
      finished_vector_count_ = 0;
      ++machine_;
    }
    states_.clear();
  }

  [[nodiscard]] bool allows_partial_samples() const override { return rotates_each_; }
  [[nodiscard]] std::int64_t get_pass_size() const override {
    return std::min<std::int64_t>(32 + 8 * coordinate_end_, 256);
  }
  [[nodiscard]] double estimate_cost(double machine_count) const override {
    return rotation_.work(machine_count * static_cast<double>(vectors_per_machine_));
  }
  [[nodiscard]] double estimate_bytes() const override { return rotation_.bytes(); }

 private:
  /// The number of vectors that share one pass over the rotation's normal draws.
  static constexpr std::size_t kRotationBatchSize = 4;

  void rotate(std::span<const FloatRow> vectors) {
    const std::size_t row_count = vectors.size() / sums_.size() * rotation_.get_state_row_count();
    if (states_.size() < next_state_ + row_count) states_.resize(next_state_ + row_count);
    rotation_.add(vectors, {&states_[next_state_], row_count});
    next_state_ += row_count;
  }
  void rotate_pending() {
    if (!pending_.empty()) rotate(pending_);
    pending_.clear();
  }

  View view_;
  std::int64_t coordinate_end_;
  bool rotates_each_;
  std::int64_t vectors_per_machine_;
  double scale_;
  BlockedRotation rotation_;
  std::vector<DoubleRow> sums_;
  std::vector<FloatRow> pending_;
  /// The rotation state of each vector in the current pass.
  std::vector<DoubleRow> states_;
  std::size_t next_state_ = 0;
  /// The machine that the next finished vector belongs to, with its vector count and partial
  /// features.
  std::int64_t machine_ = 0;
  std::int64_t finished_vector_count_ = 0;
  std::vector<DoubleRow> features_;
};

}  // namespace

void MessageSink::send(std::span<DoubleRow> features, std::int64_t column) const {
  send_features(*mechanism, *noise, features, column % totals.size(), totals);
}

std::unique_ptr<ColumnBlockReader> make_column_block_reader(const View& view,
                                                            std::int64_t dimension,
                                                            std::int64_t sample_size,
                                                            std::int64_t machine_count) {
  if (!view.window.is_whole()) return nullptr;
  if (view.kind == View::Kind::norm)
    return std::make_unique<NormBlockReader>(view, dimension, sample_size);
  if (view.kind == View::Kind::coordinates)
    return view.reads_consecutive_coordinates()
               ? std::make_unique<CoordinateBlockReader>(view, sample_size)
               : nullptr;
  const double vector_count = static_cast<double>(machine_count) * (view.clips() ? sample_size : 1);
  if (!BlockedRotation::pays(view.get_coordinate_end(), dimension, vector_count)) return nullptr;
  return std::make_unique<RotatedBlockReader>(view, dimension, sample_size);
}

}  // namespace sotto
