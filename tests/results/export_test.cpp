#include "results/export.hpp"

#include <algorithm>

#include "storage/store_support.hpp"
#include "support/catch.hpp"

namespace sotto::store_test {
namespace {

/// The table of `manifest` with its first two cells answered. The store is also committed, which
/// fails if two columns share a name.
Table make_table(const StudyManifest& manifest) {
  const TemporaryPaths paths;
  ResultStore store = ResultStore::claim(paths.file, false);
  store.set_manifest(manifest);
  store.set_answer("cell 0 key", make_answer(0.812));
  store.set_answer("cell 1 key", make_answer(1.0 / 3));
  store.commit_file();
  return store.table(manifest);
}

std::vector<std::string> write_lines(void (*write)(const Table&, std::ostream&),
                                     const Table& table) {
  std::stringstream stream;
  write(table, stream);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Table make_label_table(const std::vector<std::string>& labels) {
  Table table;
  table.axes = {{"protocol", {labels.begin(), labels.end()}}};
  table.columns = {{"protocol", true, {}, labels}};
  return table;
}

}  // namespace

TEST_CASE("the CSV has a row for each cell, with parameters before results") {
  const auto lines = write_lines(write_csv, make_table(make_small_manifest()));
  REQUIRE(lines.size() == 7);
  CHECK(lines[0] ==
        "protocol,machines,protocol_name,samples,sites,clip,status,engine,repetitions,power,"
        "power_low,power_high");
  CHECK_THAT(lines[2],
             mentions("tight,20,clipped,5,sites.csv,0.5,ok,totals,800,0.3333333333333333,"));
  CHECK(lines[4] == "vote,10,vote,5,sites.csv,,pending,,,,,");
  CHECK(lines[6] == "vote,30,vote,5,sites.csv,,skipped: m < d,,,,,");
}

TEST_CASE("conflicting column names get suffixes") {
  StudyManifest manifest = make_small_manifest();
  manifest.axes = {
      {"repetitions", {500.0, 1000.0}}, {"power", {1.0, 2.0, 3.0}}, {"rho", {"1 / n"}}};
  for (std::size_t cell_index = 0; cell_index < 6; ++cell_index) {
    manifest.cells[cell_index].parameters = {{"protocol", "vote"}, {"label", "mine"},
                                             {"rho", 0.2},         {"level", 1.0},
                                             {"study", 2.0},       {"null_set", 3.0}};
  }
  const Table table = make_table(manifest);
  CHECK(write_lines(write_csv, table)[0] ==
        "repetitions,power_parameter,rho,protocol,protocol_name,rho_value,level_parameter,"
        "study_parameter,null_set_parameter,status,engine,repetitions_used,power,power_low,"
        "power_high");
  CHECK(table.axes[1].name == "power_parameter");
  CHECK(table.find("power")->numbers[0] == 0.812);
  CHECK(table.find("protocol")->texts[0] == "mine");
}

TEST_CASE("user strings are quoted and formulas escaped in a CSV") {
  const Table table = make_label_table({"=cmd()", " @a", "-1+2", "-0.5", "a,\"b\"", "a-b"});
  CHECK(write_lines(write_csv, table) == std::vector<std::string>{"protocol", "'=cmd()", "' @a",
                                                                  "'-1+2", "-0.5",
                                                                  "\"a,\"\"b\"\"\"", "a-b"});
}

TEST_CASE("the ROC export has a row for each level of each answered cell") {
  const auto lines = write_lines(write_roc_csv, make_table(make_small_manifest()));
  REQUIRE(lines.size() == 1 + 2 * kRocLevelCount);
  CHECK(lines[0] == "protocol,machines,protocol_name,samples,sites,clip,level,power");
  CHECK(lines[7] == "tight,10,clipped,5,sites.csv,0.5,0.07,0.812");
}

TEST_CASE("the printed table merges interval columns and shows constants once") {
  CHECK(write_lines(print_table, make_table(make_small_manifest())) ==
        std::vector<std::string>{
            "small (power)",
            "samples = 5, sites = sites.csv, engine = totals, repetitions = 800",
            "",
            "protocol  machines  protocol_name  clip  power",
            "tight           10  clipped         0.5  0.812 [0.804, 0.820]",
            "tight           20  clipped         0.5  0.333 [0.325, 0.341]",
            "tight           30  clipped         0.5  pending",
            "vote            10  vote              -  pending",
            "vote            20  vote              -  pending",
            "vote            30  vote              -  skipped: m < d",
        });
}

TEST_CASE("a long or wide table is truncated, and control characters are escaped") {
  std::vector<std::string> labels(1000, "plain");
  labels.front() = "a\x1b[2J\n\xc2\x9b";
  labels.back() = "last";
  Table table = make_label_table(labels);
  for (char name = 'a'; name < 'k'; ++name) {
    table.columns.push_back({std::string(20, name), false, make_values({0, 1000})});
  }
  const auto lines = write_lines(print_table, table);
  REQUIRE(lines.size() < 100);
  CHECK_THAT(lines[3], mentions("a\\x1b[2J\\x0a\\x9b"));
  CHECK_THAT(lines[43], mentions("920 more rows; `sotto export`"));
  CHECK_THAT(lines[83], mentions("last"));
  CHECK_THAT(lines.back(), mentions(std::string(20, 'j')));
  CHECK(std::ranges::all_of(lines, [](const std::string& line) { return line.size() <= 100; }));
}

}  // namespace sotto::store_test
