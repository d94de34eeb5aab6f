// Tests that are (epsilon, delta)-private for each observation: section 3.2.

#include <algorithm>
#include <cmath>

#include "protocols/catalogue/families.hpp"
#include "protocols/default_delta.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/mix.hpp"

namespace sotto {
namespace {

double read_clip(const Setting& setting) {
  return setting.parameters.real("clip", std::sqrt(std::log1p(count_data_values(setting))));
}

/// Returns a view of this `kind` with as many features as the key `coordinates`, by default
/// `default_count` rounded up.
View read_view(const Setting& setting, View::Kind kind, double default_count) {
  const std::int64_t d = setting.dimension;
  // 100 * 0.1^2 is a little above 1 in binary, and must give 1.
  std::int64_t coordinate_count =
      std::llround(std::ceil(std::min<double>(default_count, d) * (1 - 1e-12)));
  // Unequal machines have defaults of their own, which one recorded value cannot show.
  if (setting.listed.size() <= 1 || setting.parameters.has("coordinates")) {
    coordinate_count = setting.parameters.count("coordinates", coordinate_count);
  }
  if (coordinate_count > d) throw Skip("coordinates is above the dimension");
  return kind == View::Kind::rotated ? View::rotated(coordinate_count)
                                     : setting.dealt(coordinate_count);
}

template <View::Kind kKind>
Design plan_laplace(const Setting& setting) {
  const double clip = read_clip(setting);
  const double delta = setting.parameters.get_untracked("delta").value_or(0);
  const double covering_count = static_cast<double>(setting.dimension) / setting.machines();
  const View view = read_view(setting, kKind, kKind == View::Kind::rotated ? 1 : covering_count);
  const Mix mix(setting, "epsilon", [&](const Site& site) {
    const double gain = site.budget / (2 * clip * view.per_machine);
    return Contribution{{view.clipped(clip), laplace_noise(gain)},
                        compute_noisy_sum_response(site.samples, clip, gain, 2),
                        {.epsilon = site.budget, .delta = delta}};
  });
  return mix.design(mix.squares());
}

template <View::Kind kKind>
Design plan_gaussian(const Setting& setting) {
  const double clip = read_clip(setting);
  const double delta = read_delta(setting);
  const Mix mix(setting, "epsilon", [&](const Site& site) {
    if (delta == 0) throw Skip("Gaussian noise needs a delta above 0 and below 1");
    const double epsilon = site.budget;
    const View view = read_view(setting, kKind, site.samples * epsilon * epsilon);
    // Equation (3.39).
    const double gain = epsilon / (6 * clip * std::sqrt(-2 * std::log(delta) * view.per_machine));
    return Contribution{{view.clipped(clip), gaussian_noise(gain, delta)},
                        compute_noisy_sum_response(site.samples, clip, gain, 1),
                        {.epsilon = epsilon, .delta = delta}};
  });
  return mix.design(mix.squares());
}

}  // namespace

std::vector<Protocol> make_private_protocols() {
  const std::vector<std::string> keys{"epsilon", "delta", "clip", "coordinates"};
  return {{"rotated-laplace", "a clipped sum along a shared direction, with Laplace noise", keys,
           plan_laplace<View::Kind::rotated>},
          {"coordinate-laplace", "clipped sums of dealt coordinates, with Laplace noise", keys,
           plan_laplace<View::Kind::coordinates>},
          {"rotated-gaussian", "clipped sums along shared directions, with Gaussian noise", keys,
           plan_gaussian<View::Kind::rotated>},
          {"coordinate-gaussian", "clipped sums of dealt coordinates, with Gaussian noise", keys,
           plan_gaussian<View::Kind::coordinates>}};
}

}  // namespace sotto
