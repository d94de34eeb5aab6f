#include <algorithm>
#include <cctype>
#include <format>

#include "study/grid/plan.hpp"

namespace sotto::grid {
namespace {

constexpr std::size_t kMaxNameLength = 80;

constexpr std::size_t kMaxListLength = 4;

/// "fisher", "m10+100", "rho-0.5" or, if `is_abbreviated`, "d4..256".
std::string format_name_part(const Variable& variable, bool is_abbreviated) {
  const Key& key = variable.key;
  std::string part = key.symbol.empty() ? key.name + "-" : key.symbol;
  if (key.name == "protocol" || key.name == "question" || key.name == "model") part.clear();
  if (is_abbreviated && variable.terms.size() > kMaxListLength) {
    return part + variable.terms.front().text() + ".." + variable.terms.back().text();
  }
  for (const Term& term : variable.terms) part += term.text() + "+";
  part.pop_back();
  return part;
}

}  // namespace

std::string make_study_name(const Plan& plan) {
  // In the key table's order, so that the order of the arguments does not matter.
  std::vector<std::size_t> slots = plan.explicit_slots;
  std::ranges::sort(slots, {}, [&](std::size_t slot) {
    const Variable& variable = plan.variables[slot];
    return variable.is_let ? std::pair(plan.variables.size(), variable.key.name)
                           : std::pair(slot, std::string());
  });
  std::string full;
  std::string abbreviated;
  for (const std::size_t slot : slots) {
    const std::string& key = plan.variables[slot].key.name;
    if (key == "repetitions" || key == "precision" || key == "keep") continue;
    full += (full.empty() ? "" : "_") + format_name_part(plan.variables[slot], false);
    abbreviated += (abbreviated.empty() ? "" : "_") + format_name_part(plan.variables[slot], true);
  }
  for (const Variant& variant : plan.variants) {
    full += ";";
    for (const auto& [slot, term] : variant.settings) {
      full += std::format(" {}={}", plan.variables[slot].key.name, term.text());
    }
  }
  if (full.empty()) return "study";

  std::string name;
  for (const char c : abbreviated.substr(0, kMaxNameLength)) {
    const bool is_safe =
        std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("_-+.").contains(c);
    if (is_safe || !name.ends_with('-')) name += is_safe ? c : '-';
  }
  if (name == full) return name;
  name.erase(name.find_last_not_of("_-+.") + 1);
  return std::format("{}_{:08x}", name, digest(full) >> 32);
}

}  // namespace sotto::grid
