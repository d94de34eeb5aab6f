#pragma once

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "storage/store.hpp"

namespace sotto::store_test {

/// A temporary directory, removed on destruction, and the paths of a result file and its side files
/// in it.
struct TemporaryPaths {
  TemporaryPaths() {
    std::string name = (std::filesystem::temp_directory_path() / "sotto-XXXXXX").string();
    directory = mkdtemp(name.data());
    file = directory / "out.h5";
    journal = directory / "out.h5.journal";
    lock = directory / "out.h5.lock";
  }
  TemporaryPaths(const TemporaryPaths&) = delete;
  ~TemporaryPaths() { std::filesystem::remove_all(directory); }

  [[nodiscard]] std::set<std::string> list_file_names() const {
    std::set<std::string> file_names;
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
      file_names.insert(entry.path().filename().string());
    }
    return file_names;
  }

  std::filesystem::path directory;
  std::filesystem::path file;
  std::filesystem::path journal;
  std::filesystem::path lock;
};

inline std::string read_bytes(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

inline void write_bytes(const std::filesystem::path& path, const std::string& bytes) {
  std::filesystem::remove(path);
  std::ofstream(path) << bytes;
}

/// A grid of two protocol variants by three machine counts. The last cell is skipped.
inline StudyManifest make_small_manifest() {
  StudyManifest manifest;
  manifest.name = "small";
  manifest.question = "power";
  const InputFile input("sites.csv", std::string("caf\xe9,\0", 6));
  manifest.source = {InputFile("small.toml", "machines = [10, 20, 30]\n"), {"seed=2"}, {input}};
  manifest.axes = {{"protocol", {"tight", "vote"}}, {"machines", {10.0, 20.0, 30.0}}};
  manifest.result_columns = {{"status", ""}, {"engine", ""},     {"repetitions", NAN},
                             {"power", NAN}, {"power_low", NAN}, {"power_high", NAN}};
  for (int cell_index = 0; cell_index < 6; ++cell_index) {
    Fields parameters{{"protocol", cell_index < 3 ? "clipped" : "vote"},
                      {"machines", 10.0 * (cell_index % 3 + 1)},
                      {"samples", 5.0},
                      {"sites", input},
                      {"repetitions", 1000.0}};
    if (cell_index < 3) parameters.insert(parameters.end(), {{"label", "tight"}, {"clip", 0.5}});
    const std::string name = "cell " + std::to_string(cell_index);
    manifest.cells.push_back(
        {name, name + " key", parameters, cell_index == 5 ? "m < d" : "", 1000, 0.25});
  }
  return manifest;
}

inline Answer make_answer(double power) {
  return {{{"status", "ok"},
           {"engine", "totals"},
           {"repetitions", 800.0},
           {"power", power},
           {"power_low", power - 0.008},
           {"power_high", power + 0.008},
           {"null_set", "a"}},
          std::vector<double>(kRocLevelCount, power)};
}

/// Values that encode their own index in the set.
inline std::vector<double> make_values(RepetitionRange range, int width = 1) {
  std::vector<double> values(range.size() * width);
  auto index = static_cast<double>(range.first * width);
  for (double& value : values) value = 0.25 + index++;
  return values;
}

inline void append_range(ResultStore& store, RepetitionRange range, const std::string& key = "a",
                         int width = 1) {
  store.declare({key, width, 7});
  store.append(key, range, make_values(range, width));
}

/// The number of repetitions of set "a" before the first gap, or -1 if their values are wrong.
inline std::int64_t count_valid_repetitions(const ResultStore& store) {
  const RepetitionRange prefix{0, store.missing("a", {0, std::int64_t{1} << 40}).front().first};
  return store.read("a", prefix) == make_values(prefix) ? prefix.last : -1;
}

/// A locked store whose file holds make_small_manifest() and `repetition_count` repetitions of set
/// "a".
inline ResultStore create_store(const std::filesystem::path& path, std::int64_t repetition_count) {
  ResultStore store = ResultStore::claim(path, false);
  store.set_manifest(make_small_manifest());
  append_range(store, {0, repetition_count});
  store.commit_file();
  return store;
}

}  // namespace sotto::store_test
