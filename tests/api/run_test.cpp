#include <unistd.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <iterator>
#include <sstream>

#include "sotto/api.hpp"
#include "support/catch.hpp"

using namespace sotto;

namespace {

struct ScratchDirectory {
  ScratchDirectory() { std::filesystem::create_directory(path); }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / std::format("sotto-api-{}", getpid());
};

StudyDefinition make_study() {
  return {.overrides = {"protocol=fisher,pooled", "machines=20,40", "dimension=8", "rho=0.4",
                        "repetitions=20000"}};
}

std::string format_csv(const std::optional<ResultTable>& table) {
  if (!table) throw std::logic_error("the result has no table");
  std::ostringstream out;
  table->write_csv(out);
  return out.str();
}

}  // namespace

TEST_CASE("a run in memory equals a run to a file") {
  const ScratchDirectory directory;
  const Catalogue catalogue = Catalogue::standard();
  const RunResult in_memory = run_study(make_study(), catalogue);
  CHECK(in_memory.status == RunStatus::complete);
  CHECK(!in_memory.output);
  const std::string expected = format_csv(in_memory.table);

  const RunOptions options{.output = directory.path / "a.h5"};
  CHECK(format_csv(run_study(make_study(), catalogue, options).table) == expected);
  CHECK(run_study(make_study(), catalogue, options).repetition_count == 0);
  const ResultTable table = read_results(directory.path / "a.h5");
  CHECK(format_csv(table) == expected);
  CHECK(table.get_row_count() == 4);
  CHECK(table.get_axes().size() == 2);
  CHECK(table.get_numbers("power").size() == 4);
  CHECK(table.get_strings("status")[3] == "ok");
  CHECK(table.get_roc_curve(0).size() == 99);
  CHECK_THROWS_AS(table.get_numbers("status"), std::out_of_range);

  StudyDefinition other_seed = make_study();
  other_seed.overrides.emplace_back("seed=99");
  const ResultTable other = run_study(other_seed, catalogue).table.value_or(table);
  CHECK(!std::ranges::equal(other.get_numbers("power"), table.get_numbers("power")));
}

TEST_CASE("a cancelled run resumes to the results of one run, and reports its progress") {
  const ScratchDirectory directory;
  const Catalogue catalogue = Catalogue::standard();
  StudyDefinition study = make_study();
  study.overrides.back() = "repetitions=200000";
  std::stop_source source;
  const RunResult stopped = run_study(study, catalogue,
                                      {.output = directory.path / "a.h5",
                                       .stop = source.get_token(),
                                       .on_progress = [&](const RunProgress& progress) {
                                         if (progress.fraction > 0) source.request_stop();
                                       }});
  CHECK(stopped.status == RunStatus::stop_requested);
  CHECK(stopped.repetition_count > 0);
  CHECK(stopped.fraction < 1);

  std::vector<RunProgress> reports;
  const RunResult resumed =
      run_study(study, catalogue,
                {.output = directory.path / "a.h5",
                 .on_progress = [&](const RunProgress& progress) { reports.push_back(progress); }});
  const RunResult expected = run_study(study, catalogue);
  CHECK(format_csv(resumed.table) == format_csv(expected.table));
  CHECK(stopped.repetition_count + resumed.repetition_count == expected.repetition_count);
  REQUIRE(reports.size() > 1);
  CHECK(std::ranges::is_sorted(reports, {}, &RunProgress::fraction));
  CHECK(reports.front().initial_fraction > 0);
  CHECK(reports.back().is_final);
  CHECK(reports.back().fraction == 1);
}

TEST_CASE("a run in memory that reaches its time limit has pending rows") {
  const RunResult result =
      run_study(make_study(), Catalogue::standard(), {.time_limit_seconds = 0});
  CHECK(result.status == RunStatus::time_limit_reached);
  CHECK_THAT(format_csv(result.table), mentions("pending"));
}

TEST_CASE("merged shards equal one run") {
  const ScratchDirectory directory;
  const Catalogue catalogue = Catalogue::standard();
  const std::vector shards{directory.path / "0.h5", directory.path / "1.h5"};
  for (const int i : {0, 1}) {
    CHECK(!run_study(make_study(), catalogue, {.output = shards[i], .shard = {i, 2}}).table);
  }
  const std::filesystem::path output = directory.path / "merged.h5";
  std::stop_source source;
  const MergeOptions cancelling{.stop = source.get_token(),
                                .on_progress = [&](auto, auto) { source.request_stop(); }};
  CHECK_THROWS_AS(merge_shards(shards, output, catalogue, cancelling), CancelledError);
  CHECK(format_csv(merge_shards(shards, output, catalogue)) ==
        format_csv(run_study(make_study(), catalogue).table));
  CHECK_THAT(get_input_error([&] { merge_shards({shards[0]}, output, catalogue); }),
             mentions("shard 1/2 is missing"));
  CHECK_THAT(get_input_error([&] { run_study(make_study(), catalogue, {.shard = {0, 2}}); }),
             mentions("needs an output file"));
  CHECK_THAT(get_input_error([&] { run_study(make_study(), catalogue, {.shard = {2, 2}}); }),
             mentions("shard is 2/2"));
}

TEST_CASE("a study in memory equals the same study on disk, and stores no unused file") {
  const ScratchDirectory directory;
  const Catalogue catalogue = Catalogue::standard();
  const std::string toml =
      "protocol = 'fisher'\nmachines = 10\ndimension = 3\nsignal_file = 'signal.csv'\n"
      "repetitions = 500\n";
  const InputFile signal("signal.csv", "0.5\n0.25\n0.125\n");
  const std::filesystem::path path = directory.path / "study.toml";
  std::ofstream(path) << toml;
  const std::string with_files =
      format_csv(run_study({.path = path, .files = {signal}}, catalogue).table);
  std::ofstream(directory.path / signal.name) << *signal.contents;
  const std::string expected = format_csv(run_study({.path = path}, catalogue).table);
  CHECK(with_files == expected);

  const StudyDefinition study{.toml = toml, .files = {signal, {"unused.csv", "confidential"}}};
  CHECK(format_csv(run_study(study, catalogue, {.output = directory.path / "a.h5"}).table) ==
        expected);
  std::ifstream file(directory.path / "a.h5", std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  CHECK(bytes.contains(*signal.contents));
  CHECK(!bytes.contains("confidential"));
}

TEST_CASE("the estimate counts the cells and the stored statistics") {
  const Catalogue catalogue = Catalogue::standard();
  std::size_t cell_count = 0;
  const CostEstimate cost = estimate_cost(
      make_study(), catalogue,
      {.on_planned = [&](const StudyOverview& study) { cell_count = study.cells.size(); }});
  CHECK(cell_count == 4);
  CHECK(cost.core_seconds > 0);
  CHECK(cost.sample_bytes ==
        8 * static_cast<double>(run_study(make_study(), catalogue).repetition_count));
  std::stop_source source;
  source.request_stop();
  CHECK_THROWS_AS(estimate_cost(make_study(), catalogue, {.stop = source.get_token()}),
                  CancelledError);
}

TEST_CASE("an MPI executor needs MPI to be initialised") {
  CHECK_THROWS_AS(Executor(0), std::invalid_argument);
}
