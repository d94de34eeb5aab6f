#include "storage/packing.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sotto::storage {
namespace {

constexpr std::size_t kMaxOneByteCodes = 256;
/// A larger dictionary would not fit in the CPU cache.
constexpr std::size_t kMaxDistinct = 4096;

/// Assigns a code to each distinct bit pattern, in order of first appearance.
template <class Slot>
class Dictionary {
 public:
  Dictionary(double first, std::size_t max_distinct)
      : max_distinct_(max_distinct),
        slots_(std::bit_ceil(8 * max_distinct)),
        bits_{std::bit_cast<std::uint64_t>(first)} {
    bits_.reserve(max_distinct);
  }

  /// Writes one code per value to `codes`. Returns false if there are more than `max_distinct_`
  /// distinct values.
  template <class Code>
  bool encode(std::span<const double> values, char* codes) {
    // Local copies, which the compiler need not reload after each store through `codes`.
    Slot* const slots = slots_.data();
    const std::uint64_t* const bits_by_code = bits_.data();
    const std::size_t mask = slots_.size() - 1;
    // Doubles with few significant bits have zero low bits, so use the high bits of the product.
    const int shift = std::countl_zero(std::uint64_t{mask});
    for (const double value : values) {
      const auto bits = std::bit_cast<std::uint64_t>(value);
      std::size_t slot = bits * 0x9E3779B97F4A7C15U >> shift;
      // An empty slot holds 0, the code of the first value, which therefore needs no slot.
      Slot code = slots[slot];
      for (; bits_by_code[code] != bits; code = slots[slot]) [[unlikely]] {
        if (code != 0) {
          slot = (slot + 1) & mask;
        } else if (!insert(bits, slot)) {
          return false;
        }
      }
      const auto narrow_code = static_cast<Code>(code);
      std::memcpy(codes, &narrow_code, sizeof narrow_code);
      codes += sizeof narrow_code;
    }
    return true;
  }

  [[nodiscard]] std::size_t size() const { return bits_.size(); }

  [[nodiscard]] double value(std::size_t code) const { return std::bit_cast<double>(bits_[code]); }

 private:
  bool insert(std::uint64_t bits, std::size_t slot) {
    if (size() == max_distinct_) return false;
    slots_[slot] = static_cast<Slot>(size());
    bits_.push_back(bits);
    return true;
  }

  std::size_t max_distinct_;
  std::vector<Slot> slots_;
  std::vector<std::uint64_t> bits_;
};

/// Counts the occurrences of each code. Loading a word of codes at once keeps the increments
/// independent.
template <class Code>
std::vector<std::uint64_t> count_codes(std::span<const double> words, std::size_t distinct_count) {
  std::vector<std::uint64_t> counts(distinct_count);
  for (const double word : words) {
    const auto codes = std::bit_cast<std::uint64_t>(word);
    for (std::size_t shift = 0; shift < 64; shift += 8 * sizeof(Code)) {
      ++counts[static_cast<Code>(codes >> shift)];
    }
  }
  return counts;
}

template <class Code>
std::optional<PackedValues> pack_as(std::span<const double> values, std::size_t max_distinct) {
  Dictionary<std::uint16_t> dictionary(values.front(), max_distinct);
  // The codes follow space for the largest dictionary; the unused space is removed afterwards.
  std::vector<double> words(2 * max_distinct + (values.size() * sizeof(Code) + 7) / 8);
  if (!dictionary.template encode<Code>(values, reinterpret_cast<char*>(&words[2 * max_distinct])))
    return {};
  const std::size_t distinct_count = dictionary.size();
  const std::span codes = std::span(words).subspan(2 * max_distinct);
  std::vector<std::uint64_t> counts = count_codes<Code>(codes, distinct_count);
  counts[0] -= codes.size_bytes() / sizeof(Code) - values.size();  // Zeros fill the last word.
  const std::span used_words = std::span(words).last(2 * distinct_count + codes.size());
  for (std::size_t code = 0; code < distinct_count; ++code) {
    used_words[code] = dictionary.value(code);
    used_words[distinct_count + code] = static_cast<double>(counts[code]);
  }
  return PackedValues{static_cast<std::int64_t>(distinct_count),
                      {used_words.begin(), used_words.end()}};
}

template <class Code>
void decode_values(const double* table, const char* codes, std::span<double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    Code code = 0;
    std::memcpy(&code, codes + i * sizeof code, sizeof code);
    values[i] = table[code];
  }
}

}  // namespace

std::optional<PackedValues> PackedValues::try_pack(std::span<const double> values) {
  // The dictionary may take a quarter of the unpacked size, and two-byte codes another quarter.
  const std::size_t max_distinct = std::min(kMaxDistinct, values.size() / 8);
  if (max_distinct == 0) return {};
  // For any distribution on kMaxDistinct values, 256 draws have about 8 or more repeats on average.
  const std::span prefix = values.first(std::min(values.size(), kMaxOneByteCodes));
  const std::optional<PackedValues> packed_prefix = pack_as<std::uint8_t>(prefix, prefix.size());
  if (!packed_prefix || packed_prefix->distinct_count == std::ssize(prefix)) return {};
  std::optional<PackedValues> packed =
      pack_as<std::uint8_t>(values, std::min(max_distinct, kMaxOneByteCodes));
  return packed || max_distinct <= kMaxOneByteCodes ? std::move(packed)
                                                    : pack_as<std::uint16_t>(values, max_distinct);
}

std::vector<ValueCount> count_distinct_values(
    const std::function<std::span<const double>()>& next_batch) {
  std::span<const double> values = next_batch();
  Dictionary<std::uint32_t> dictionary(values.front(), kMaxCountedValues);
  std::vector<std::uint32_t> codes;
  std::vector<std::uint32_t> counts(kMaxCountedValues);
  for (; !values.empty(); values = next_batch()) {
    codes.resize(values.size());
    if (!dictionary.encode<std::uint32_t>(values, reinterpret_cast<char*>(codes.data()))) return {};
    for (const std::uint32_t code : codes) ++counts[code];
  }
  std::vector<ValueCount> value_counts(dictionary.size());
  for (std::size_t i = 0; i < value_counts.size(); ++i)
    value_counts[i] = {dictionary.value(i), static_cast<double>(counts[i])};
  return value_counts;
}

std::int64_t PackedValues::compute_word_count(std::int64_t value_count,
                                              std::int64_t distinct_count) {
  return 2 * distinct_count +
         (value_count * (distinct_count > std::int64_t{kMaxOneByteCodes} ? 2 : 1) + 7) / 8;
}

void PackedValues::unpack(std::int64_t first, std::span<double> values) const {
  const auto* codes = reinterpret_cast<const char*>(words.data() + 2 * distinct_count);
  if (distinct_count > std::int64_t{kMaxOneByteCodes}) {
    decode_values<std::uint16_t>(words.data(), codes + 2 * first, values);
  } else {
    decode_values<std::uint8_t>(words.data(), codes + first, values);
  }
}

void PackedValues::append_value_counts(std::vector<ValueCount>& value_counts) const {
  for (std::int64_t i = 0; i < distinct_count; ++i)
    value_counts.push_back({words[i], words[distinct_count + i]});
}

}  // namespace sotto::storage
