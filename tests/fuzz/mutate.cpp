// Without libFuzzer: runs each entry point on its seeds, and on seeded mutations of them.

#include <algorithm>
#include <cstdio>
#include <print>
#include <random>

#include "entry_points.hpp"
#include "io/csv.hpp"

namespace {

constexpr std::size_t kMutationCount = 1000;

std::vector<std::string> read_seeds(const std::filesystem::path& directory) {
  std::vector<std::string> seeds;
  for (const auto& file : std::filesystem::directory_iterator(directory)) {
    seeds.push_back(*sotto::read_input_file(file.path()).contents);
  }
  std::ranges::sort(seeds);
  return seeds;
}

/// Returns a random seed with up to three short substrings replaced by bytes from other seeds, or
/// by random bytes.
std::string mutate_seed(const std::vector<std::string>& seeds, std::mt19937_64& random) {
  std::string bytes = seeds[random() % seeds.size()];
  for (std::size_t edit_count = 1 + random() % 3; edit_count > 0; --edit_count) {
    const std::string& donor = seeds[random() % seeds.size()];
    std::string replacement = donor.substr(random() % (donor.size() + 1));
    replacement.resize(random() % 4, static_cast<char>(random()));
    const std::size_t offset = random() % (bytes.size() + 1);
    bytes.replace(offset, random() % 4, replacement);
  }
  return bytes;
}

}  // namespace

int main() {
  std::string bytes;
  try {
    for (const auto& [name, run] : sotto::fuzz::kEntryPoints) {
      std::print(stderr, "{}\n", name);
      const std::vector<std::string> seeds = read_seeds(std::filesystem::path(SOTTO_SEEDS) / name);
      std::mt19937_64 random(1);
      for (std::size_t i = 0; i < seeds.size() + kMutationCount; ++i) {
        run(bytes = i < seeds.size() ? seeds[i] : mutate_seed(seeds, random));
      }
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s, for the input:\n%s\n", error.what(), bytes.c_str());
    return 1;
  }
}
