#include "sotto/random/stream.hpp"

#include "random/bounded.hpp"
#include "random/kernels.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {

void Stream::fill(std::span<WordRow> rows) {
  if (rows.size() % 2 == 1) {
    std::array<WordRow, 2> last;
    fill(last);
    rows.back() = last[0];
  }
  const std::size_t pair_count = rows.size() / 2;
  if (pair_count == 0) return;
  // The kernel increments only the counter's low word, so a request that would overflow it skips to
  // the next multiple of 2^32.
  const std::uint64_t block_count = pair_count * kBlocksPerRowPair;
  if ((position_ & 0xFFFFFFFFU) + block_count > 0x100000000U)
    position_ = (position_ | 0xFFFFFFFFU) + 1;
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const std::uint32_t high_parts = static_cast<std::uint32_t>(purpose_) << 28U |
                                   low(address_.machine_tile >> 32U) << 20U | low(position_ >> 32U);
  const PhiloxInput input{
      {address_.repetition_tile, low(position_), low(address_.machine_tile), high_parts},
      {low(address_.key), low(address_.key >> 32U)}};
  kernels().philox(input, rows.data(), pair_count);
  position_ += block_count;
  if (poll_callback_ != nullptr) poll_callback_->count_rows(rows.size());
}

std::uint32_t Draws::word() {
  if (words_left_ == 0) {
    stream_->fill(words_);
    words_left_ = words_.size() * kLanes;
  }
  --words_left_;
  return words_[words_left_ / kLanes][words_left_ % kLanes];
}

double Draws::uniform() {
  const std::uint64_t high = word();
  return (static_cast<double>(high << 20U | word() >> 12U) + 0.5) * 0x1p-52;
}

std::uint32_t Draws::below(std::uint32_t count) {
  return draw_bounded(count, [this] { return word(); });
}

double Draws::normal() {
  if (normals_left_ == 0) {
    draw_normals(*stream_, normals_);
    normals_left_ = normals_.size() * kLanes;
  }
  --normals_left_;
  return normals_[normals_left_ / kLanes][normals_left_ % kLanes];
}

}  // namespace sotto
