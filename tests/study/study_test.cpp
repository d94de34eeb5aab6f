#include "study/study.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "support/catch.hpp"

using namespace sotto;

namespace {

using Strings = std::vector<std::string>;

const std::vector<Key>& get_test_keys() {
  using Kind = Key::Kind;
  static const std::vector<Key> keys{
      {"question", Kind::choice, "", {}, {"power", "solve"}, "power", "", true},
      {"solve_for", Kind::choice, "", {}, {"rho", "machines", "samples"}, "rho", "", true},
      {"protocol", Kind::choice, "", {}, {"fisher", "coin-vote", "rotated-gaussian"}},
      {"machines", Kind::count, "", {1, 1e15}, {}, {}, "m"},
      {"samples", Kind::count, "", {1, 1e15}, {}, 1.0, "n"},
      {"dimension", Kind::count, "", {1, 1e6}, {}, {}, "d"},
      {"rho", Kind::real, "", {0}},
      {"clip", Kind::real, ""},
      {"target_power", Kind::real, "", {0, 1, true, true}},
      {"repetitions", Kind::count, "", {1}, {}, 10000.0},
      {"seed", Kind::count, "", {0}},
      {"signal_file", Kind::file, ""},
      {"outcomes_file", Kind::file, ""},
  };
  return keys;
}

Study parse_study(const std::string& toml, const Strings& overrides = {}) {
  return Study::restore({InputFile("study.toml", toml), overrides, {}}, get_test_keys());
}

Study parse_arguments(const Strings& overrides) {
  return Study::read({}, overrides, get_test_keys());
}

/// "machines: 10 100; rho: 0.5"
std::string format_axes(const Study& study) {
  std::string text;
  for (const Axis& axis : study.axes()) {
    text += (text.empty() ? "" : "; ") + axis.name + ":";
    for (const Value& value : axis.values) text += " " + format_value(value);
  }
  return text;
}

double get_number(const Values& cell, const char* key) {
  return std::get<double>(cell.at(key));
}

}  // namespace

TEST_CASE("a study is the grid of its axes, in the order written") {
  const Study study = parse_study(R"toml(Protocol = ["Coin_Vote", "fisher"]
m = [100, 1e3]
samples = [30]
dimension = { from = 4, to = 256, points = 7, scale = "log" }
rho = "sqrt(sqrt(d) / (4 * n))"
)toml");
  CHECK(format_axes(study) ==
        "protocol: coin-vote fisher; machines: 100 1000; samples: 30; "
        "dimension: 4 8 16 32 64 128 256");
  CHECK(study.size() == 28);
  CHECK(format_canonical(study.cell(9)) ==
        "dimension=16 machines=1000 protocol=coin-vote question=power repetitions=10000 "
        "rho=0.182574185835 samples=30 solve_for=rho");
  CHECK(study.list_unreferenced_keys() == Strings{"protocol", "machines", "rho"});
  CHECK(study.origin("machines") == "study.toml:2");
  CHECK(study.origin("clip") == "study.toml");
  CHECK(study.name() == "study");
}

TEST_CASE("lists and ranges give their values") {
  const auto [argument, axis] = GENERATE(table<std::string, std::string>({
      {"m=10,100", "machines: 10 100"},
      {"m=[1_000]", "machines: 1000"},
      {"m={from=1,to=4,points=9}", "machines: 1 2 3 4"},
      {"m={from=2^4,to=1,points=3,scale=Log}", "machines: 16 4 1"},
      {"m={from=1,to=1e14,points=3,scale=log}", "machines: 1 10000000 100000000000000"},
      {"m={from=1,to=10,step=4}", "machines: 1 5 9"},
      {"clip={from=-0.3,to=0.3,step=0.1}", "clip: -0.3 -0.2 -0.1 0 0.1 0.2 0.3"},
      {"rho=0,{from=0.01,to=1,points=3,scale=log}", "rho: 0 0.01 0.1 1"},
      {"rho=0.5,max(n,2)", "rho_formula: 0.5 max(n,2)"},
      {"Target-Power=0.8,.9", "target_power: 0.8 0.9"},
  }));
  CHECK(format_axes(parse_arguments({argument})) == axis);
}

