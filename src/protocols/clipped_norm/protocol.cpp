// A surrogate for the test (3.19) to (3.24): its statistic without the Lipschitz extension.

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "models/normal_distributions.hpp"
#include "protocols/catalogue/families.hpp"
#include "protocols/clipped_norm/levels.hpp"
#include "protocols/clipped_norm/shells.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/statistics.hpp"
#include "sotto/random/samplers.hpp"

namespace sotto {
namespace clipped_norm {
namespace {

/// The encoder and its aggregate samplers.
struct SurrogateEncoder {
  double dimension;
  std::vector<double> clips{};
  std::vector<double> gains{};

  void encode(const Machine& machine, Transcript& transcript) const {
    double difference =
        machine.sample.colwise().sum().squaredNorm() / static_cast<double>(machine.sample.rows());
    for (int i = 0; i < dimension; ++i) difference -= std::pow(machine.local.normal(), 2);
    const double statistic = difference / std::sqrt(dimension);
    for (std::size_t k = 0; k < clips.size(); ++k) {
      const double uniform = machine.local.uniform();
      const double noise = std::log(uniform / machine.local.uniform());
      transcript.send_real(k, gains[k] * std::clamp(statistic, -clips[k], clips[k]) + noise);
    }
  }

  void draw_per_machine(FeatureDistribution& distribution, TileStreams& streams,
                        double machine_count, std::span<DoubleRow> totals) const {
    std::array<DoubleRow, 64> norms;
    std::array<DoubleRow, 64> central_norms;
    const auto statistic = [root = std::sqrt(dimension)](double norm, double v) {
      return (norm - v) / root;
    };
    std::ranges::fill(totals, DoubleRow{});
    for (auto remaining_count = static_cast<std::size_t>(machine_count); remaining_count > 0;) {
      const std::size_t count = std::min(remaining_count, norms.size());
      distribution.draw(streams.data, 0, {norms.data(), count});
      draw_chi_squares(streams.noise, dimension, {central_norms.data(), count});
      for (std::size_t j = 0; j < count; ++j)
        norms[j] = lanewise(statistic, norms[j], central_norms[j]);
      for (std::size_t k = 0; k < clips.size(); ++k) {
        const auto clipped = [clip = clips[k]](double x) {
          return std::min(std::max(x, -clip), clip);
        };
        DoubleRow sum{};
        for (std::size_t j = 0; j < count; ++j) sum += lanewise(clipped, norms[j]);
        totals[k] += sum;
      }
      remaining_count -= count;
    }
    add_noise(streams.noise, machine_count, totals);
  }

