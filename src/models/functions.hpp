#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "models/function_signal.hpp"
#include "sotto/core/key.hpp"
#include "sotto/models/model.hpp"

namespace sotto {

/// Observations of a function, of which protocols see the first coefficients. Their number depends
/// on the protocol, so planning calls truncate() before it uses the population.
class FunctionPopulation : public Population {
 public:
  [[nodiscard]] std::int64_t dimension() const final { return dimension_; }
  virtual void truncate(std::int64_t dimension) { dimension_ = dimension; }
  /// Returns the maximum number of coefficients of a sample of `sample_size` observations.
  [[nodiscard]] virtual std::int64_t get_max_coefficients(std::int64_t /*sample_size*/) const {
    return std::numeric_limits<std::int64_t>::max();
  }
  /// Sets the `sample_size` of the samples that observe_samples() draws from.
  virtual void set_sample_size(std::int64_t /*sample_size*/) {}

 private:
  std::int64_t dimension_ = 1;
};

/// Sets `sample_size` if `population` is a FunctionPopulation. Groups of unequal machines share a
/// population, and a fixed design's points depend on the sample size.
inline void set_sample_size(Population& population, std::int64_t sample_size) {
  if (auto* function = dynamic_cast<FunctionPopulation*>(&population)) {
    function->set_sample_size(sample_size);
  }
}

/// Observations whose coefficients are N(f_k, 1), independently.
std::unique_ptr<Population> make_white_noise_population(FunctionSignal signal,
                                                        std::int64_t dimension);

/// Returns the signal that `parameters` describe, or f = 0 if `hypothesis` is the null.
FunctionSignal read_function_signal(CosineBasis basis, Parameters& parameters,
                                    Hypothesis hypothesis);

/// Returns the names of the keys that every function model may read.
std::vector<std::string> get_function_model_keys();
/// Returns the definitions of the keys that only function models read.
std::vector<Key> make_function_keys();

Model white_noise();

}  // namespace sotto
