#pragma once

#include "sotto/core/description.hpp"
#include "study/questions/power_trial.hpp"

namespace sotto {

/// The member "decision" of docs/design-export.md, for `test` at the level `alpha`.
Description describe_decision(const CalibratedTest& test, double alpha);

}  // namespace sotto
