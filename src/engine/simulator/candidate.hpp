#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/simulator.hpp"
#include "stats/calibration.hpp"
#include "stats/min_p_combiner.hpp"

namespace sotto {

/// One choice of design in one cell, whose power is measured on random numbers of its own.
class CandidateDesign {
 public:
  /// `values` has no signal. A costly design is measured with fewer machines and a signal that is
  /// stronger to match. Throws Skip if `choice` does not exist in this cell.
  CandidateDesign(const Catalogue& catalogue, Values values, std::string choice);

  [[nodiscard]] const std::string& get_choice() const { return choice_; }
  /// Equal for two choices that give the same design.
  [[nodiscard]] const std::string& get_description() const { return description_; }
  /// Of one repetition, in normal draws.
  [[nodiscard]] double get_cost() const { return cost_; }
  [[nodiscard]] bool uses_shared_randomness() const { return uses_shared_randomness_; }
  /// An approximation of the rho at which the design has its target power.
  [[nodiscard]] double get_initial_rho() const { return initial_rho_; }

  /// The null repetitions that make a threshold at `level` about as precise as a power from
  /// `repetition_count` repetitions.
  static std::int64_t count_null_repetitions(double level, std::int64_t repetition_count);
  /// The longest signal up to `rho` that the model allows for `alternative`, within a few percent.
  [[nodiscard]] std::optional<double> find_feasible_rho(const std::string& alternative,
                                                        double rho) const;
  /// The power at `level` against the worst of `alternatives`, each of length `rho` or as near to
  /// that as the model allows.
  double measure_power(std::span<const std::string> alternatives, double rho, double level,
                       std::int64_t repetition_count);

 private:
  /// A test calibrated on `repetition_count` null repetitions of the set with `null_key`.
  struct CalibratedNull {
    std::string null_key;
    std::int64_t repetition_count;
    std::optional<MinPCombiner> tails;
    Calibration calibration;
  };

  [[nodiscard]] Values make_values(const std::string& alternative, double rho) const;
  void reduce_machines(const Simulator& full, double alpha, double target_power);
  const CalibratedNull& calibrate(const Values& values, std::int64_t repetition_count);

  const Catalogue* catalogue_;
  Values values_;
  std::string choice_;
  std::string description_;
  double cost_ = 0;
  bool uses_shared_randomness_ = false;
  double initial_rho_ = 0;
  /// The factor on rho that makes up for the machines left out.
  double signal_gain_ = 1;
  std::optional<CalibratedNull> null_;
};

}  // namespace sotto
