#include "storage/entry.hpp"

#include <bit>
#include <concepts>
#include <format>
#include <map>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <unordered_map>

namespace sotto::storage {
namespace {

static_assert(std::endian::native == std::endian::little, "result files are little-endian");

/// Lists the members of each stored type once, for both the encoder and the decoder.
template <class Coder, class Item>
void visit_members(Coder& coder, Item& item) {
  using Type = std::remove_const_t<Item>;
  const auto code_all = [&](auto&... member) { (coder.code(member), ...); };
  if constexpr (std::same_as<Type, StoreEntry>) {
    code_all(item.manifest, item.progress, item.sets, item.answers, item.samples);
  } else if constexpr (std::same_as<Type, StudyManifest>) {
    code_all(item.name, item.question, item.source.file, item.source.overrides, item.source.inputs,
             item.axes, item.cells, item.result_columns, item.keep_samples, item.shard_index,
             item.shard_count);
  } else if constexpr (std::same_as<Type, PrivateTable>) {
    code_all(item.name, item.digest, item.content_digests);
  } else if constexpr (std::same_as<Type, Axis>) {
    code_all(item.name, item.values);
  } else if constexpr (std::same_as<Type, CellEntry>) {
    code_all(item.identity, item.answer_key, item.parameters, item.skip_reason, item.repetitions,
             item.precision);
  } else if constexpr (std::same_as<Type, Progress>) {
    code_all(item.complete, item.fraction, item.wall_seconds, item.core_seconds, item.ranks,
             item.program_version, item.commit, item.mpi_library);
  } else if constexpr (std::same_as<Type, SetRecord>) {
    code_all(item.key, item.width, item.probe);
  } else if constexpr (std::same_as<Type, Answer>) {
    code_all(item.fields, item.roc);
  } else if constexpr (std::same_as<Type, SegmentMetadata>) {
    code_all(item.word_count, item.extents, item.checksums);
  } else if constexpr (std::same_as<Type, Extent>) {
    code_all(item.key, item.range.first, item.range.last, item.offset);
  } else if constexpr (std::same_as<Type, PackedExtent>) {
    code_all(item.extent, item.distinct_count);
  } else {
    code_all(item.first, item.second);
  }
}

/// Cells repeat most of their strings and files, so each is written once and then referenced by
/// index.
class EntryEncoder {
 public:
  template <class... Items>
  static std::string encode_all(const Items&... items) {
    EntryEncoder encoder;
    (encoder.code(items), ...);
    return std::move(encoder.bytes_);
  }

  template <class Item>
  void code(const Item& item) {
    if constexpr (std::is_arithmetic_v<Item>) {
      bytes_.append(reinterpret_cast<const char*>(&item), sizeof item);
    } else {
      visit_members(*this, item);
    }
  }
  template <class Item>
  void code(const std::vector<Item>& items) {
    write_varint(items.size());
    for (const Item& item : items) code(item);
  }
  template <class Item>
  void code(const std::shared_ptr<const Item>& item) {
    code(item != nullptr);
    if (item) code(*item);
  }
  void code(const std::optional<InputFile>& file) {
    code(file.has_value());
    if (file) code(*file);
  }
  void code(const Value& value) {
    write_varint(value.index());
    std::visit([this](const auto& alternative) { this->code(alternative); }, value);
  }
  void code(const std::string& string) {
    const auto [it, is_new] = strings_.try_emplace(string, strings_.size());
    write_varint(it->second);
    if (!is_new) return;
    write_varint(string.size());
    bytes_ += string;
  }
  void code(const InputFile& file) {
    const auto [it, is_new] = files_.try_emplace({file.digest, file.name}, files_.size());
    write_varint(it->second);
    if (!is_new) return;
    code(file.name);
    code(*file.contents);
  }

 private:
  /// Unsigned LEB128.
  void write_varint(std::size_t number) {
    for (; number >= 128; number /= 128) bytes_ += static_cast<char>(number % 128 + 128);
    bytes_ += static_cast<char>(number);
  }

  std::string bytes_;
  std::unordered_map<std::string_view, std::size_t> strings_;
  std::map<std::pair<std::uint64_t, std::string_view>, std::size_t> files_;
};

class EntryDecoder {
 public:
  explicit EntryDecoder(std::string_view bytes) : remaining_(bytes) {}

