#include "study/grid/formula.hpp"

#include <muParser.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <mutex>
#include <numbers>
#include <utility>

#include "sotto/core/error.hpp"

namespace sotto::grid {
namespace {

// Our own list, because muParser's differs between its versions.
constexpr std::array<std::pair<const char*, double (*)(double)>, 10> kFunctions{{
    {"log", [](double x) { return std::log(x); }},
    {"ln", [](double x) { return std::log(x); }},
    {"log2", [](double x) { return std::log2(x); }},
    {"log10", [](double x) { return std::log10(x); }},
    {"sqrt", [](double x) { return std::sqrt(x); }},
    {"exp", [](double x) { return std::exp(x); }},
    {"floor", [](double x) { return std::floor(x); }},
    {"ceil", [](double x) { return std::ceil(x); }},
    {"round", [](double x) { return std::round(x); }},
    {"abs", [](double x) { return std::abs(x); }},
}};

/// Unlike std::min and std::max, this propagates NaN.
template <class Order>
double find_extremum(const double* values, int count) {
  double best = values[0];
  for (int i = 1; i < count; ++i) {
    if (std::isnan(values[i]) || Order()(values[i], best)) best = values[i];
  }
  return best;
}

/// `text` as muParser needs it, with no space between a function and its bracket.
std::string normalize_expression(std::string_view text) {
  std::string expression;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "**") throw InputError("write a power with ^");
    if (pair == "==" || pair == "<=" || pair == ">=" || pair == "!=") {
      expression += text[i++];
    } else if (text[i] == '=') {
      throw InputError("a formula cannot assign with '='");
    } else if (text[i] == '"') {
      throw InputError("a formula cannot hold quotes");
    }
    while (text[i] == '(' && expression.ends_with(' ')) expression.pop_back();
    expression += text[i];
  }
  return expression;
}

}  // namespace

struct Formula::Evaluator {
  static double* add_variable(const char* name, void* evaluator) {
    auto& self = *static_cast<Evaluator*>(evaluator);
    self.names.emplace_back(name);
    return &self.arguments.emplace_back(1.0);
  }

  mu::Parser parser;
  std::vector<std::string> names;
  std::deque<double> arguments;  // The parser keeps their addresses.
  std::mutex mutex;
};

Formula::Formula(std::string text, const Resolver& resolve)
    : text_(std::move(text)), evaluator_(std::make_unique<Evaluator>()) {
  mu::Parser& parser = evaluator_->parser;
  parser.ClearFun();
  parser.ClearConst();
  for (const auto& [name, function] : kFunctions) parser.DefineFun(name, function);
  parser.DefineFun("min", find_extremum<std::less<>>);
  parser.DefineFun("max", find_extremum<std::greater<>>);
  parser.DefineConst("pi", std::numbers::pi);
  parser.EnableOptimizer(false);  // It regroups arithmetic, differently in each version.
  parser.SetVarFactory(Evaluator::add_variable, evaluator_.get());

  std::string syntax_error;
  try {
    parser.SetExpr(normalize_expression(text_));
    parser.Eval();
    if (parser.GetNumResults() != 1) {
      syntax_error = "a comma may only separate the arguments of min and max; write 0.5, or [1, 2]";
    }
  } catch (const mu::ParserError& error) {
    syntax_error = error.GetMsg();
  }
  // Names come first, since an unknown function also shows as a misplaced bracket.
  for (const std::string& name : evaluator_->names) inputs_.push_back(resolve(name));
  if (!syntax_error.empty()) throw InputError(syntax_error);
}

Formula::~Formula() = default;

std::vector<std::string> Formula::list_built_in_names() {
  std::vector<std::string> names{"pi", "min", "max"};
  for (const auto& function : kFunctions) names.emplace_back(function.first);
  return names;
}

double Formula::evaluate(std::span<const double> slots) const {
  const std::scoped_lock lock(evaluator_->mutex);
  for (std::size_t i = 0; i < inputs_.size(); ++i) evaluator_->arguments[i] = slots[inputs_[i]];
  return evaluator_->parser.Eval();
}

}  // namespace sotto::grid
