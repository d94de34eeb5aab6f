#include "models/columns.hpp"
#include "protocols/catalogue/families.hpp"

namespace sotto {
namespace {

constexpr Range kCoordinateCounts{1, kMaxDimension};

std::vector<Key> make_data_keys() {
  using enum Key::Kind;
  return {
      {.name = "machines",
       .kind = count,
       .description = "machines, sites or trials; with machines_file, the total to scale it to",
       .range = {1, kMaxMachines},
       .symbol = "m"},
      {.name = "samples",
       .kind = count,
       .description = "observations on each machine",
       .range = {1, kMaxSamples},
       .fallback = 1.0,
       .symbol = "n"},
      {.name = "machines_file",
       .kind = file,
       .description = "unequal machines: a table of count, samples, and bits or epsilon"},
      {.name = "weights",
       .kind = choice,
       .description = "how the transcripts of unequal machines count; by default optimal",
       .choices = {"optimal", "equal"}},
      {.name = "dimension",
       .kind = count,
       .description =
           "numbers in one observation, symbols, or a function's coefficients; by default as in "
           "the model's files, or as many coefficients as the protocol needs",
       .range = kCoordinateCounts,
       .symbol = "d"},
      {.name = "outcomes_file",
       .kind = file,
       .description = "the outcomes in their own units: a table of name, sd, effect and null"},
      {.name = "correlation_file",
       .kind = file,
       .description = "the correlation matrix of the outcomes; by default they are independent"},
      {.name = "rho",
       .description = "the length of the signal, or the total variation distance from the null; "
                      "by default as in signal_file or outcomes_file",
       .range = {0, kMaxSignalLength}},
      {.name = "alternative",
       .kind = choice,
       .description = "the signal's direction; by default rademacher, file with signal_file, "
                      "or effect with outcomes_file; for symbols paninski, or spike with null_file",
       .choices = {"rademacher", "sphere", "spike", "sparse", "file", "effect", "paninski", "zipf",
                   "bumps"}},
      {.name = "exponent",
       .description = "a zipf chance falls as this power of the symbol's rank; by default 1",
       .range = {0, 1e4}},
      {.name = "null_file",
       .kind = file,
       .description = "the null distribution, as chances or counts; by default uniform"},
      {.name = "nonzeros",
       .kind = count,
       .description = "coordinates that carry a sparse signal",
       .range = kCoordinateCounts},
      {.name = "signal_file",
       .kind = file,
       .description = "the signal, the alternative distribution or a function's values, as a row "
                      "or column of numbers"}};
}

std::vector<Key> make_protocol_keys() {
  using enum Key::Kind;
  return {
      {.name = "bits",
       .kind = count,
       .description = "bits that each machine may send",
       .range = kBitsRange,
       .symbol = "b"},
      {.name = "epsilon",
       .description = "the privacy budget for each observation, or other privacy_unit",
       .range = kEpsilonRange},
      {.name = "privacy_unit",
       .kind = choice,
       .description = "what epsilon protects; by default an observation, and a machine for counts",
       .choices = {"observation", "machine"}},
      {.name = "parts",
       .kind = count,
       .description = "the parts in each of raptor's partitions; by default 2",
       .range = {2, kMaxDimension}},
      {.name = "partitions",
       .kind = count,
       .description = "shared random partitions of the symbols; by default about 8 / (parts - 1)",
       .range = kCoordinateCounts},
      {.name = "delta",
       .description = "the budget's slack; for Gaussian noise by default min(1e-6, 1 / (d m n)^2)",
       .range = {.low = 0, .high = 1, .open_high = true}},
      {.name = "clip",
       .description =
           "the limit on each coordinate of an observation; by default sqrt(ln(1 + d m n))",
       .range = {1e-6, 1e9}},
      {.name = "coordinates",
       .kind = count,
       .description =
           "coordinates that a private machine sends; by default the protocol's own rule",
       .range = kCoordinateCounts},
      {.name = "mean_power",
       .description = "the power of a generalised mean; by default -1, and 0 is geometric",
       .range = {-100, 100}},
      {.name = "prior_variance",
       .description = "the e-values' prior variance; by default 1 / sqrt(d m)",
       .range = {1e-12, 1e12}}};
}

}  // namespace

std::vector<Key> make_standard_keys() {
  std::vector<Key> keys = make_data_keys();
  for (Key& key : make_protocol_keys()) keys.push_back(std::move(key));
  return keys;
}

}  // namespace sotto