  [[nodiscard]] bool is_done() const { return remaining_.empty(); }

  template <class Item>
  Item read() {
    Item item{};
    code(item);
    return item;
  }

  template <class Item>
  void code(Item& item) {
    if constexpr (std::is_arithmetic_v<Item>) {
      read_bytes(sizeof item).copy(reinterpret_cast<char*>(&item), sizeof item);
    } else {
      visit_members(*this, item);
    }
  }
  template <class Item>
  void code(std::vector<Item>& items) {
    const std::size_t size = read_varint();
    if (size > remaining_.size()) {
      throw std::out_of_range(std::format("an entry declares {} items, but only {} bytes remain",
                                          size, remaining_.size()));
    }
    items.reserve(size);
    while (items.size() < size) {
      if constexpr (std::same_as<Item, InputFile>) {
        items.push_back(read_file());
      } else {
        code(items.emplace_back());
      }
    }
  }
  template <class Item>
  void code(std::shared_ptr<const Item>& item) {
    if (read<bool>()) item = std::make_shared<Item>(read<Item>());
  }
  void code(std::optional<InputFile>& file) {
    if (read<bool>()) file = read_file();
  }
  void code(bool& flag) { flag = read<char>() != 0; }
  void code(Value& value) {
    const std::size_t type_index = read_varint();
    value = type_index == 0   ? Value(read<double>())
            : type_index == 1 ? Value(read<std::string>())
                              : read_file();
  }
  void code(std::string& string) {
    const std::size_t index = read_varint();
    if (index == strings_.size()) strings_.push_back(read_bytes(read_varint()));
    string = strings_.at(index);
  }

 private:
  InputFile read_file() {
    const std::size_t index = read_varint();
    if (index == files_.size()) {
      auto name = read<std::string>();
      files_.emplace_back(std::move(name), read<std::string>());
    }
    return files_.at(index);
  }
  std::string_view read_bytes(std::size_t size) {
    return std::exchange(remaining_, remaining_.substr(size)).substr(0, size);
  }
  std::size_t read_varint() {
    std::size_t number = 0;
    for (std::size_t multiplier = 1;; multiplier *= 128) {
      const std::size_t byte = read<std::uint8_t>();
      number += byte % 128 * multiplier;
      if (byte < 128) return number;
    }
  }

  std::string_view remaining_;
  std::vector<std::string_view> strings_;
  std::vector<InputFile> files_;
};

}  // namespace

// Members that later versions added follow the entry, in the order in which they were added.
std::string encode(const StoreEntry& entry) {
  std::vector<std::pair<double, bool>> rounding;
  rounding.reserve(entry.sets.size());
  for (const SetRecord& set : entry.sets)
    rounding.emplace_back(set.fingerprint_sum, set.has_mixed_rounding);
  const auto& packed = entry.samples.packed;
  if (!entry.manifest) return EntryEncoder::encode_all(entry, packed, rounding);
  return EntryEncoder::encode_all(entry, packed, entry.manifest->private_tables,
                                  entry.manifest->build_digest, rounding);
}

std::string encode(const StudyManifest& manifest) {
  return EntryEncoder::encode_all(manifest, manifest.private_tables, manifest.build_digest);
}

std::string encode(const Answer& answer) {
  return EntryEncoder::encode_all(answer);
}

StoreEntry decode(std::string_view bytes) {
  EntryDecoder decoder(bytes);
  auto entry = decoder.read<StoreEntry>();
  if (!decoder.is_done()) decoder.code(entry.samples.packed);
  if (!decoder.is_done() && entry.manifest) {
    // The cast is safe because EntryDecoder created the manifest as a mutable object.
    const auto manifest = std::const_pointer_cast<StudyManifest>(entry.manifest);
    decoder.code(manifest->private_tables);
    decoder.code(manifest->build_digest);
  }
  if (!decoder.is_done()) {
    const auto rounding = decoder.read<std::vector<std::pair<double, bool>>>();
    for (std::size_t i = 0; i < entry.sets.size(); ++i)
      std::tie(entry.sets[i].fingerprint_sum, entry.sets[i].has_mixed_rounding) = rounding.at(i);
  }
  return entry;
}

}  // namespace sotto::storage