TEST_CASE("formulas follow standard arithmetic") {
  const auto [formula, value] = GENERATE(table<std::string, double>({
      {"-2^2", -4},
      {"2^3^2", 512},
      {"0.1 + 0.2", 0.3},
      {"log(exp(2)) + ln(1) + log2(8) + log10 (100)", 7},
      {"floor(pi) * ceil(pi) + round(2.5) + abs(-1)", 16},
      {"min(3, n, 2) + max(4, 5)", 6},
      {"n >= 1 ? 1/3 : 0", 0.333333333333},
  }));
  CHECK(get_number(parse_arguments({"clip=" + formula}).cell(0), "clip") == value);
}

TEST_CASE("[let] variables feed formulas, and counts are rounded before others use them") {
  const std::string toml = R"toml(rho = "n / 1000"
samples = "N / m"
machines = [3, 7]
[let]
N = [100, 1000]
spare = "2^40 + 1"
)toml";
  const Study study = parse_study(toml);
  CHECK(format_axes(study) == "machines: 3 7; N: 100 1000");
  CHECK(get_number(study.cell(3), "rho") == 0.143);
  CHECK(get_number(study.cell(0), "spare") == 1099511627777);
  CHECK(study.list_unreferenced_keys() == Strings{"rho", "spare"});
  CHECK(format_axes(parse_study(toml, {"spare=1,2", "m=5,6", "let.N=50"})) ==
        "machines: 5 6; spare: 1 2");
  CHECK_FALSE(std::signbit(get_number(parse_study("rho = -0.0").cell(0), "rho")));
}

TEST_CASE("a protocol's table overrides the study and labels its cells") {
  const Study study = parse_study(
      "clip = 2\nrho = 'clip / 2'\n"
      "protocol = ['fisher', {name = 'rotated-gaussian', clip = 0.5, label = 'tight'},\n"
      "            {name = 'rotated-gaussian', d = 4, m = 'd * 2'}]");
  CHECK(format_axes(study) == "protocol: fisher tight rotated-gaussian dimension=4 machines=d * 2");
  CHECK(format_value(study.cell(0).at("label")) == "fisher");
  CHECK(format_value(study.cell(1).at("protocol")) == "rotated-gaussian");
  CHECK(get_number(study.cell(0), "rho") == 1);
  CHECK(get_number(study.cell(1), "rho") == 0.25);
  CHECK_FALSE(study.cell(1).contains("machines"));
  CHECK(study.list_variant_keys(2) == Strings{"machines"});
  CHECK(study.origin("machines") == "study.toml:4");

  const Study single_variant = parse_arguments({"protocol={name=fisher, label='a, b', clip=1/n}"});
  CHECK(single_variant.axes().empty());
  CHECK(format_value(single_variant.cell(0).at("label")) == "a, b");
}

TEST_CASE("the key that is solved for comes from the trial") {
  const Study study =
      parse_study("question = 'solve'\nsolve_for = 'samples'\nmachines = '100 / n'\nrho = 'm'");
  for (const char* key : {"samples", "machines", "rho"}) CHECK_FALSE(study.cell(0).contains(key));
  CHECK(get_number(study.cell(0, 4.2), "rho") == 25);
  CHECK_THROWS_AS(study.cell(0, 1000), Skip);
  CHECK_THROWS_AS(study.cell(0, 0), Skip);
}

