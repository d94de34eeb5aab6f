#pragma once

#include <optional>
#include <string>

namespace CLI {
class App;
}

namespace sotto {

struct ChannelOptions {
  std::string p;
  std::string q;
  std::optional<double> outputs;
  std::optional<double> bits;
  std::optional<double> epsilon;
  std::optional<double> delta;
  std::optional<double> renyi_order;
  std::optional<double> zcdp;
  std::string divergence = "hellinger";
  std::optional<double> total_error;
  bool json = false;
};

void add_channel_command(CLI::App& app);
void channel_command(const ChannelOptions& options);

}  // namespace sotto
