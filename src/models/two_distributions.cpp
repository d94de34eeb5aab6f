#include "models/two_distributions.hpp"

#include <cmath>
#include <format>
#include <map>
#include <tuple>

#include "io/probabilities.hpp"
#include "models/discrete.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// A cell is planned many times, so the file last read for each key is cached.
struct CachedFile {
  std::uint64_t digest = 0;
  std::uint64_t content_digest = 0;
  SymbolProbabilities probabilities;
};

const CachedFile& read_cached_file(Parameters& parameters, const char* key) {
  thread_local std::map<std::string, CachedFile> files;
  const InputFile file = parameters.file(key);
  CachedFile& cached = files[key];
  if (!cached.probabilities || cached.digest != file.digest) {
    const auto probabilities =
        std::make_shared<const std::vector<double>>(read_probabilities(file));
    if (probabilities->size() < 2 || std::ssize(*probabilities) > kMaxDimension) {
      throw KeyError(key, std::format("{} has {} symbols; it must have from 2 to {}", file.name,
                                      probabilities->size(), kMaxDimension));
    }
    const std::string_view bytes(reinterpret_cast<const char*>(probabilities->data()),
                                 probabilities->size() * sizeof(double));
    cached = {file.digest, digest(bytes), probabilities};
  }
  parameters.set_content_digest(key, cached.content_digest);
  return cached;
}

void move_to_distance(DistributionPair& pair, double distance) {
  const double max_distance = compute_divergence(pair, Divergence::total_variation);
  if (distance > max_distance * (1 + 1e-9)) {
    throw Skip(
        std::format("rho can be at most {:g}, the distance from q_file to p_file", max_distance));
  }
  if (distance >= max_distance) return;
  for (std::size_t x = 0; x < pair.p.size(); ++x) {
    pair.p[x] = std::lerp(pair.q[x], pair.p[x], distance / max_distance);
  }
}

std::unique_ptr<Population> make_known_population(Parameters& parameters, Hypothesis hypothesis) {
  const SymbolProbabilities null = read_cached_file(parameters, "q_file").probabilities;
  if (hypothesis == Hypothesis::null) {
    return std::make_unique<SymbolPopulation>(null, CategoricalAlternative(null));
  }
  const std::shared_ptr<const DistributionPair> pair = read_distribution_pair(parameters);
  return std::make_unique<SymbolPopulation>(
      null, CategoricalAlternative(SymbolProbabilities(pair, &pair->p)));
}

}  // namespace

std::shared_ptr<const DistributionPair> read_distribution_pair(Parameters& parameters) {
  const CachedFile& p = read_cached_file(parameters, "p_file");
  const CachedFile& q = read_cached_file(parameters, "q_file");
  if (p.probabilities->size() != q.probabilities->size()) {
    throw KeyError(
        "p_file",
        std::format("p_file has {} values and q_file has {}; they must have the same length",
                    p.probabilities->size(), q.probabilities->size()));
  }
  const double distance = parameters.has("rho") ? parameters.real("rho") : kUnlimited;
  const std::tuple key(p.content_digest, q.content_digest, distance);
  thread_local std::remove_const_t<decltype(key)> cached_key;
  thread_local std::shared_ptr<const DistributionPair> cached_pair;
  if (!cached_pair || key != cached_key) {
    DistributionPair pair{*p.probabilities, *q.probabilities};
    if (distance != kUnlimited) move_to_distance(pair, distance);
    cached_pair = std::make_shared<const DistributionPair>(std::move(pair));
    cached_key = key;
  }
  return cached_pair;
}

Model two_distributions() {
  return {kTwoDistributions,
          "each machine has n draws from a known distribution: q under the null, and otherwise p",
          {"p_file", "q_file", "rho", "privacy_unit"},
          make_known_population};
}

}  // namespace sotto
