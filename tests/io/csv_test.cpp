#include "io/csv.hpp"

#include <random>

#include "support/catch.hpp"

using namespace sotto;

namespace {

using Numbers = std::vector<double>;

Numbers parse_vector_csv(const std::string& contents) {
  return read_numbers({"v.csv", contents});
}

CsvTable parse_table_csv(const std::string& contents) {
  return CsvTable({"t.csv", contents});
}

}  // namespace

TEST_CASE("a vector reads the same however it was saved") {
  const std::string contents = GENERATE(
      as<std::string>{}, "0.5\n-1.25\n3\n", "0.5,-1.25,3", "0.5, -1.25, +3,\n", "0.5;-1.25;3",
      " 0.5   -1.25\t3 \n", "0,5;-1,25;3", "0,5\t-1,25\t3", "0,5 -1,25 3", "0,5\n-1,25\n3\n",
      "0.5\r-1.25\r3\r",
      "\xEF\xBB\xBF"
      "0.5\r\n\r\n-1.25\r\n3",
      "sep=\n0.5\t-1.25\t3\n", "sep=\r\n0.5\t-1.25\t3\r\n", "sep=;\nsignal;\n0,5;\n-1,25;\n3;\n",
      "Pilot, 2024 run\n\nthe signal\n0.5\n-1.25\n3", "# it's \"odd\n0.5\n# more\n-1.25\n3\n",
      "\"0,5\"\n\"-1,25\"\n\"3\"\n", ",,\n,0.5,\n,-1.25,\n,,\n,3,\n", "signal,0.5,-1.25,3",
      "Signal\n0.5,-1.25,3", "x1,x2,x3\n5e-1,-1.25,3.0", "a,0.5\nb,-1.25\nc,3",
      "\"\",\"x\"\n\"1\",0.5\n\"2\",-1.25\n\"3\",3\n", "\"x\"\n\"1\" 0.5\n\"2\" -1.25\n\"3\" 3\n",
      ",0\n0,0.5\n1,-1.25\n2,3\n", ",0,1,2\n0,0.5,-1.25,3\n", "0.5\n\u22121.25\n3",
      "5e\u22121;\u20131.25;3", "\uFEFF\uFEFF0.5\u00A0\n\u202F-1.25\n3\u200B",
      "```csv\n0.5\n-1.25\n3\n```\n", "\"#1\",0.5\n# 2,7\nb,-1.25\n#c,7\nd,3", "0.5\n#7\n-1.25\n3");
  CAPTURE(contents);
  CHECK(parse_vector_csv(contents) == Numbers{0.5, -1.25, 3});
}

TEST_CASE("a comma is a decimal mark only where that is unambiguous") {
  CHECK(parse_vector_csv("1,0") == Numbers{1, 0});
  CHECK(parse_vector_csv("0,5\n0,25") == Numbers{0.5, 0.25});
  CHECK(parse_vector_csv("1,5\n2,05") == Numbers{1.5, 2.05});
  CHECK(parse_vector_csv("x\n1,5\n2,5") == Numbers{1.5, 2.5});
  CHECK(parse_vector_csv("i,x\n1,5\n2,5") == Numbers{5, 5});
  CHECK(parse_vector_csv("1,234;2") == Numbers{1.234, 2});
  CHECK(parse_vector_csv("1.234,1e-300,5e-324") == Numbers{1.234, 1e-300, 5e-324});
}

