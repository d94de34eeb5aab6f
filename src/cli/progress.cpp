#include "cli/progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <format>

#include "cli/formatting.hpp"

namespace sotto {

ProgressDisplay::ProgressDisplay()
    : is_terminal_(isatty(STDERR_FILENO) != 0), next_seconds_(is_terminal_ ? 0.5 : 5) {}

void ProgressDisplay::clear_bar() {
  if (has_drawn_) std::fputs("\r\033[K", stderr);
  has_drawn_ = false;
}

void ProgressDisplay::show_progress(const RunProgress& progress) {
  if (progress.is_final) return clear_bar();
  const double seconds = progress.elapsed_seconds;
  const double fraction = progress.fraction;
  if (seconds < next_seconds_) return;
  next_seconds_ = seconds + (is_terminal_ ? 0.2 : std::clamp(seconds / 4, 5.0, 300.0));
  std::string message = std::format("{:.0f}% done after {}", std::min(99.0, 100 * fraction),
                                    format_duration(seconds));
  if (const double gained = fraction - progress.initial_fraction; gained > 0) {
    message += std::format(", about {} left", format_duration(seconds * (1 - fraction) / gained));
  } else if (progress.expected_seconds > seconds) {
    message += std::format(", about {} left", format_duration(progress.expected_seconds - seconds));
  }
  constexpr int kBarWidth = 30;
  const std::string filled(static_cast<std::size_t>(fraction * kBarWidth), '#');
  const std::string line = is_terminal_
                               ? std::format("\r[{:<{}}] {}\033[K", filled, kBarWidth, message)
                               : std::format("sotto: {}\n", message);
  std::fputs(line.c_str(), stderr);
  has_drawn_ = is_terminal_;
}

}  // namespace sotto
