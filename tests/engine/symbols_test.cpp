#include "sotto/protocols/symbols.hpp"
#include "models/discrete.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <stdexcept>

#include "support/catch.hpp"

using namespace sotto;

namespace {

SparseMessage make_report(std::size_t counter_count, unsigned bit_mask) {
  SparseMessage report(counter_count);
  for (; bit_mask != 0; bit_mask &= bit_mask - 1) report.mark(std::countr_zero(bit_mask));
  return report;
}

/// The probability of each report of the mechanism's form, keyed by the bit mask of its set
/// indices.
std::map<unsigned, double> compute_report_probabilities(const SymbolMechanism& mechanism,
                                                        std::uint32_t feature) {
  const SymbolMechanism::Form& form = mechanism.form();
  std::map<unsigned, double> probabilities;
  for (unsigned bit_mask = 0; bit_mask < 1U << form.tallies; ++bit_mask) {
    const SparseMessage report = make_report(form.tallies, bit_mask);
    if (form.marks && report.marks().size() != form.marks) continue;
    probabilities[bit_mask] = std::exp(mechanism.log_probability(feature, report));
  }
  return probabilities;
}

/// Pearson's statistic of reports on `feature` against `probabilities`, as a standard score.
double compute_pearson_score(const SymbolMechanism& mechanism, std::uint32_t feature,
                             const std::map<unsigned, double>& probabilities) {
  constexpr int kReportCount = 100000;
  Stream stream({7, feature, 0}, Purpose::noise);
  Draws draws(stream);
  SparseMessage report(mechanism.form().tallies);
  std::map<unsigned, double> counts;
  for (int i = 0; i < kReportCount; ++i) {
    mechanism.report(draws, feature, report);
    unsigned bit_mask = 0;
    for (const std::uint32_t set_index : report.marks()) bit_mask |= 1U << set_index;
    counts[bit_mask] += 1;
  }
  double sum = 0;
  for (const auto& [bit_mask, probability] : probabilities) {
    sum +=
        std::pow(counts[bit_mask] - kReportCount * probability, 2) / (kReportCount * probability);
  }
  const auto degrees = static_cast<double>(probabilities.size() - 1);
  return (sum - degrees) / std::sqrt(2 * degrees);
}

/// Declares one set index, but sets `feature` of them.
class OverlongMechanism final : public SymbolMechanism {
 public:
  OverlongMechanism() : SymbolMechanism({5, 3, 1, 1, 0}) {}
  [[nodiscard]] double log_probability(std::uint32_t /*feature*/,
                                       const SparseMessage& /*report*/) const override {
    return 0;
  }

 private:
  void encode(Draws& /*noise*/, std::uint32_t feature, SparseMessage& report) const override {
    for (std::uint32_t set_index = 0; set_index < feature; ++set_index) report.mark(set_index);
  }
};

}  // namespace

TEST_CASE("symbol mechanisms report with their declared probabilities, and spend exactly epsilon") {
  for (const auto& mechanism :
       {randomised_response(5, 0.8), hadamard_response(5, 0.8), unary_encoding(5, 0.4, -0.4),
        unary_encoding(5, 0, -0.8), subset_selection(5, 2, 0.8)}) {
    const auto first = compute_report_probabilities(*mechanism, 0);
    const auto last = compute_report_probabilities(*mechanism, 4);
    double sum = 0;
    double maximum = 0;
    for (const auto& [bit_mask, probability] : first) {
      sum += probability;
      maximum = std::max(maximum, std::log(probability / last.at(bit_mask)));
    }
    CHECK(std::abs(sum - 1) < 1e-12);
    CHECK(std::abs(maximum - 0.8) < 1e-12);
    CHECK(mechanism->spent().epsilon == 0.8);
    CHECK(mechanism->spent().bits == std::ceil(std::log2(first.size())));
    CHECK(compute_pearson_score(*mechanism, 0, first) < 5);
    CHECK(compute_pearson_score(*mechanism, 4, last) < 5);
    CHECK(compute_pearson_score(*mechanism, 4, first) > 50);
  }
}

TEST_CASE(
    "RAPPOR halves epsilon between two bits, and randomised response flips only to other symbols") {
  const SymbolMechanism::Form rappor = unary_encoding(9, 0.25, -0.25)->form();
  CHECK(std::abs(rappor.own_support - 0.5621765008858) < 1e-12);
  CHECK(std::abs(rappor.other_support - 0.4378234991142) < 1e-12);
  const auto probabilities = compute_report_probabilities(*randomised_response(5, 1), 1);
  CHECK(std::abs(probabilities.at(0b10) - 0.4046096751917) < 1e-12);
  CHECK(std::abs(probabilities.at(0b100) - 0.1488475812021) < 1e-12);
}