TEST_CASE("an invalid vector is rejected with its line and value") {
  const auto [contents, message] = GENERATE(table<std::string, std::string>({
      {"", "v.csv: the file holds no values"},
      {"signal\n", "v.csv:1: there are no values below 'signal'"},
      {"1,5\n2,5\n", "v.csv:1: '1,5' is ambiguous"},
      {"n\n\"1,200\"\n30\n", "v.csv:2: column 'n': '1,200' is ambiguous"},
      {"a;1.200\nb;30\n", "'1.200' is ambiguous"},
      {"n\n1.000\n500", "v.csv:2: column 'n': '1.000' is ambiguous"},
      {"a;\u22121.200\nb;3", "is ambiguous"},
      {"1\n#WERT!\n2", "v.csv:2: column 1: '#WERT!'"},
      {"1\n#N/D\n2", "v.csv:2: column 1: '#N/D'"},
      {"Err:502\n1\n2", "v.csv:1: column 1: 'Err:502'"},
      {"n.s.\n0.1\n0.2", "v.csv:1: column 1: 'n.s.'"},
      {"p\n0,25\n", "v.csv:2: '0,25' is ambiguous"},
      {"0,5;0.25", "'0.25' and '0,5' at v.csv:1: column 1 mix"},
      {"1\n\nabc\n2", "v.csv:3: column 1: 'abc' is not a number"},
      {"p\n<0.001\n0.2", "v.csv:2: column 'p': '<0.001'"},
      {"about 0.5\n1\n2", "v.csv:1: 'about 0.5' may be a name or a value"},
      {"\uFF15\n1\n2", "v.csv:1: column 1"},
      {"NA\n1\n2", "v.csv:1: column 1: 'NA'"},
      {"1\n#N/A\n2", "v.csv:2: column 1: '#N/A'"},
      {"1\n\"\"\n2", "v.csv:2: column 1: a value is missing"},
      {"1,,2", "v.csv:1: column 2: a value is missing"},
      {"name,x\na,\nb,2\nc,3", "v.csv:2: column 'x': a value is missing"},
      {"nan\n1", "'nan' is not a finite number"},
      {"1\n-inf", "'-inf' is not a finite number"},
      {"1\n1e-999", "'1e-999' is not a finite number"},
      {"site,p\nA,1\nB,2\nTotal,3\n", "v.csv:4: 'Total'"},
      {"p;site\n1;A\n2;B\n3;Gesamt\n", "v.csv:4: 'Gesamt'"},
      {"site,p\nA,1\nB,2\nGrand Total,3\n", "v.csv:4: 'Grand Total'"},
      {"site,p\nA,1\nB,2\n,3\n", "v.csv:4: this row looks like a summary"},
      {"a,b,Sum\n1,2,3", "v.csv:2: value 3: 'Sum'"},
      {"523\n311\n208\n97\n1139", "v.csv:5: this row looks like a summary"},
      {"type,count\na,about 50\nb,30\nc,20", "v.csv:2: column 'count': 'about 50'"},
      {"type,count\na,NULL\nb,30\nc,20", "v.csv:2: column 'count': 'NULL'"},
      {"score,count\n1,\n2,\n4,", "v.csv:2: column 'count': a value is missing"},
      {"0.1,0.2\n0.3,0.4", "2 rows of 2 columns"},
      {"1\n\"2\n3\n", "v.csv:2: a quote"},
      {std::string("\xFF\xFE"
                   "1\0\n\0",
                   6),
       "UTF-16"},
  }));
  CHECK_THAT(get_input_error([&input = contents] { parse_vector_csv(input); }), mentions(message));
}

TEST_CASE("a table's columns are found by name, and its rows report their line numbers") {
  const CsvTable sites = parse_table_csv(
      "Pilot study;;;\nYear;2024;;\n\nSite;P Value;;Weight\n\"North;\nupper\";0,01;;1\n"
      "# late\nSouth;1E-300;;4;\n");
  CHECK(sites.columns() == 3);
  CHECK(sites.numbers("p_value") == Numbers{0.01, 1e-300});
  CHECK(sites.texts("site") == std::vector<std::string>{"North;\nupper", "South"});
  CHECK(sites.origin(1) == "t.csv:8");
  CHECK_FALSE(sites.find("p"));
  CHECK_THAT(get_input_error([&] { return sites.numbers("weights"); }),
             mentions("did you mean 'Weight'?"));

  CHECK(parse_table_csv("# p w\n0.1 2\n0.2 3\n").numbers("w") == Numbers{2, 3});
  CHECK(parse_table_csv("p w\nA 0.1 2\nB 0.2 3\n").numbers("p") == Numbers{0.1, 0.2});
  CHECK(parse_table_csv("Title\nsite,arm\nA,drug\nB,placebo").texts("arm").back() == "placebo");
  CHECK(parse_table_csv("p,95% CI\n0.1,2\n").numbers("p") == Numbers{0.1});
  CHECK(parse_table_csv("0.1\n0.2\n").numbers(0) == Numbers{0.1, 0.2});
}

