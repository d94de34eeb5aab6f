#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>

#include "sotto/random/rows.hpp"

namespace sotto {

/// What random numbers are for. Each purpose has its own stream, so that drawing more for one
/// (a rejected proposal, say) does not shift the others.
enum class Purpose : std::uint8_t { signal, shared, data, noise };

/// Identifies a tile: 16 repetitions of a contiguous range of machines.
struct TileAddress {
  /// A digest of the seed and the sample set.
  std::uint64_t key = 0;
  /// The index of the group of 16 repetitions.
  std::uint32_t repetition_tile = 0;
  /// The index of the range of machines; below 2^40.
  std::uint64_t machine_tile = 0;
};

/// Calls a function after about every millisecond of drawing. Every long loop draws random numbers,
/// so this lets a rank answer messages, or cancel by throwing, inside a repetition.
class PollCallback {
 public:
  /// Stores `callback`, the function to call.
  explicit PollCallback(std::function<void()> callback) : callback_(std::move(callback)) {}

  /// Records that `row_count` rows were drawn, and calls the callback if it is due.
  void count_rows(std::size_t row_count) {
    rows_since_poll_ += row_count;
    if (rows_since_poll_ < kRowsPerPoll) return;
    rows_since_poll_ = 0;
    callback_();
  }

 private:
  static constexpr std::size_t kRowsPerPoll = 1U << 14U;
  std::function<void()> callback_;
  std::size_t rows_since_poll_ = 0;
};

/// The random words of one tile and purpose: Philox4x32-10 (Salmon, Moraes, Dror and Shaw,
/// "Parallel random numbers: as easy as 1, 2, 3") on a counter that holds the address and the
/// position. No two addresses share a counter, and any can be started without the others.
class Stream {
 public:
  /// Starts the stream of `address` and `purpose` at position 0.
  /// \param poll_callback Is notified of each fill(); may be null, and must outlive the stream.
  Stream(const TileAddress& address, Purpose purpose, PollCallback* poll_callback = nullptr)
      : address_(address), purpose_(purpose), poll_callback_(poll_callback) {}

  /// Fills `rows` with random words. Rows are generated in pairs, so an odd count discards one.
  void fill(std::span<WordRow> rows);

  /// Returns substream `index` of the same repetitions, for a purpose that has no machine tiles.
  [[nodiscard]] Stream branch(std::uint64_t index) const {
    return {{address_.key, address_.repetition_tile, index + 1}, purpose_, poll_callback_};
  }

 private:
  TileAddress address_;
  Purpose purpose_;
  PollCallback* poll_callback_;
  std::uint64_t position_ = 0;
};

/// Scalar draws from a stream, for code that does not operate on rows.
class Draws {
 public:
  /// Draws from `stream`, which must outlive this object.
  explicit Draws(Stream& stream) : stream_(&stream) {}

  /// Returns a uniform 32-bit word.
  std::uint32_t word();
  /// Returns a uniform number in the open interval (0, 1), in steps of 2^-52.
  double uniform();
  /// Returns an exactly uniform integer from 0 to `count` - 1.
  std::uint32_t below(std::uint32_t count);
  /// Returns a standard normal draw.
  double normal();

 private:
  Stream* stream_;
  std::size_t words_left_ = 0;
  std::size_t normals_left_ = 0;
  std::array<WordRow, 2> words_;
  std::array<FloatRow, 4> normals_;
};

}  // namespace sotto
