#include "sotto/core/parameters.hpp"

#include "core/spelling.hpp"
#include "sotto/core/key.hpp"
#include "support/catch.hpp"

#include <cmath>

using namespace sotto;

TEST_CASE("parameters record what was read, with fallbacks") {
  Parameters parameters({{"machines", 1e9}, {"bits", 4.0}, {"rho", 0.1}});
  CHECK(parameters.count("machines") == 1000000000);
  CHECK(parameters.real("clip", 0.5) == 0.5);
  CHECK(parameters.get_untracked("bits") == 4.0);
  CHECK(format_canonical(parameters.reads()) == "clip=0.5 machines=1000000000");
  CHECK_THAT(get_input_error([&] { parameters.real("epsilon"); }),
             mentions("'epsilon' is missing"));
}

TEST_CASE("numbers are formatted as the seeds of every release require") {
  const std::vector<std::pair<double, std::string>> cases{
      {0.0005, "0.0005"},
      {1e-4, "0.0001"},
      {9.5e-5, "9.5e-05"},
      {-1e-6, "-1e-06"},
      {1e5, "100000"},
      {1e15, "1000000000000000"},
      {9.5e15, "9500000000000000"},
      {1e16, "1e+16"},
      {-0.0, "0"},
      {123456.789, "123456.789"},
      {0.1 + 0.2, "0.30000000000000004"},
      {5e-324, "5e-324"},
      {-1.7976931348623157e308, "-1.7976931348623157e+308"},
      {HUGE_VAL, "inf"}};
  for (const auto& [number, expected] : cases) CHECK(format_number(number) == expected);
}

TEST_CASE("a file is identified by its contents") {
  const auto format_file = [](const char* name, const char* contents) {
    return format_canonical({{"signal_file", InputFile(name, contents)}});
  };
  CHECK(format_file("a.csv", "1,2") == format_file("b.csv", "1,2"));
  CHECK(format_file("a.csv", "1,2") != format_file("a.csv", "1,3"));
}

TEST_CASE("only a near spelling is suggested") {
  const std::vector<std::string> valid_names{"machines", "samples", "epsilon"};
  CHECK(format_spelling_hint("Machnes", valid_names) == "; did you mean 'machines'?");
  CHECK(format_spelling_hint("eps", valid_names) == "; did you mean 'epsilon'?");
  CHECK(format_spelling_hint("zzzz", valid_names).empty());
}

TEST_CASE("a hint is given only when it is likely to be right") {
  const std::vector<std::string> valid_names{
      "machines", "m",     "bits", "delta",         "rho",
      "samples",  "alpha", "seed", "rotated-signs", "coordinate-signs"};
  for (const char* typed : {"sites", "beta", "k", "mu", "sd", "sigma", "tau", "arms"}) {
    CAPTURE(typed);
    CHECK(format_spelling_hint(typed, valid_names).empty());
  }
  CHECK(format_spelling_hint("samlpes", valid_names) == "; did you mean 'samples'?");
  CHECK(format_spelling_hint("num_machines", valid_names) == "; did you mean 'machines'?");
  CHECK(format_spelling_hint("signs", valid_names) ==
        "; did you mean 'coordinate-signs' or 'rotated-signs'?");
  CHECK(suggest_name("site", valid_names) == "; did you mean 'machines'?");
  CHECK(suggest_name("n_sites", valid_names) == "; did you mean 'machines'?");
  CHECK(suggest_name("sample_size", valid_names) == "; did you mean 'samples'?");
}

TEST_CASE("an alias resolves to its name, unless it is a name itself") {
  CHECK(resolve_name("Randomized_Response", {"randomised-response"}) == "randomised-response");
  CHECK(resolve_name("EPS", {"bits", "epsilon"}) == "epsilon");
  CHECK(resolve_name("eps", {"epsilon", "eps"}) == "eps");
  CHECK(resolve_name("randomized-response", {"randomised-response", "randomized-response"}) ==
        "randomized-response");
  CHECK_FALSE(resolve_name("eps", {"bits"}));
  CHECK_FALSE(resolve_name("sample_size", {"samples"}));
}
