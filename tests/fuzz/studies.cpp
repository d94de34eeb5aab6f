// Study files and the command line, with their ranges and formulas.

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <sstream>

#include "cli/option_values.hpp"
#include "entry_points.hpp"
#include "io/probabilities.hpp"
#include "study/study.hpp"

namespace sotto::fuzz {
namespace {

const std::vector<Key>& get_test_keys() {
  using enum Key::Kind;
  static const std::vector<Key> keys{
      {"question", choice, "", {}, {"power", "solve"}, "power", "", true},
      {"solve_for", choice, "", {}, {"rho", "machines"}, {}, "", true},
      {"protocol", choice, "", {}, {"fisher", "coin-vote"}},
      {"machines", count, "", {1, 1e12}, {}, {}, "m"},
      {"samples", count, "", {1}, {}, 1.0, "n"},
      {"rho", real, "", {0, 1e6}},
      {"clip", real, ""},
      {"smoothness_range", interval, "", {0.1, 10}},
      {"machines_file", file, ""}};
  return keys;
}

/// Checks that `number` is within the range of `key`, and round-trips through format_number().
void check_number(const Key& key, double number) {
  require(
      key.range.contains(number) && (key.kind != Key::Kind::count || number == std::floor(number)),
      "a value is within its key's range");
  const Study reparsed =
      Study::restore({{}, {key.name + "=" + format_number(number)}, {}}, get_test_keys());
  require(reparsed.cell(0).at(key.name) == Value(number), "a formatted number round-trips");
}

void check_study(StudySource source) {
  source.inputs = {{"a.csv", "1"}, {"b.csv", "2"}};
  const auto study = try_parse([&] { return Study::restore(source, get_test_keys()); });
  if (!study) return;
  std::size_t cell_count = 1;
  for (const Axis& axis : study->axes()) cell_count *= axis.values.size();
  require(cell_count == study->size() && cell_count > 0, "a study is the product of its axes");
  require(study->name().find_first_of("/ \n'\"$") == std::string::npos,
          "a study name is a safe file name");

  constexpr std::size_t kCheckedCellCount = 4;
  std::map<std::string, Values> by_key;
  for (std::size_t i = 0; i < cell_count; i += 1 + cell_count / kCheckedCellCount) {
    Values values = study->cell(i);
    values.erase("label");
    require(by_key.emplace(format_canonical(values), values).first->second == values,
            "only equal values name one sample set");
    if (values.at("question") == Value("solve")) try_parse([&] { return study->cell(i, 3); });
  }
  for (const auto& [name, value] : study->cell(cell_count - 1)) {
    const Key* key = find_key(get_test_keys(), name);
    if (key && std::holds_alternative<double>(value)) check_number(*key, std::get<double>(value));
  }
}

}  // namespace

void fuzz_study(const std::string& bytes) {
  check_study({InputFile("study.toml", bytes), {}, {}});
}

// One argument on each line.
void fuzz_overrides(const std::string& bytes) {
  StudySource source;
  std::istringstream lines(bytes);
  for (std::string line; std::getline(lines, line);) source.overrides.push_back(line);
  check_study(std::move(source));
}

void fuzz_options(const std::string& bytes) {
  const auto shard = try_parse([&] { return parse_shard(bytes); });
  require(!shard || (shard->index >= 0 && shard->index < shard->count),
          "a shard index is in [0, count)");
  const auto seconds = try_parse([&] { return parse_seconds("--time-limit", bytes); });
  require(!seconds || (*seconds >= 0 && std::isfinite(*seconds)), "a time is finite");
  const auto probabilities = try_parse([&] { return parse_probability_list(bytes, "--p"); });
  require(!probabilities ||
              (std::ranges::min(*probabilities) >= 0 &&
               std::abs(std::ranges::fold_left(*probabilities, -1.0, std::plus())) < 1e-9),
          "probabilities sum to 1");
}

}  // namespace sotto::fuzz
