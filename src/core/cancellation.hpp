#pragma once

#include <functional>

namespace sotto {

/// Makes `poll` this thread's cancellation callback for the object's lifetime. The callback cancels
/// the computation in progress by throwing.
class CancellationScope {
 public:
  explicit CancellationScope(std::function<void()> poll);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  std::function<void()> poll_;
  const std::function<void()>* outer_poll_;
};

/// Calls the innermost scope's callback, if any. For long computations outside a task's
/// PollCallback, such as planning, fingerprinting and filling tables.
void poll_cancellation();

}  // namespace sotto
