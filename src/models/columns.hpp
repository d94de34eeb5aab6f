#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/csv.hpp"
#include "sotto/core/key.hpp"

namespace sotto {

// Shared by the keys and the columns of the same names.
inline constexpr Range kBitsRange{1, 1e9};
inline constexpr Range kEpsilonRange{1e-9, 1e9};

/// Throws InputError if `table` has none of `known_names`, or has another numeric column that may
/// be a misspelling of one. `is_ignorable` exempts a column by its index. Returns the index of the
/// name column, if there is one.
std::optional<std::size_t> check_columns(const CsvTable& table, const InputFile& file,
                                         const std::vector<std::string>& known_names,
                                         const std::function<bool(std::size_t)>& is_ignorable = {});

/// Returns the values of the column `name`. Throws InputError for a value outside `range`, or a
/// non-integer if `kind` is a count.
std::vector<double> read_numbers_in_range(const CsvTable& table, const std::string& name,
                                          const Range& range, Key::Kind kind = Key::Kind::real);

/// Hashes the bytes of `items`. `Item` must have no padding.
template <class Item>
std::uint64_t compute_digest(std::span<const Item> items) {
  return digest({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
}

}  // namespace sotto
