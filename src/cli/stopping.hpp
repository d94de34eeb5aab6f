#pragma once

#include <optional>
#include <stop_token>

namespace sotto {

/// Makes SIGUSR1, SIGTERM, SIGINT, SIGXCPU and, unless they are ignored, SIGHUP and SIGPIPE request
/// a stop on the returned token. A second SIGINT ends the process.
std::stop_token install_stop_handlers();

/// Whether the last signal that those handlers caught was SIGPIPE.
bool has_broken_pipe();

/// The seconds from now at which to stop, so as to have saved before the Slurm job ends; nothing
/// outside a job, or in one with no time limit.
std::optional<double> get_slurm_time_limit();

}  // namespace sotto
