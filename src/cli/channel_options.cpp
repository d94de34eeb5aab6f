#include <CLI/CLI.hpp>
#include <memory>

#include "cli/channel.hpp"

namespace sotto {

void add_channel_command(CLI::App& app) {
  const auto options = std::make_shared<ChannelOptions>();
  CLI::App& command =
      *app.add_subcommand("channel", "Find the best channel for telling two distributions apart");
  command.callback([options] { channel_command(*options); });
  command
      .add_option("--p", options->p, "Probabilities or counts: a file, or numbers between commas")
      ->required();
  command.add_option("--q", options->q, "The other distribution")->required();
  CLI::Option* outputs =
      command.add_option("--outputs", options->outputs, "The most outputs (default: any number)");
  command.add_option("--bits", options->bits, "The same as 2^bits outputs")->excludes(outputs);
  CLI::Option* epsilon =
      command.add_option("--epsilon", options->epsilon, "The local privacy budget");
  CLI::Option* delta =
      command.add_option("--delta", options->delta, "Find an (epsilon, delta)-private bit")
          ->needs(epsilon);
  command
      .add_option("--renyi-order", options->renyi_order,
                  "Find a bit whose Renyi divergence of this order is at most epsilon")
      ->needs(epsilon)
      ->excludes(delta);
  command.add_option("--zcdp", options->zcdp, "Find a bit with this zero-concentrated privacy")
      ->excludes(epsilon);
  command.add_option("--divergence", options->divergence,
                     "What to maximise: hellinger (default), tv, kl, chi-square or chernoff");
  command.add_option("--total-error", options->total_error,
                     "The sum of the two errors, for the sample complexity (default: 0.1)");
  command.add_flag("--json", options->json, "Print JSON, with the whole channel");
}

}  // namespace sotto
