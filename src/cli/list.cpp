#include <algorithm>
#include <format>
#include <print>
#include <ranges>

#include "cli/commands.hpp"
#include "core/spelling.hpp"
#include "sotto/core/error.hpp"
#include "study/question.hpp"

namespace sotto {
namespace {

template <class Entry>
void print_summaries(const char* heading, const std::vector<Entry>& entries) {
  std::print("{}\n", heading);
  for (const Entry& entry : entries) std::print("  {:<22} {}\n", entry.name, entry.description);
  std::print("\n");
}

void print_key(const Key& key) {
  std::print("{}{}: {}\n", key.name, key.symbol.empty() ? "" : " (" + key.symbol + ")",
             key.description);
  switch (key.kind) {
    case Key::Kind::count:
      std::print("  a whole number, {}\n", key.range.text());
      break;
    case Key::Kind::real:
      std::print("  {}\n", key.range.text());
      break;
    case Key::Kind::choice:
      std::print("  one of {:s}\n", std::views::join_with(key.choices, std::string_view(", ")));
      break;
    case Key::Kind::file:
      std::print("  a file\n");
      break;
    case Key::Kind::interval:
      std::print("  [low, high], each {}\n", key.range.text());
      break;
  }
  if (key.fallback) std::print("  default {}\n", format_value(*key.fallback));
}

/// Prints the model or protocol with this name, and the keys that it reads.
template <class Entry>
bool print_entry(const std::vector<Entry>& entries, const std::string& name,
                 const std::vector<Key>& keys) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found == entries.end()) return false;
  std::print("{}: {}\n\n", name, found->description);
  for (const Key& key : keys) {
    if (key.name == "machines" || key.name == "samples" ||
        std::ranges::contains(found->keys, key.name)) {
      print_key(key);
    }
  }
  return true;
}

void print_readers(const Catalogue& catalogue, const std::string& key) {
  std::vector<std::string> readers;
  const auto collect = [&](const auto& entries) {
    for (const auto& entry : entries) {
      if (std::ranges::contains(entry.keys, key)) readers.push_back(entry.name);
    }
  };
  collect(catalogue.models);
  collect(catalogue.protocols);
  if (!readers.empty())
    std::print("  read by {:s}\n", std::views::join_with(readers, std::string_view(", ")));
}

}  // namespace

int list_command(const Catalogue& catalogue, const std::string& name) {
  const std::vector<Key> keys = list_study_keys(catalogue);
  std::vector<std::string> known{"questions", "models", "protocols", "keys"};
  if (name.empty() || name == "questions") print_summaries("Questions", questions());
  if (name.empty() || name == "models") print_summaries("Models", catalogue.models);
  if (name.empty() || name == "protocols") print_summaries("Protocols", catalogue.protocols);
  if (name.empty() || name == "keys") print_summaries("Keys", keys);
  if (name.empty()) std::print("`sotto list NAME` tells more about one of them.\n");
  if (name.empty() || std::ranges::contains(known, name)) return kSuccess;
  if (print_entry(catalogue.models, name, keys) || print_entry(catalogue.protocols, name, keys))
    return kSuccess;
  for (const Question& question : questions()) {
    if (question.name != name) continue;
    std::print("{}: {}\n\n", name, question.description);
    std::ranges::for_each(question.keys, print_key);
    return kSuccess;
  }
  for (const Key& key : keys) {
    if (key.name == name || key.symbol == name) {
      print_key(key);
      print_readers(catalogue, key.name);
      return kSuccess;
    }
    known.push_back(key.name);
    if (key.name == "question" || key.name == "model" || key.name == "protocol") {
      known.append_range(key.choices);
    }
  }
  if (const auto canonical = resolve_name(name, known); canonical && *canonical != name) {
    return list_command(catalogue, *canonical);
  }
  throw InputError(std::format("no question, model, protocol or key is named '{}'{}", name,
                               suggest_name(name, known)));
}

}  // namespace sotto