TEST_CASE("an invalid table is rejected") {
  const auto get_error = [](const char* contents) {
    return get_input_error([&] { return parse_table_csv(contents).numbers("p"); });
  };
  CHECK_THAT(get_error("site,p\nA,0,5\nB,0,25\n"), mentions("t.csv:2: the row has 3"));
  CHECK_THAT(get_error("n p w\n1 2 3\n1 3\n4 5 6"), mentions("t.csv:3:"));
  CHECK_THAT(get_error("p,P\n1,2\n"), mentions("two columns are named 'p'"));
  CHECK_THAT(get_error("0.1,1\n0.2,2\n"), mentions("header line naming the column 'p'"));
  CHECK_THAT(get_error("site,p\nA,1\n#2,2\nC,4\n"), mentions("t.csv:3: '#2' may be a name"));
  CHECK_THAT(get_error("site,p\n#1,1\n#2,2\n"), mentions("t.csv:2: '#1' may be a name"));
  CHECK_THAT(get_error("x\tp\n0,5\t1.200\n"), mentions("'1.200' is ambiguous"));
  CHECK_THAT(get_error("x;p\n0.5;1,200\n"), mentions("'1,200' is ambiguous"));
}

TEST_CASE("valid input that resembles an error is accepted") {
  CHECK(parse_vector_csv("site,p\nA,1\nB,2\nSummit,3\n") == Numbers{1, 2, 3});
  CHECK(parse_vector_csv("site,p\nA,1\nB,2\ntotal protein,4\n") == Numbers{1, 2, 4});
  CHECK(parse_table_csv("n,p\n1,1\n#2,2\n3,4\n").numbers("p") == Numbers{1, 4});
  CHECK(parse_table_csv("p\n1.000\n500.000\n0").numbers("p") == Numbers{1, 500, 0});
  CHECK(parse_table_csv("p\n1.000\n0").numbers("p") == Numbers{1, 0});
  CHECK(parse_table_csv("p\u00A0value\n1").numbers("p_value") == Numbers{1});
  CHECK(parse_table_csv("site,p\nZ\xFCrich,1\n").numbers("p") == Numbers{1});
}

TEST_CASE("random tables round-trip with every separator and decimal mark") {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  for (int round = 0; round < 300; ++round) {
    const char separator = ",;\t "[random() % 4];
    const char mark = separator != ',' && random() % 2 == 0 ? ',' : '.';
    const char* end = random() % 2 == 0 ? "\n" : "\r\n";
    std::vector<Numbers> columns(1 + random() % 4);
    std::string contents = random() % 2 == 0 ? "" : std::string("Results") + end + end;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      contents += (c == 0 ? "" : std::string(1, separator)) + "c" + std::to_string(c);
    }
    for (std::size_t row_count = 2 + random() % 5; row_count > 0; --row_count) {
      contents += end;
      for (Numbers& column : columns) {
        if (&column != columns.data()) contents += separator;
        column.push_back(normal(random) * (random() % 4 == 0 ? 1e-200 : 10));
        for (const char c : format_number(column.back())) contents += c == '.' ? mark : c;
      }
    }
    CAPTURE(contents);
    const CsvTable parsed = parse_table_csv(contents);
    for (std::size_t c = 0; c < columns.size(); ++c) {
      REQUIRE(parsed.numbers("C" + std::to_string(c)) == columns[c]);
    }
  }
}

TEST_CASE("the limit on a gzip file's size applies after decompression") {
  const char* path = SOTTO_TESTS_DIR "/inputs/zeros.csv.gz";
  CHECK(read_input_file(path).contents->size() == 20000);
  CHECK_THAT(get_input_error([&] { read_input_file(path, 1000); }),
             mentions("larger than the limit"));
}

TEST_CASE("only files of a bounded size are read") {
  const auto get_error = [](const char* path) {
    return get_input_error([&] { read_input_file(path, 10); });
  };
  CHECK_THAT(get_error(SOTTO_TESTS_DIR), mentions("it is a directory"));
  CHECK_THAT(get_error(SOTTO_TESTS_DIR "/absent.csv"), mentions("absent.csv"));
  CHECK_THAT(get_error(SOTTO_TESTS_DIR "/CMakeLists.txt"), mentions("larger than the limit"));
}
