#include "core/cancellation.hpp"

#include <utility>

namespace sotto {
namespace {

thread_local const std::function<void()>* current_poll = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::function<void()> poll)
    : poll_(std::move(poll)), outer_poll_(std::exchange(current_poll, &poll_)) {}

CancellationScope::~CancellationScope() {
  current_poll = outer_poll_;
}

void poll_cancellation() {
  if (current_poll != nullptr) (*current_poll)();
}

}  // namespace sotto
