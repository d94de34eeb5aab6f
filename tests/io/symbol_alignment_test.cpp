#include "io/symbol_alignment.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <random>

#include "support/catch.hpp"

using namespace sotto;

namespace {

using Counts = std::vector<double>;

AlignedSymbols align_files(const std::string& alternative, const std::string& null) {
  return align_symbols(read_labelled_vector({"p.csv", alternative}),
                       read_labelled_vector({"q.csv", null}), "p and q");
}

}  // namespace

TEST_CASE("a frequency table gives its labels and values") {
  const auto [contents, labels] = GENERATE(table<std::string, std::vector<std::string>>({
      {"score,count\n1,30\n2,50\n4,20", {"1", "2", "4"}},
      {"\"\",\"Var1\",\"Freq\"\n\"1\",\"0\",30\n\"2\",\"1\",50\n\"3\",\"2\",20", {"0", "1", "2"}},
      {",grade\n3,30\n1,50\n2,20", {"3", "1", "2"}},
      {",type,n\n0,a,30\n1,b,50\n2,c,20", {"a", "b", "c"}},
      {"answer,people\nyes,30\nno,50\nNA,20", {"yes", "no", "NA"}},
      {"age,people\n18-24,30\n25-64,50\n65+,20", {"18-24", "25-64", "65+"}},
      {"visits,count\n0,30\n1,50\n2+,20", {"0", "1", "2+"}},
      {"count,frequency\n0,30\n1,50\n5,20", {"0", "1", "5"}},
      {"type,percent,count,cumulative\na,0.3,30,30\nb,0.5,50,80\nc,0.2,20,100", {"a", "b", "c"}},
      {"sex,arm,count\nf,x,30\nf,y,50\nm,x,20", {"f / x", "f / y", "m / x"}},
      {"count,answer\n30,yes\n50,no\n20,maybe", {"yes", "no", "maybe"}},
      {"rating,count\nPoor,30\nGood,50\nAverage,20", {"Poor", "Good", "Average"}},
      {"a,b,c\n30,50,20", {"a", "b", "c"}},
      {"count,notes\n30,first\n50,second\n20,third", {}},
  }));
  CAPTURE(contents);
  const LabelledVector vector = read_labelled_vector({"v.csv", contents});
  CHECK(vector.values == Counts{30, 50, 20});
  CHECK(vector.labels == labels);
}

TEST_CASE("a table with several candidates for the values is rejected") {
  const std::string contents = GENERATE(
      as<std::string>{}, "type,before,after\na,3,5\nb,9,1", "type,n,p\na,3,0.5\nb,9,0.01",
      "effect,p\n0.3,0.5\n0.9,0.01", "type,n,events\na,30,1\nb,10,7", "grade,students\n4,3\n7,9");
  CAPTURE(contents);
  CHECK_THAT(get_input_error([&] { read_numbers({"v.csv", contents}); }), mentions("'count'"));
}

TEST_CASE("shuffled frequency tables are matched by label") {
  std::mt19937_64 generator(1);
  for (int round = 0; round < 200; ++round) {
    std::array<std::map<std::string, double>, 2> counts;
    std::array<std::string, 2> files{"symbol,count\n", "symbol,count\n"};
    for (std::size_t side = 0; side < 2; ++side) {
      std::vector symbols{0, 1, 2, 3, 4, 5, 6};
      std::ranges::shuffle(symbols, generator);
      symbols.resize(4 + generator() % 4);
      for (const int symbol : symbols) {
        const std::string label = std::format("{}{}", round % 2 == 0 ? "s" : "", symbol);
        counts[side][label] = static_cast<double>(10 + generator() % 10);
        files[side] += std::format("{},{}\n", label, counts[side][label]);
      }
    }
    CAPTURE(files[0], files[1]);
    const AlignedSymbols aligned = align_files(files[0], files[1]);
    for (std::size_t i = 0; i < aligned.labels.size(); ++i) {
      REQUIRE(aligned.alternative.at(i) == counts[0][aligned.labels[i]]);
      REQUIRE(aligned.null.at(i) == counts[1][aligned.labels[i]]);
    }
    REQUIRE(aligned.labels.size() == counts[0].size());
    REQUIRE(aligned.labels.size() == counts[1].size());
  }
}

TEST_CASE("labels match in any spelling unless the spelling distinguishes symbols") {
  CHECK(align_files("x,count\n2.0,7\n1.0,3", "x,count\n1,5\n2,5").alternative == Counts{3, 7});
  CHECK(align_files("x,count\nTRUE,7\nFALSE,3", "x,count\nFalse,5\nTrue,5").alternative ==
        Counts{3, 7});
  CHECK(align_files("AA,7\naa,3", "AA,5\nAa,5").alternative == Counts{7, 0, 3});
}

TEST_CASE("row numbers are not labels") {
  CHECK(align_files(",x\n0,7\n1,3", "b,5\na,5").alternative == Counts{7, 3});
  CHECK(align_files("p1,p2\n7,3", "q1,q2\n5,5").alternative == Counts{7, 3});
  CHECK(align_files("x,count\n0,7\n1,3", "x,count\n1,5\n2,5").alternative == Counts{3, 0, 7});
}

TEST_CASE("ambiguous labels are rejected") {
  const auto get_error = [](const char* alternative, const char* null) {
    return get_input_error([&] { align_files(alternative, null); });
  };
  CHECK_THAT(get_error(",x\n0,7\n1,3", ",x\n1,5\n2,5"), mentions("labels or row numbers"));
  CHECK_THAT(get_error("a,7\nb,3", "c,5\nd,5"), mentions("no label in common"));
  CHECK_THAT(get_error("a,7\nb,3\na,1", "a,5\nb,5"), mentions("'a' occurs twice"));
}
