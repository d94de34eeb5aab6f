#include "protocols/message_information.hpp"

#include <algorithm>
#include <numbers>

#include "protocols/noise_gain.hpp"
#include "theory/testing_bounds.hpp"

namespace sotto {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, name);
}

}  // namespace

std::optional<double> message_information(std::string_view protocol, const Group& group) {
  if (group.channels.size() != 1) return {};
  const Channel& channel = group.channels.front();
  const View& view = channel.view;
  const auto sample_size = static_cast<double>(group.samples);
  // These transcripts have the same distribution under f and -f.
  if (view.kind == View::Kind::norm || protocol == "coin-count") return 0;
  if (is_among(protocol,
               {"pooled", "directional-stouffer", "directional-edgington", "rotated-stouffer"})) {
    return sample_size;
  }
  if (is_among(protocol, {"rotated-signs", "coordinate-signs", "signs-and-count"})) {
    return sample_size * 2 / std::numbers::pi;
  }
  const bool is_laplace = is_among(protocol, {"rotated-laplace", "coordinate-laplace"});
  if (is_laplace || is_among(protocol, {"rotated-gaussian", "coordinate-gaussian"})) {
    return compute_noisy_sum_information(
        group.samples, view.clip, compute_noise_gain(channel),
        is_laplace ? AddedNoiseDistribution::laplace : AddedNoiseDistribution::normal);
  }
  return {};
}

}  // namespace sotto
