#pragma once

#include <hwy/targets.h>

#include <cstdint>

#include "sotto/random/rows.hpp"
#include "support/catch.hpp"

/// Runs `action` with the kernels of each instruction set that this processor has.
template <class Action>
void for_each_instruction_set(Action action) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    INFO(sotto::get_instruction_set());
    action();
  }
  hwy::SetSupportedTargetsForTest(0);
}
