#include "engine/samplers/channel_reader.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "sotto/models/model.hpp"

namespace sotto {

ChannelReader::ChannelReader(const View& view, std::size_t dimension, std::int64_t sample_size,
                             std::int64_t machine_count)
    : view_(view),
      coordinate_end_(view.get_coordinate_end()),
      full_dimension_(dimension),
      dimension_(view.window.resolve_width(static_cast<std::int64_t>(dimension))),
      strategy_(select_strategy(sample_size, machine_count)),
      is_single_observation_(sample_size == 1 && strategy_ != Strategy::project_each),
      scale_(view.scale(sample_size)) {}

ChannelReader::Strategy ChannelReader::select_strategy(std::int64_t sample_size,
                                                       std::int64_t machine_count) const {
  if (!is_rotated()) {
    const bool reads_few = view_.kind == View::Kind::coordinates && sample_size > 1 &&
                           std::cmp_less_equal(4 * view_.per_machine, dimension_);
    return reads_few ? Strategy::sum_selected : Strategy::sum_all;
  }
  const auto m = static_cast<double>(machine_count);
  if (sample_size == 1 ? coordinate_end_ == 1 : view_.clips())
    return RotationMatrix::pay(coordinate_end_, dimension_, m * sample_size)
               ? Strategy::project_each
               : Strategy::sum_all;
  return coordinate_end_ > 1 && RotationMatrix::pay(coordinate_end_, dimension_, m)
             ? Strategy::project_batch
             : Strategy::sum_all;
}

void ChannelReader::draw_rotation(const Stream& shared) {
  if (is_rotated())
    rotation_.draw(get_window_stream(view_.window, shared), coordinate_end_, dimension_);
  if (has_directions()) directions_.materialize(rotation_, coordinate_end_, dimension_);
}

void ChannelReader::start_batch(std::int64_t first, std::size_t machine_count) {
  batch_ = features_.take(machine_count * view_.per_machine);
  next_index_ = 0;
  column_ = first * view_.per_machine % view_.columns;
  pending_vectors_.clear();
}

std::size_t ChannelReader::get_rows_per_machine() const {
  if (strategy_ == Strategy::sum_selected) return view_.per_machine;
  return strategy_ == Strategy::project_each ? coordinate_end_ : dimension_;
}

void ChannelReader::start_chunk(std::size_t machine_count) {
  if (is_single_observation_) return;
  sums_.resize(machine_count * get_rows_per_machine());
  zero<DoubleRow>(sums_);
}

void ChannelReader::add(std::span<const FloatRow> rows) {
  if (strategy_ == Strategy::sum_selected) return add_selected(rows);
  const bool rotates_each =
      is_rotated() && strategy_ == Strategy::sum_all && (view_.clips() || is_single_observation_);
  if (rotates_each || dimension_ < full_dimension_) {
    const std::span window_rows = floats_.take(rows.size() / full_dimension_ * dimension_);
    for (std::size_t i = 0, source_index = view_.window.first; i < window_rows.size();
         i += dimension_) {
      std::copy_n(&rows[source_index], dimension_, &window_rows[i]);
      if (rotates_each) rotation_.apply(window_rows.subspan(i, dimension_));
      source_index += full_dimension_;
    }
    rows = window_rows;
  }
  if (is_single_observation_) {
    single_observations_ = rows;
  } else if (strategy_ == Strategy::project_each) {
    add_projections(rows);
  } else {
    add_columns(rows, static_cast<float>(view_.clip), sums_);
  }
}

void ChannelReader::add_projections(std::span<const FloatRow> rows) {
  const std::span rotated = rotated_.take(rows.size() / dimension_ * coordinate_end_);
  directions_.project(rows, rotated);
  scale_and_clamp(rotated, 1, -view_.clip, view_.clip);
  add_cyclic(rotated, 0, sums_);
}

void ChannelReader::add_selected(std::span<const FloatRow> rows) {
  const std::span selected = floats_.take(rows.size() / full_dimension_ * view_.per_machine);
  for (std::size_t i = 0, source_index = view_.window.first; i < selected.size();) {
    std::size_t column = column_;
    for (const std::size_t end = i + sums_.size(); i < end; source_index += full_dimension_) {
      for (std::int64_t t = 0; t < view_.per_machine; ++t) {
        selected[i++] = rows[source_index + view_.get_coordinate(column)];
        if (std::cmp_equal(++column, view_.columns)) column = 0;
      }
    }
  }
  add_columns(selected, static_cast<float>(view_.clip), sums_);
}

void ChannelReader::read_selected() {
  for (const DoubleRow& sum : sums_)
    batch_[next_index_++] = lanewise([scale = scale_](double x) { return x * scale; }, sum);
  column_ = (column_ + sums_.size()) % view_.columns;
}

/// `to_sum` converts an entry of `rows` to a machine's sum for that coordinate.
template <class RowType, class Function>
void ChannelReader::read(std::span<const RowType> rows, std::size_t width, Function to_sum) {
  const auto features_per_machine = static_cast<std::size_t>(view_.per_machine);
  const double scale = scale_;
  DoubleRow* next = &batch_[next_index_];
  std::size_t column = column_;
  next_index_ += rows.size() / width * features_per_machine;
  for (; !rows.empty(); rows = rows.subspan(width)) {
    if (view_.kind == View::Kind::norm) {
      DoubleRow squares{};
      for (const RowType& row : rows.first(width)) {
        squares += lanewise([=](auto x) { return to_sum(x) * to_sum(x); }, row);
      }
      *next++ = lanewise([=](double x) { return x * scale * scale; }, squares);
      continue;
    }
    for (std::size_t t = 0; t < features_per_machine; ++t) {
      *next++ =
          lanewise([=](auto x) { return to_sum(x) * scale; }, rows[view_.get_coordinate(column)]);
      if (std::cmp_equal(++column, view_.columns)) column = 0;
    }
  }
  column_ = column;
}

template <class RowType>
void ChannelReader::read(std::span<const RowType> rows, std::size_t width) {
  if (!is_single_observation_ || !view_.clips())
    return read(rows, width, [](double x) { return x; });
  using Number = typename RowType::value_type;
  read(rows, width, [clip = Number{static_cast<float>(view_.clip)}](Number x) -> double {
    return std::min(std::max(x, -clip), clip);
  });
}

// Without a clip, the sum of the rotated observations is the rotated sum.
void ChannelReader::rotate(std::span<DoubleRow> sums) {
  const std::span vector = floats_.take(dimension_);
  std::ranges::transform(sums, vector.begin(), to_float);
  rotation_.apply(vector);
  for (std::size_t i = 0; i < coordinate_end_; ++i)
    sums[i] = lanewise([](double x) { return x; }, vector[i]);
}

void ChannelReader::finish_chunk() {
  if (strategy_ == Strategy::sum_selected) {
    read_selected();
  } else if (projects_batch() && is_single_observation_) {
    pending_vectors_.append_range(single_observations_);
  } else if (projects_batch()) {
    std::ranges::transform(sums_, std::back_inserter(pending_vectors_), to_float);
  } else if (is_single_observation_) {
    read(single_observations_, dimension_);
  } else if (strategy_ == Strategy::project_each) {
    read<DoubleRow>(sums_, coordinate_end_);
  } else {
    for (std::size_t i = 0; is_rotated() && !view_.clips() && i < sums_.size(); i += dimension_)
      rotate({&sums_[i], dimension_});
    read<DoubleRow>(sums_, dimension_);
  }
}

std::span<DoubleRow> ChannelReader::get_features() {
  if (!pending_vectors_.empty()) {
    const std::span rotated = rotated_.take(pending_vectors_.size() / dimension_ * coordinate_end_);
    directions_.project(pending_vectors_, rotated);
    read<DoubleRow>(rotated, coordinate_end_);
    pending_vectors_.clear();
  }
  return batch_;
}

}  // namespace sotto