TEST_CASE("a report cannot set more indices than its form declares") {
  Stream stream({}, Purpose::noise);
  Draws draws(stream);
  SparseMessage report(3);
  CHECK_NOTHROW(OverlongMechanism().report(draws, 1, report));
  for (const std::uint32_t set_index_count : {0, 2, 4}) {
    CHECK_THROWS_AS(OverlongMechanism().report(draws, set_index_count, report), std::logic_error);
  }
}

TEST_CASE("the root-transformed counts of a few draws have their multinomial distribution") {
  // Symbol 0 has probability 0.3, so its count in 3 draws is binomial. The other symbols are
  // equally likely.
  constexpr std::size_t kSymbolCount = 200;
  constexpr int kObservationCount = 500;
  std::vector<double> probabilities(kSymbolCount, 0.7 / (kSymbolCount - 1));
  probabilities[0] = 0.3;
  const auto null = std::make_shared<const std::vector<double>>(probabilities);
  const std::unique_ptr<Population> per_draw =
      SymbolPopulation(null, CategoricalAlternative(null)).averaged(3);
  const std::unique_ptr<Population> aggregate = per_draw->averaged(1);
  for (Population* population : {per_draw.get(), aggregate.get()}) {
    Stream stream({4}, Purpose::data);
    population->begin(stream);
    std::vector<FloatRow> rows(kSymbolCount * kObservationCount);
    population->observe(stream, rows);
    std::array<double, 4> frequencies{};
    double maximum = 0;
    for (std::size_t i = 0; i < kObservationCount * kLanes; ++i) {
      const auto count = [&](std::size_t x) {
        return std::pow(
            rows[i / kLanes * kSymbolCount + x][i % kLanes] / 2 + std::sqrt(3 * probabilities[x]),
            2);
      };
      double sum = 0;
      for (std::size_t x = 0; x < kSymbolCount; ++x) sum += count(x);
      maximum = std::max(maximum, std::abs(sum - 3));
      frequencies.at(std::lround(count(0))) += 1;
    }
    CHECK(maximum < 1e-5);
    const auto compute_pearson_statistic = [&](double p) {
      double squares = 0;
      for (int k = 0; k <= 3; ++k) {
        const double binomial_coefficient = k % 3 == 0 ? 1 : 3;
        const double mean = kObservationCount * kLanes * binomial_coefficient * std::pow(p, k) *
                            std::pow(1 - p, 3 - k);
        squares += std::pow(frequencies[k] - mean, 2) / mean;
      }
      return squares;
    };
    // The upper 1e-4 point of chi-square with 3 degrees of freedom.
    CHECK(compute_pearson_statistic(0.3) < 21.1);
    CHECK(compute_pearson_statistic(0.33) > 21.1);
  }
}

TEST_CASE("counts follow their distribution in every lane, at any number of outcomes") {
  for (const std::size_t outcome_count : {2, 37, 300, 70001}) {
    // Lanes differ, and some outcomes cannot occur.
    std::vector<DoubleRow> probabilities(outcome_count);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      double sum = 0;
      for (std::size_t x = 0; x < outcome_count; ++x) {
        sum += probabilities[x][lane] = static_cast<double>((x + lane) % 5);
      }
      for (DoubleRow& row : probabilities) row[lane] /= sum;
    }
    for (const SamplingMethod method : {SamplingMethod::per_draw, SamplingMethod::aggregate}) {
      constexpr double kDrawCount = 700001;
      Stream stream({3, 0, outcome_count}, Purpose::data);
      const auto sampler = make_count_sampler(outcome_count, method);
      std::vector<DoubleRow> counts(outcome_count);
      sampler->prepare(probabilities);
      sampler->count(stream, 0, kDrawCount, counts);
      DoubleRow total{};
      double squares = 0;
      double degrees = -static_cast<double>(kLanes);
      for (std::size_t x = 0; x < outcome_count; ++x) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          const double mean = kDrawCount * probabilities[x][lane];
          if (mean == 0) continue;
          total[lane] += counts[x][lane];
          squares += std::pow(counts[x][lane] - mean, 2) / mean;
          degrees += 1;
        }
      }
      CHECK(total == DoubleRow::all(kDrawCount));
      CHECK(std::abs(squares - degrees) < 4.5 * std::sqrt(2 * degrees));
    }
  }
}
