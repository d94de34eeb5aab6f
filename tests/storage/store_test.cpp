#include <algorithm>
#include <cstring>
#include <random>

#include "stats/calibration.hpp"
#include "storage/entry.hpp"
#include "storage/store_support.hpp"
#include "support/catch.hpp"

namespace sotto::store_test {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

TEST_CASE("a store round-trips its contents through the file or the journal") {
  const TemporaryPaths paths;
  const bool is_committed = GENERATE(true, false);
  const Progress progress{false, 0.5, 2, 8, 4, "1.0", "abc", "Open MPI"};
  {
    ResultStore store = ResultStore::claim(paths.file, false);
    CHECK(store.get_manifest() == nullptr);
    store.set_manifest(make_small_manifest());
    store.set_progress(progress);
    store.set_answer("cell 1 key", make_answer(0.1));
    append_range(store, {0, 9000}, "wide", 3);
    store.declare({"unused", 2, ~std::uint64_t{0}});
    is_committed ? store.commit_file() : store.checkpoint();
  }
  CHECK(paths.list_file_names() == Names{is_committed ? "out.h5" : "out.h5.journal"});
  const ResultStore store = ResultStore::open(paths.file);
  const StudyManifest& manifest = *store.get_manifest();
  CHECK(storage::encode(manifest) == storage::encode(make_small_manifest()));
  CHECK(*manifest.source.inputs.at(0).contents == std::string("caf\xe9,\0", 6));
  CHECK(manifest.cells.at(4).precision == 0.25);
  CHECK(store.progress() == progress);
  CHECK((store.answer("cell 1 key")->fields == make_answer(0.1).fields));
  CHECK(store.answer("cell 1 key")->roc == make_answer(0.1).roc);
  CHECK(store.answer("cell 2 key") == nullptr);
  CHECK(store.find("unused")->probe == ~std::uint64_t{0});
  CHECK((store.read("wide", {5, 8999}) == make_values({5, 8999}, 3)));
}

TEST_CASE("ranges in any order, with gaps and overlaps, match a reference model") {
  const TemporaryPaths paths;
  std::mt19937 random(GENERATE(1, 2, 3));
  constexpr int kRepetitionCount = 60'000;
  const auto draw_range = [&] {
    const std::int64_t first = std::uniform_int_distribution(0, kRepetitionCount - 1)(random);
    return RepetitionRange{
        first, std::min<std::int64_t>(kRepetitionCount, first + (1 << (random() % 15)))};
  };
  std::vector<char> expected(kRepetitionCount);
  std::optional store = create_store(paths.file, 0);
  for (int step = 0; step < 40; ++step) {
    const RepetitionRange range = draw_range();
    append_range(*store, range, "b", 2);
    std::fill(expected.begin() + range.first, expected.begin() + range.last, 1);
    if (step % 11 == 10) store->commit_file();
    if (step % 7 == 6) {
      store->checkpoint();
      store.reset();
      store = ResultStore::claim(paths.file, false);
    }
    std::vector<char> reported(kRepetitionCount, 1);
    std::vector<RepetitionRange> gaps = store->missing("b", {0, kRepetitionCount});
    gaps.push_back({kRepetitionCount, kRepetitionCount});
    std::int64_t range_start = 0;
    bool values_match = true;
    for (const RepetitionRange gap : gaps) {
      std::fill(reported.begin() + gap.first, reported.begin() + gap.last, 0);
      values_match &=
          store->read("b", {range_start, gap.first}) == make_values({range_start, gap.first}, 2);
      range_start = gap.last;
    }
    REQUIRE((reported == expected));
    REQUIRE(values_match);
  }
  CHECK_THROWS_AS(store->read("b", {0, kRepetitionCount + 1}), std::logic_error);
}

TEST_CASE(
    "samples are flushed only when the buffer is full, and an overwritten file stays intact") {
  const TemporaryPaths paths;
  const bool overwrite = GENERATE(false, true);
  create_store(paths.file, 10);
  ResultStore store = ResultStore::claim(paths.file, overwrite);
  for (std::int64_t million = 0; million < 12; ++million) {
    append_range(store, {million * 1'000'000, (million + 1) * 1'000'000});
    CHECK(fs::exists(paths.journal) == (million >= 10 && !overwrite));
  }
  const RepetitionRange boundary_range{10'999'000, 11'001'000};
  CHECK((store.read("a", boundary_range) == make_values(boundary_range)));
  CHECK(store.estimate_commit_bytes() > 96e6);
  if (overwrite) CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 10);
}

