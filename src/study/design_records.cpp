// A record's first field is its JSON. Each long array of numbers, such as a null distribution or a
// whitening matrix, is a separate record, which many designs can share: the JSON has kArrayMarker
// at its position, and a further field has its key.

#include "study/design_records.hpp"

#include <zlib.h>

#include <algorithm>
#include <format>
#include <new>
#include <ranges>
#include <utility>

#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// JSON has no raw control characters.
constexpr char kArrayMarker = '\0';
/// From this size on, an array is shared and a string is compressed.
constexpr std::size_t kMinLargeBytes = 1024;
/// zlib's technical notes give this limit for deflate.
constexpr double kMaxCompressionRatio = 1032;

std::string make_record_key(std::string_view json) {
  return std::format("#{:016x}", digest(json));
}

std::string make_link_key(std::string_view set_key) {
  return std::format("@{:016x}", digest(set_key));
}

/// The field "text", or "zlib" and "size".
Fields pack_string(std::string_view text) {
  if (text.size() < kMinLargeBytes) return {{"text", std::string(text)}};
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(bytes.data()), &size,
                reinterpret_cast<const Bytef*>(text.data()), text.size(), Z_BEST_SPEED) != Z_OK) {
    throw std::bad_alloc();
  }
  return {{"zlib", bytes.substr(0, size)}, {"size", static_cast<double>(text.size())}};
}

[[noreturn]] void throw_corrupt_record(const std::string& key) {
  throw InputError(std::format("the design record {} is missing or corrupt", key));
}

std::string unpack_string(const std::string& key, const Answer* record) {
  if (record == nullptr) throw_corrupt_record(key);
  if (const std::string* text = find_string_field(*record, "text")) return *text;
  const std::string* bytes = find_string_field(*record, "zlib");
  const auto field = std::ranges::find(record->fields, "size", &Fields::value_type::first);
  const double* size =
      field == record->fields.end() ? nullptr : std::get_if<double>(&field->second);
  if (bytes == nullptr || size == nullptr) throw_corrupt_record(key);
  const double max_size = kMaxCompressionRatio * static_cast<double>(bytes->size());
  const bool is_size_valid = *size >= 0 && *size <= max_size;
  if (!is_size_valid) throw_corrupt_record(key);
  std::string text(static_cast<std::size_t>(*size), '\0');
  uLongf capacity = text.size();
  if (uncompress(reinterpret_cast<Bytef*>(text.data()), &capacity,
                 reinterpret_cast<const Bytef*>(bytes->data()), bytes->size()) != Z_OK) {
    throw_corrupt_record(key);
  }
  return text;
}

}  // namespace

const std::string* find_string_field(const Answer& answer, std::string_view name) {
  const auto field = std::ranges::find(answer.fields, name, &Fields::value_type::first);
  return field == answer.fields.end() ? nullptr : std::get_if<std::string>(&field->second);
}

bool lacks_design(const Answer& answer) {
  const std::string* status = find_string_field(answer, "status");
  return status != nullptr && *status == "ok" && find_string_field(answer, kDesignField) == nullptr;
}

std::string DesignWriter::save(const std::string& set_key, const Description& design,
                               const RecordSink& sink) {
  const std::string_view json = design.get_json();
  std::string key = make_record_key(json);
  sink(make_link_key(set_key), Answer{.fields = {{std::string(kDesignField), key}}});
  if (!saved_keys_.insert(key).second) return key;
  std::string text;
  Fields array_keys;
  // An array of numbers has no quotes.
  for (std::size_t first = 0, last = 0; first < json.size(); first = last) {
    last = std::min(json.find('"', first + 1), json.size());
    const std::string_view segment = json.substr(first, last - first);
    if (segment.size() < kMinLargeBytes) {
      text += segment;
      continue;
    }
    text += kArrayMarker;
    std::string array_key = make_record_key(segment);
    if (saved_keys_.insert(array_key).second) sink(array_key, {pack_string(segment)});
    array_keys.emplace_back("array", std::move(array_key));
  }
  Answer record{pack_string(text)};
  record.fields.append_range(array_keys);
  sink(key, std::move(record));
  return key;
}

const std::string* find_design_key(const std::string& set_key, const RecordFinder& find_record) {
  const Answer* link = find_record(make_link_key(set_key));
  return link != nullptr ? find_string_field(*link, kDesignField) : nullptr;
}

Description load_design(const std::string& key, const RecordFinder& find_record) {
  const Answer* record = find_record(key);
  const std::string text = unpack_string(key, record);
  auto field = std::ranges::find(record->fields, "array", &Fields::value_type::first);
  std::string json;
  for (const auto segment : std::views::split(text, kArrayMarker)) {
    json += std::string_view(segment);
    if (field == record->fields.end()) break;
    const std::string array_key = format_value((field++)->second);
    json += unpack_string(array_key, find_record(array_key));
  }
  if (make_record_key(json) != key) throw_corrupt_record(key);
  return Description::from_json(std::move(json));
}

}  // namespace sotto