TEST_CASE("an invalid study file is rejected with its line") {
  const auto [toml, message] = GENERATE(table<std::string, std::string>({
      {"\nmachnes = 1", "study.toml:2: unknown key 'machnes'"},
      {"machnes = 1", "did you mean 'machines'?"},
      {"protocol = 'fischer'", "did you mean 'fisher'?"},
      {"protocol = fisher", "protocol = fisher"},
      {"m = 1\nMachines = 2", "study.toml:2: machines is set twice"},
      {"m = 2.5", "machines = 2.5 must be a whole number"},
      {"m = [1,\n0]", "study.toml:2: machines = 0 must be at least 1"},
      {"m = [10, 1e1]", "machines lists '10' twice"},
      {"# nothing", "sets no keys"},
      {"m = []", "empty list"},
      {"m = [[1]]", "not a list"},
      {"seed = 9007199254740993", "above 2^53"},
      {"seed = 1e18", "below 2^53"},
      {"rho = nan", "not a finite number"},
      {"question = ['power']", "cannot be a list"},
      {"m = {from = 1, to = 9, points = 1e12}", "at most 100000 cells"},
      {"m = {from = 1, to = 1000, step = 1}\nd = {from = 1, to = 101, step = 1}", "101000 cells"},
      {"m = {from = 1, to = 9, step = -1}", "never gets from 1 to 9"},
      {"rho = {from = 0, to = 1, points = 3, scale = 'log'}", "above 0"},
      {"rho = {from = 0, to = 1, point = 3}", "did you mean 'points'?"},
      {"m = 'n'\nn = 'm'", "machines -> samples -> machines"},
      {"rho = 'sqr(2)'", "did you mean 'sqrt'?"},
      {"rho = '1 / N'", "'N' is not a numeric key"},
      {"rho = 'd'", "uses dimension, which is not set"},
      {"rho = 'protocol'", "'protocol' is not a number"},
      {"rho = 'n = 2'", "cannot assign"},
      {"rho = '0,5'", "a comma"},
      {"rho = 'max(1, sqrt(-1))'", "gives nan"},
      {"m = [1, 50]\nn = '10 / m'",
       "study.toml:2: samples = \"10 / m\" gives 0 where machines = 50"},
      {"[let]\nd = 1", "would hide the key dimension"},
      {"[let]\na-b = 1", "plain name"},
      {"protocol = {clip = 1}", "needs a 'name'"},
      {"protocol = ['fisher', {name = 'fisher'}]", "label of its own"},
      {"protocol = {name = 'fisher', clip = [1, 2]}", "not a list"},
      {"rho = 1\nquestion = 'solve'",
       "study.toml:1: rho is set, but the study solves for rho (study.toml:2)"},
  }));
  const std::string error = get_input_error([&text = toml] { parse_study(text); });
  CHECK(error.starts_with("study.toml:"));
  CHECK_THAT(error, mentions(message));
}

TEST_CASE("an invalid command line is rejected") {
  const auto [arguments, message] = GENERATE(table<Strings, std::string>({
      {Strings{}, "no study is given"},
      {Strings{"rho"}, "key=value"},
      {Strings{"rho="}, "has no value"},
      {Strings{"m=1,000"}, "'000'"},
      {Strings{"m=1,,2"}, "missing between commas"},
      {Strings{"m={from=1"}, "'}' is missing"},
      {Strings{"m=1", "machines=2"}, "set twice"},
      {Strings{"signal_file=."}, "it is a directory"},
  }));
  const std::string error =
      get_input_error([&overrides = arguments] { parse_arguments(overrides); });
  CHECK(error.starts_with("command line: "));
  CHECK_THAT(error, mentions(message));
}

TEST_CASE("a study has at most 16 axes") {
  Strings arguments;
  for (int i = 0; i < 16; ++i) arguments.push_back("let.x" + std::to_string(i) + "=[1]");
  CHECK(parse_arguments(arguments).axes().size() == 16);
  arguments.emplace_back("m=[1]");
  CHECK_THAT(get_input_error([&] { parse_arguments(arguments); }), mentions("16 axes"));
}

