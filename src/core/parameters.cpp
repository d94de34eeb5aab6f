#include "sotto/core/parameters.hpp"

#include <format>
#include <utility>

#include "sotto/core/error.hpp"

namespace sotto {

const Value& Parameters::read(std::string_view key, std::optional<Value> fallback) {
  const auto it = values_.find(key);
  if (it != values_.end()) return reads_.emplace(key, it->second).first->second;
  if (!fallback) throw KeyError(std::string(key), std::format("'{}' is missing", key));
  return reads_.emplace(key, *std::move(fallback)).first->second;
}

double Parameters::real(std::string_view key, std::optional<double> fallback) {
  const auto site_range = site_ranges_.find(key);
  if (site_range == site_ranges_.end()) return std::get<double>(read(key, fallback));
  const auto [min_value, max_value] = site_range->second;
  if (min_value != max_value) throw Skip(std::format("needs the same {} on every machine", key));
  return min_value;
}

std::int64_t Parameters::count(std::string_view key, std::optional<std::int64_t> fallback) {
  return static_cast<std::int64_t>(real(key, fallback));
}

std::string Parameters::name(std::string_view key, std::optional<std::string> fallback) {
  return std::get<std::string>(read(key, std::move(fallback)));
}

InputFile Parameters::file(std::string_view key) {
  return std::get<InputFile>(read(key, {}));
}

std::optional<double> Parameters::get_untracked(std::string_view key) {
  if (const auto it = site_ranges_.find(key); it != site_ranges_.end()) return it->second.first;
  const auto it = values_.find(key);
  if (it == values_.end()) return {};
  untracked_reads_.insert(*it);
  return std::get<double>(it->second);
}

void Parameters::record(std::string_view key, Value value) {
  reads_.insert_or_assign(std::string(key), std::move(value));
}

void Parameters::set_content_digest(std::string_view key, std::uint64_t content_digest) {
  content_digests_.insert_or_assign(std::string(key), std::to_string(content_digest));
}

void Parameters::set_site_range(std::string_view key, double min_value, double max_value) {
  site_ranges_[std::string(key)] = {min_value, max_value};
}

}  // namespace sotto