  /// From sums of clipped statistics to totals. A sum of k Laplace draws is normal, given a
  /// variance that is chi-square with 2k degrees.
  void add_noise(Stream& noise, double machine_count, std::span<DoubleRow> sums) const {
    std::vector<FloatRow> normals(sums.size());
    std::vector<DoubleRow> variances(sums.size());
    draw_normals(noise, normals);
    draw_chi_squares(noise, 2 * machine_count, variances);
    for (std::size_t k = 0; k < sums.size(); ++k) {
      const auto total = [&](double sum, double z, double variance) {
        return gains[k] * sum + z * std::sqrt(variance);
      };
      sums[k] = lanewise(total, sums[k], normals[k], variances[k]);
    }
  }
};

Encoder make_encoder(const SurrogateEncoder& surrogate, double epsilon) {
  const auto levels = static_cast<double>(surrogate.clips.size());
  Encoder encoder{
      surrogate.clips.size(), {.epsilon = epsilon}, [surrogate](auto& machine, auto& transcript) {
        surrogate.encode(machine, transcript);
      }};
  encoder.is_surrogate = true;
  encoder.describer = [surrogate] {
    return Description::make_typed("clipped_norm",
                                   {{"clips", Description::make_array(surrogate.clips)},
                                    {"gains", Description::make_array(surrogate.gains)}});
  };
  encoder.make_norm_transcript_sampler = [=](FeatureDistribution& distribution) {
    return AggregateSampler{
        [surrogate, &distribution](TileStreams& streams, auto contributor_counts, auto totals) {
          surrogate.draw_per_machine(distribution, streams, contributor_counts[0], totals);
        },
        [=](double contributor_count) {
          return contributor_count * (10 + levels / 2) + 8 * levels;
        }};
  };
  encoder.make_norm_total_sampler =
      [=](FeatureDistribution& distribution,
          std::int64_t machine_count) -> std::optional<AggregateSampler> {
    const auto* norm = dynamic_cast<const ChiSquareDistribution*>(&distribution);
    if (norm == nullptr || static_cast<double>(machine_count) < kMinMachinesInShells) return {};
    auto draw = [surrogate, norm, shells = std::optional<Shells>()](
                    TileStreams& streams, auto contributor_counts, auto totals) mutable {
      // Built lazily: most samplers are constructed only to plan a cell.
      if (!shells) shells.emplace(norm->degrees(), norm->noncentrality(), surrogate.clips);
      shells->draw(streams.data, contributor_counts[0], totals);
      surrogate.add_noise(streams.noise, contributor_counts[0], totals);
    };
    return AggregateSampler{draw, [=](double /*contributor_count*/) { return 100 * levels; }};
  };
  return encoder;
}

/// Returns the signal norm that the model has read. A null reads none, so it keeps every level and
/// is shared by all cells that differ in rho.
double get_signal_norm(const Setting& setting) {
  const Values& reads = setting.parameters.reads();
  const auto rho = reads.find("rho");
  return rho == reads.end() ? 0 : std::get<double>(rho->second);
}

Design plan_surrogate(const Setting& setting) {
  if (setting.parameters.name("model") != "normal-means" || setting.is_user_level) {
    throw Skip("its bounds hold only for the observations of normal-means");
  }
  const double rho = get_signal_norm(setting);
  const double epsilon = setting.parameters.real("epsilon");
  const double bound = setting.parameters.real("signal_bound", 1);
  if (rho > bound) throw Skip("rho is above signal_bound");
  const Sizes sizes{static_cast<double>(setting.machines()), static_cast<double>(setting.samples()),
                    static_cast<double>(setting.dimension)};
  const std::vector<Level> levels = plan_levels(sizes, bound);

  SurrogateEncoder surrogate{sizes.dimension};
  std::vector<Statistic> component_statistics;
  for (std::size_t k = 0; const Level& level : levels) {
    surrogate.clips.push_back(level.clip);
    surrogate.gains.push_back(epsilon / (static_cast<double>(levels.size()) * level.sensitivity));
    // The radius is a square root, and a rho that equals it must count.
    const bool is_valid = rho <= level.max_signal_norm * (1 + 1e-11);
    component_statistics.push_back(
        is_valid ? make_slice_statistic(k, 1, the_total())
                 : Statistic([](auto /*totals*/) { return DoubleRow::all(-kUnlimited); }));
    ++k;
  }
  Design design = plain_design(
      setting, make_encoder(surrogate, epsilon), {},
      {.epsilon = epsilon, .delta = setting.parameters.get_untracked("delta").value_or(0)});
  design.parts = std::move(component_statistics);
  design.description = std::format(
      "a model of the protocol, not a private encoder; {} of its {} levels need a Lipschitz "
      "extension, and its power is a lower bound",
      std::ssize(levels) - std::ranges::count(levels, kUnlimited, &Level::max_signal_norm),
      levels.size());
  return design;
}

}  // namespace
}  // namespace clipped_norm

Protocol make_clipped_norm_protocol() {
  return {"clipped-norm",
          "a model of the private test on clipped norms; for study, not for use",
          {"epsilon", "delta", "signal_bound"},
          clipped_norm::plan_surrogate};
}

Key make_signal_bound_key() {
  return {
      .name = "signal_bound",
      .description =
          "the longest signal that clipped-norm or a tuned estimator is built for; by default 1",
      .range = {1e-6, 1e6}};
}

}  // namespace sotto