TEST_CASE("input files are found beside the study and restored without it") {
  const auto directory =
      std::filesystem::temp_directory_path() / ("sotto-study-" + std::to_string(getpid()));
  std::filesystem::create_directories(directory);
  std::ofstream(directory / "pilot.toml") << "signal_file = 'x.csv'\noutcomes_file = 'x.csv'";
  std::ofstream(directory / "x.csv") << "1,2";
  const Study study = Study::read(directory / "pilot.toml", {"m=3"}, get_test_keys());
  const std::string path_error = get_input_error(
      [&] { Study::read(directory / "pilot.toml", {"signal_file=x.csv"}, get_test_keys()); });
  std::filesystem::remove_all(directory);

  CHECK_THAT(path_error, mentions("command line: signal_file = 'x.csv'"));
  CHECK(study.name() == "pilot");
  CHECK(study.source().inputs.size() == 1);
  const Values cell = Study::restore(study.source(), get_test_keys()).cell(0);
  CHECK(*std::get<InputFile>(cell.at("signal_file")).contents == "1,2");
  CHECK(format_canonical(cell) == format_canonical(study.cell(0)));
}

TEST_CASE("a name from the command line is safe, and does not depend on repetitions") {
  const auto name = [](const Strings& arguments) { return parse_arguments(arguments).name(); };
  CHECK(name({"protocol=fisher", "machines=10,1e2", "rho=0.5"}) == "fisher_m10+100_rho-0.5");
  CHECK(name({"rho=.5", "repetitions=1e6", "m=10,100", "protocol=Fisher"}) ==
        "fisher_m10+100_rho-0.5");
  CHECK(name({"repetitions=5"}) == "study");
  CHECK(name({"rho=2/n"}) != name({"rho=2*n"}));
  CHECK(!name({"rho=2/n"}).contains('/'));
  CHECK(name({"m={from=1,to=500,step=1}"}) != name({"m={from=1,to=501,step=1}"}));
  CHECK(name({"m={from=1,to=500,step=1}"}).size() < 100);
}

TEST_CASE("in random grids, each cell has the values of its position on the axes") {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 30; ++trial) {
    Strings arguments{"machines", "samples", "dimension", "seed"};
    std::ranges::shuffle(arguments, random);
    for (std::string& argument : arguments) {
      argument += "={from=1,step=3,to=" + std::to_string(1 + random() % 9) + "}";
    }
    arguments.emplace_back("rho=m + 10*n + 100*d");
    const Study study = parse_arguments(arguments);
    for (std::size_t index = 0; index < study.size(); ++index) {
      const Values cell = study.cell(index);
      std::size_t remainder = index;
      for (auto axis = study.axes().rbegin(); axis != study.axes().rend(); ++axis) {
        REQUIRE(format_value(cell.at(axis->name)) ==
                format_value(axis->values[remainder % axis->values.size()]));
        remainder /= axis->values.size();
      }
      REQUIRE(get_number(cell, "rho") == get_number(cell, "machines") +
                                             10 * get_number(cell, "samples") +
                                             100 * get_number(cell, "dimension"));
    }
  }
}

TEST_CASE("an alias sets its key, and a [let] variable hides it") {
  const Study study = parse_study("sites = [2, 3]\npower = 0.9\nrho = '1 / sites'");
  CHECK(format_axes(study) == "machines: 2 3");
  CHECK(study.cell(0) == parse_study("m = 2\ntarget_power = 0.9\nrho = 0.5").cell(0));
  CHECK_THAT(get_input_error([] { parse_study("sites = 2\nm = 3"); }),
             mentions("machines is set twice"));
  const Values cell = parse_study("machines = '2 * sites'\n[let]\nsites = 3", {"sites=5"}).cell(0);
  CHECK(get_number(cell, "machines") == 10);
}

TEST_CASE("a key with very many dotted parts is refused") {
  const std::string part = GENERATE(as<std::string>{}, "a.", "\"a,\\\"=\" . ", "'#'.");
  std::string key;
  for (int i = 0; i < 50000; ++i) key += part;
  for (const std::string& line : {key + "a = 1", "[" + key + "a]", "x = {" + key + "a = 1}"}) {
    CHECK_THAT(get_input_error([&] { parse_study("rho = \"\"\"1\"\"\"\" # it's\n" + line); }),
               mentions("study.toml:2: a dotted key has more than 8 parts"));
  }
  const Study study = parse_study(
      "# .........\nrho = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]\nclip = "
      "'.1+.1+.1+.1+.1+.1+.1+.1+.2'");
  CHECK(get_number(study.cell(0), "clip") == 1);
}
