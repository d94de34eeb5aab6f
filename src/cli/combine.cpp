#include <cmath>
#include <map>
#include <numbers>
#include <print>

#include "api/trials.hpp"
#include "cli/commands.hpp"
#include "cli/formatting.hpp"
#include "io/csv.hpp"

namespace sotto {

int combine_command(const CombineArguments& arguments) {
  const std::map<std::string, ValueScale> scales{{"plain", ValueScale::plain},
                                                 {"ln", ValueScale::ln},
                                                 {"log10", ValueScale::log10},
                                                 {"minus-log10", ValueScale::minus_log10}};
  CombineOptions options = arguments.options;
  if (arguments.scale) options.scale = scales.at(*arguments.scale);
  // This rejects an invalid option before the command blocks on standard input.
  const std::size_t method_count =
      select_combinations(options, arguments.columns.weights.has_value()).size();
  InputFile file = read_input_file(arguments.file == "-" ? "/dev/stdin" : arguments.file);
  if (arguments.file == "-") file.name = "standard input";

  const CombineResult result = combine_table(file, options, arguments.columns);
  for (const auto& [method, reason] : result.omissions) {
    std::print(stderr, "sotto: {} is left out: {}\n", method, reason);
  }
  print_input_descriptions({result.input_description});
  std::print("method,trials,statistic,p_value,log10_p_value,alpha,reject\n");
  for (const CombinedTest& test : result.tests) {
    // Adding 0.0 turns -0 into 0.
    std::print("{},{},{:.15g},{:.15g},{:.15g},{},{}\n", test.method, result.trial_count,
               test.statistic + 0.0, std::exp(test.log_p_value),
               test.log_p_value / std::numbers::ln10 + 0.0, format_number(options.alpha),
               test.rejects);
  }
  if (method_count > 1 && options.methods.empty()) {
    print_warning(
        "choose one --method before seeing the data; the smallest of several p-values is not a "
        "p-value");
  }
  return kSuccess;
}

}  // namespace sotto
