#include "core/spelling.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "sotto/core/key.hpp"

namespace sotto {
namespace {

/// Other names for a key, a model, a protocol or a method, separated by spaces.
struct Synonyms {
  std::string_view name;
  /// These mean exactly `name`.
  std::string_view aliases;
  /// These may mean something else, such as a total instead of a size on each machine, so they are
  /// only suggested.
  std::string_view related{};
};

constexpr auto kSynonyms = std::to_array<Synonyms>({
    {"machines", "sites centres clients nodes parties", "users hospitals devices trials"},
    {"machines_file", "sites-file"},
    {"samples", "samples-per-site samples-per-machine", "sample-size observations patients"},
    {"dimension", "dim dimensions", "alphabet-size domain-size outcomes features"},
    {"epsilon", "eps", "privacy privacy-budget"},
    {"bits", "", "bandwidth"},
    {"rho", "", "effect effect-size signal"},
    {"alpha", "significance-level sig-level", "level significance"},
    {"target_power", "power"},
    {"repetitions", "reps replications replicates nsim simulations", "iterations runs"},
    {"seed", "random-seed random-state"},
    {"protocol", "", "method mechanism test"},
    {"data_file", "pilot-file", "data pilot"},
    {"solve", "", "sample-size"},
    {"risk", "", "estimate estimation mse"},
    {"normal-means", "", "gaussian normal"},
    {"discrete", "multinomial categorical"},
    {"resample", "", "bootstrap pilot"},
    {"pooled", "centralised"},
    {"randomised-response", "rr grr krr k-rr generalised-randomised-response direct-encoding"},
    {"optimised-unary", "oue optimised-unary-encoding"},
    {"rappor", "sue symmetric-unary-encoding basic-rappor"},
    {"hadamard-response", "hr"},
    {"recursive-hadamard", "rhr recursive-hadamard-response"},
    {"subset-selection", "ss"},
    {"tippett", "min-p minp"},
    {"mudholkar-george", "logit"},
    {"stouffer", "inverse-normal", "liptak"},
    {"generalised-mean", "", "harmonic-mean hmp geometric-mean"},
    {"tv", "total-variation"},
    {"kl", "kullback-leibler"},
    {"chi-square", "chi2"},
});

/// As normalize_name(), and equal for British and American spellings.
std::string normalize_spelling(std::string_view name) {
  std::string result = normalize_name(name);
  for (const auto& [from, to] : {std::pair<std::string_view, std::string_view>("iz", "is"),
                                 {"center", "centre"},
                                 {"squared", "square"}}) {
    for (std::size_t position = 0; (position = result.find(from, position)) != std::string::npos;
         position += to.size()) {
      result.replace(position, from.size(), to);
    }
  }
  return result;
}

/// Pairs of a normalised spelling and the name among the valid ones that it stands for.
using SpellingList = std::vector<std::pair<std::string, std::string_view>>;

SpellingList list_spellings(const std::vector<std::string>& valid_names) {
  SpellingList spellings;
  for (const std::string& name : valid_names)
    spellings.emplace_back(normalize_spelling(name), name);
  return spellings;
}

void append_synonyms(SpellingList& spellings, const std::vector<std::string>& valid_names,
                     std::string_view Synonyms::* list) {
  for (const Synonyms& synonyms : kSynonyms) {
    if (!std::ranges::contains(valid_names, synonyms.name)) continue;
    for (const auto word : std::views::split(synonyms.*list, ' ')) {
      spellings.emplace_back(normalize_spelling(std::string_view(word)), synonyms.name);
    }
  }
}

/// The edit distance in which exchanging two adjacent letters is one edit.
std::size_t compute_edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  std::vector<std::size_t> previous = row;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::vector<std::size_t> before_previous = std::exchange(previous, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      row[j + 1] =
          std::min({previous[j] + (from[i] == to[j] ? 0 : 1), previous[j + 1] + 1, row[j] + 1});
      if (i > 0 && j > 0 && from[i] == to[j - 1] && from[i - 1] == to[j]) {
        row[j + 1] = std::min(row[j + 1], before_previous[j - 1] + 1);
      }
    }
  }
  return row.back();
}

/// Returns the names at the minimum edit distance from `typed`, up to one edit for every four
/// letters.
std::set<std::string_view> find_nearest_names(std::string_view typed,
                                              const SpellingList& spellings) {
  std::set<std::string_view> names;
  std::size_t min_distance = typed.size();
  for (const auto& [spelling, name] : spellings) {
    const std::size_t max_distance =
        std::min(spelling.size(), typed.size()) < 3
            ? 0
            : std::max<std::size_t>(1, std::max(spelling.size(), typed.size()) / 4);
    if (spelling.size() > typed.size() + max_distance) continue;
    const std::size_t distance = compute_edit_distance(typed, spelling);
    if (distance > std::min(max_distance, min_distance)) continue;
    if (distance < min_distance) names.clear();
    min_distance = distance;
    names.insert(name);
  }
  return names;
}

/// The names that `typed` abbreviates, or that differ from it by entire words at either end.
std::set<std::string_view> find_containing_names(const std::string& typed,
                                                 const SpellingList& spellings) {
  std::set<std::string_view> names;
  for (const auto& [spelling, name] : spellings) {
    if (std::min(spelling.size(), typed.size()) < 3) continue;
    if (spelling.starts_with(typed) || spelling.ends_with("-" + typed) ||
        typed.starts_with(spelling + "-") || typed.ends_with("-" + spelling)) {
      names.insert(name);
    }
  }
  return names;
}

std::string format_hint(std::string_view typed, const std::vector<std::string>& valid_names,
                        bool uses_synonyms) {
  // The edit distance takes time quadratic in the lengths.
  constexpr std::size_t kMaxLength = 200;
  constexpr std::size_t kMaxSuggestions = 2;
  if (typed.size() > kMaxLength) return "";
  std::string normalized = normalize_spelling(typed);
  for (const std::string_view prefix : {"n-", "num-", "number-of-"}) {
    if (uses_synonyms && normalized.starts_with(prefix)) normalized.erase(0, prefix.size());
  }
  SpellingList spellings = list_spellings(valid_names);
  const std::set<std::string_view> containing = find_containing_names(normalized, spellings);
  if (uses_synonyms) {
    append_synonyms(spellings, valid_names, &Synonyms::aliases);
    append_synonyms(spellings, valid_names, &Synonyms::related);
  }
  std::set<std::string_view> names = find_nearest_names(normalized, spellings);
  if (names.empty()) names = containing;
  if (names.empty() || names.size() > kMaxSuggestions) return "";
  return std::format("; did you mean '{:s}'?",
                     std::views::join_with(names, std::string_view("' or '")));
}

}  // namespace

std::optional<std::string> resolve_name(std::string_view typed,
                                        const std::vector<std::string>& valid_names) {
  const std::string exact = normalize_name(typed);
  for (const std::string& name : valid_names) {
    if (normalize_name(name) == exact) return name;
  }
  SpellingList spellings = list_spellings(valid_names);
  append_synonyms(spellings, valid_names, &Synonyms::aliases);
  const auto it =
      std::ranges::find(spellings, normalize_spelling(typed), &SpellingList::value_type::first);
  if (it == spellings.end()) return {};
  return std::string(it->second);
}

std::string suggest_name(std::string_view typed, const std::vector<std::string>& valid_names) {
  return format_hint(typed, valid_names, true);
}

std::string format_spelling_hint(std::string_view typed,
                                 const std::vector<std::string>& valid_names) {
  return format_hint(typed, valid_names, false);
}

}  // namespace sotto