TEST_CASE("repeated values read and sort identically from memory, the journal and the file") {
  const TemporaryPaths paths;
  const int distinct_count = GENERATE(1, 40, 256, 257, 3000, 5000, 1 << 30);
  CAPTURE(distinct_count);
  std::mt19937 random(distinct_count);
  // Large enough for writes to bypass the page cache.
  std::vector<double> values(600'001);
  for (double& value : values) value = static_cast<double>(random() % distinct_count) / -7;
  const auto slice = [&](RepetitionRange range) {
    return std::vector(values.begin() + range.first, values.begin() + range.last);
  };
  std::optional store = create_store(paths.file, 0);
  const auto check_samples = [&] {
    for (const RepetitionRange range :
         {RepetitionRange{0, 600'001}, {0, 100'005}, {99'990, 100'001}, {7, 50'000}}) {
      const std::vector<double> read = store->read("b", range);
      REQUIRE(std::memcmp(read.data(), &values[range.first], 8 * range.size()) == 0);
      std::vector<double> descending = slice(range);
      std::ranges::sort(descending, std::greater());
      const SortedSample sorted = store->sorted("b", range);
      REQUIRE(sorted.size() == range.size());
      for (const std::size_t rank :
           {std::size_t{1}, descending.size() / 20 + 1, descending.size()}) {
        const auto ties =
            std::ranges::equal_range(descending, descending[rank - 1], std::greater());
        CHECK(sorted.ranked(rank) == descending[rank - 1]);
        CHECK(sorted.count_above(descending[rank - 1]) == ties.begin() - descending.begin());
        CHECK(sorted.count_at_least(descending[rank - 1]) == ties.end() - descending.begin());
      }
    }
  };
  store->declare({"b", 1, 7});
  for (const RepetitionRange range :
       {RepetitionRange{100'003, 600'001}, {0, 3}, {3, 100'000}, {100'000, 100'003}}) {
    store->append("b", range, slice(range));
  }
  check_samples();
  store->checkpoint();
  const double bytes_per_value = distinct_count <= 256 ? 1 : distinct_count <= 3000 ? 2 : 8;
  CHECK(std::filesystem::file_size(paths.journal) / 6e5 < 1.1 * bytes_per_value);
  store.reset();
  store = ResultStore::claim(paths.file, false);
  check_samples();
  store->commit_file();
  store = ResultStore::open(paths.file);
  check_samples();
}

TEST_CASE("unchanged contents are not rewritten") {
  const TemporaryPaths paths;
  ResultStore store = create_store(paths.file, 10);
  const std::string before = read_bytes(paths.file);
  store.set_manifest(make_small_manifest());
  append_range(store, {0, 10});
  store.checkpoint();
  CHECK_FALSE(fs::exists(paths.journal));
  store.commit_file();
  CHECK((read_bytes(paths.file) == before));
  store.set_progress({.fraction = 0.5});
  store.checkpoint();
  CHECK(fs::file_size(paths.journal) < 100);
}

TEST_CASE("samples are dropped only from a complete, unsharded study without keep_samples") {
  const TemporaryPaths paths;
  const bool complete = GENERATE(false, true);
  StudyManifest manifest = make_small_manifest();
  manifest.keep_samples = false;
  manifest.shard_count = GENERATE(1, 2);
  ResultStore store = create_store(paths.file, 10);
  store.set_manifest(manifest);
  store.set_progress({.complete = complete});
  store.commit_file();
  const std::int64_t expected_count = complete && manifest.shard_count == 1 ? 0 : 10;
  CHECK(count_valid_repetitions(store) == expected_count);
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == expected_count);
  CHECK(ResultStore::open(paths.file).find("a")->probe == 7);
}

TEST_CASE("merge_from combines samples and answers, and rejects two versions of a set") {
  const TemporaryPaths paths;
  ResultStore shard = create_store(paths.directory / "shard.h5", 0);
  append_range(shard, {50, 300'000});
  shard.set_answer("cell 0 key", make_answer(0.5));
  shard.checkpoint();
  ResultStore merged = create_store(paths.file, 100);
  merged.merge_from(ResultStore::open(paths.directory / "shard.h5"));
  merged.checkpoint();
  CHECK(count_valid_repetitions(ResultStore::open(paths.file)) == 300'000);
  CHECK(ResultStore::open(paths.file).answer("cell 0 key") != nullptr);
  merged.declare({"b", 1, 1});
  shard.declare({"b", 1, 2});
  CHECK_THAT(get_input_error([&] { merged.merge_from(shard); }),
             mentions("shard.h5 was computed by"));
}

TEST_CASE("a link to the output stays a link, and the file keeps its permissions") {
  const TemporaryPaths paths;
  const fs::path link = paths.directory / "link.h5";
  fs::create_symlink("out.h5", link);
  ResultStore store = create_store(link, 10);
  CHECK(ResultStore::is_locked(paths.file));
  fs::permissions(paths.file, fs::perms{0640});
  append_range(store, {10, 20});
  store.checkpoint();
  CHECK(fs::status(paths.journal).permissions() == fs::perms{0640});
  store.commit_file();
  CHECK(fs::is_symlink(link));
  CHECK(fs::status(paths.file).permissions() == fs::perms{0640});
  CHECK(count_valid_repetitions(ResultStore::open(link)) == 20);
}

TEST_CASE("an unwritable output path is rejected on opening") {
  const TemporaryPaths paths;
  const auto get_error = [](const fs::path& path) {
    return get_input_error([&] { ResultStore::claim(path, true); });
  };
  CHECK_THAT(get_error(paths.directory / "no/out.h5"), mentions("no/out.h5: No such file"));
  CHECK_THAT(get_error(paths.directory), mentions("is a directory"));
  fs::create_symlink("loop", paths.directory / "loop");
  CHECK_THAT(get_error(paths.directory / "loop"), mentions("symbolic links"));
  CHECK_THAT(get_input_error([&] { ResultStore::open(paths.file); }), mentions("does not exist"));
}

// Written by `sotto run`. Never regenerate it: later versions must read it unchanged.
TEST_CASE("a file of format version 1 still opens") {
  const ResultStore store = ResultStore::open(SOTTO_TESTS_DIR "/results/format-1.h5");
  CHECK(store.get_manifest()->source.file->name == "format-1.toml");
  CHECK(store.table(*store.get_manifest()).find("power")->numbers.at(1) == 0.16);
  CHECK(store.progress().program_version == "0.1.0");
  REQUIRE(store.sets().size() == 6);
  for (const SetRecord& set : store.sets()) CHECK(store.read(set.key, {0, 100}).size() == 100);
}

}  // namespace sotto::store_test
