#include "cli/stopping.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <format>
#include <memory>

namespace sotto {
namespace {

volatile std::sig_atomic_t stop_signal = 0;
/// Never destroyed, since a signal may arrive during exit. No std::stop_callback may be registered
/// on it: without one, request_stop() is a lock-free atomic update, which a handler may perform.
std::stop_source* signal_stop_source = nullptr;

extern "C" void handle_stop_signal(int signal) {
  stop_signal = signal;
  signal_stop_source->request_stop();
}

/// In seconds since 1970, or 0. Slurm sets the variable from version 23.02 on.
long long get_slurm_end_time() {
  if (const char* end = std::getenv("SLURM_JOB_END_TIME")) return std::strtoll(end, nullptr, 10);
  const char* job = std::getenv("SLURM_JOB_ID");
  if (job == nullptr) return 0;
  // The user's default filters could hide the job.
  const std::string query = std::format(
      "unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_STATES "
      "SQUEUE_USERS; "
      "SLURM_TIME_FORMAT=%s timeout 10 squeue --noheader --jobs={} --format='%A %e' 2>/dev/null",
      std::strtoull(job, nullptr, 10));
  // NOLINTNEXTLINE(bugprone-command-processor): all that the command takes in is a number.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(popen(query.c_str(), "r"), pclose);
  // The last task of an array has the array's own number, which lists all its tasks.
  std::array<char, 128> line{};
  while (output && std::fgets(line.data(), line.size(), output.get()) != nullptr) {
    char* rest = nullptr;
    if (std::strtoull(line.data(), &rest, 10) == std::strtoull(job, nullptr, 10)) {
      return std::strtoll(rest, nullptr, 10);
    }
  }
  return 0;
}

}  // namespace

std::stop_token install_stop_handlers() {
  if (signal_stop_source == nullptr) signal_stop_source = new std::stop_source;
  struct sigaction action{};
  action.sa_handler = handle_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGTERM, SIGXCPU}) sigaction(signal, &action, nullptr);
  // A process that inherits one of these as ignored, as under nohup, is meant to outlive it.
  for (const int signal : {SIGHUP, SIGPIPE}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
  // Only Ctrl-C, since Slurm and mpirun may each pass on the same SIGTERM.
  action.sa_flags |= static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
  return signal_stop_source->get_token();
}

bool has_broken_pipe() {
  return stop_signal == SIGPIPE;
}

std::optional<double> get_slurm_time_limit() {
  const auto remaining_seconds = static_cast<double>(get_slurm_end_time() - std::time(nullptr));
  // A job that has outlived its stated end has had its limit raised.
  if (remaining_seconds <= 0) return {};
  return remaining_seconds - std::min(120.0, remaining_seconds / 4);
}

}  // namespace sotto
