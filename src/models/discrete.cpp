#include "models/discrete.hpp"

#include <format>
#include <stdexcept>
#include <utility>

#include "io/probabilities.hpp"
#include "models/root_counts.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

std::int64_t count_symbols(const std::vector<double>& probabilities, const char* key) {
  if (std::ssize(probabilities) > kMaxDimension) {
    throw KeyError(key, std::format("the file has more symbols than the largest dimension, {}",
                                    kMaxDimension));
  }
  return std::ssize(probabilities);
}

std::vector<double> read_null_probabilities(Parameters& parameters) {
  if (parameters.has("null_file")) {
    const InputFile file = parameters.file("null_file");
    std::vector<double> probabilities = read_probabilities(file);
    const std::int64_t dimension =
        parameters.count("dimension", count_symbols(probabilities, "null_file"));
    if (dimension != std::ssize(probabilities)) {
      throw Skip(std::format("{} has {} symbols, but the dimension is {}", file.name,
                             probabilities.size(), dimension));
    }
    return probabilities;
  }
  std::optional<std::int64_t> implied_dimension;
  if (!parameters.has("dimension") && parameters.has("signal_file")) {
    const auto& file = std::get<InputFile>(parameters.given().at("signal_file"));
    implied_dimension = count_symbols(read_probabilities(file), "signal_file");
  }
  const std::int64_t dimension = parameters.count("dimension", implied_dimension);
  std::vector uniform(dimension, 1 / static_cast<double>(dimension));
  return uniform;
}

std::unique_ptr<Population> make_symbol_population(Parameters& parameters, Hypothesis hypothesis) {
  const auto null =
      std::make_shared<const std::vector<double>>(read_null_probabilities(parameters));
  if (null->size() < 2) throw Skip("a distribution needs at least 2 symbols");
  return std::make_unique<SymbolPopulation>(null, hypothesis == Hypothesis::null
                                                      ? CategoricalAlternative(null)
                                                      : CategoricalAlternative(null, parameters));
}

}  // namespace

void SymbolPopulation::begin(Stream& signal) {
  if (is_fixed() && !probabilities_.empty()) return;
  probabilities_.resize(null_->size());
  lazy_alternative_.draw(signal);
  lazy_alternative_.write(0, probabilities_);
}

void SymbolPopulation::observe(Stream& /*data*/, std::span<FloatRow> /*rows*/) {
  throw std::logic_error(
      "SymbolPopulation::observe is not supported: every group of a design for symbols needs a "
      "SymbolChannel");
}

std::unique_ptr<Population> SymbolPopulation::averaged(std::int64_t sample_size) const {
  return make_root_count_population(*this, sample_size);
}

std::optional<Estimand> SymbolPopulation::estimand(Parameters& parameters) const {
  Estimand estimand = Estimand::from_lazy_vector(lazy_alternative_);
  if (parameters.name("projection", "simplex") == "simplex") {
    estimand.project = {project_on_simplex, make_describer("simplex")};
  }
  return estimand;
}

Description SymbolPopulation::describe_observation() const {
  return Description::make_typed("symbol");
}

Description SymbolPopulation::describe_reduction() const {
  return Description::make_typed("root_counts",
                                 {{"null_probabilities", Description::make_vector(*null_)}});
}

Model discrete() {
  return {
      "discrete",
      "each machine has n draws from a distribution on d symbols; the null is uniform or given",
      {"dimension", "null_file", "rho", "alternative", "exponent", "signal_file", "privacy_unit"},
      make_symbol_population};
}

}  // namespace sotto
