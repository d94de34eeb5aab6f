#pragma once

#include "sotto/api/run.hpp"

namespace sotto {

/// Progress on standard error: a bar on a terminal, and an occasional line in a log.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { clear_bar(); }

  /// Limits its output rate, and clears the bar at the final report.
  void show_progress(const RunProgress& progress);

 private:
  void clear_bar();

  bool is_terminal_;
  bool has_drawn_ = false;
  double next_seconds_;
};

}  // namespace sotto
