#pragma once

#include <cstdint>
#include <limits>

#include "study/question.hpp"

namespace sotto {

inline constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

/// Rank 0 sorts a cell's sets in memory, which at this limit takes 2.4 GB.
inline constexpr std::int64_t kMaxRepetitions = 100'000'000;

/// With a `precision`, interim analyses follow 256, 384, 512, 768, ... repetitions.
std::int64_t get_first_interim_size(const StoppingRule& stopping_rule);
std::int64_t get_next_interim_size(std::int64_t repetition_count,
                                   const StoppingRule& stopping_rule);
/// The mean ratio of the repetitions at which a cell stops to those that its precision requires.
inline constexpr double kMeanOvershoot = 1.2;

/// The fields of the budget `spent`, and `description` unless it is empty.
Fields make_budget_fields(const Budget& spent, const std::string& description);

/// `total_samples` with a `machines_file`, and `reweighted_columns` if there are any. `values` are
/// those of a sample set.
Fields make_data_fields(const Values& values);

Question make_power_question();
Question make_risk_question();
Question make_solve_question();

}  // namespace sotto
