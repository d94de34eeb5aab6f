#pragma once

#include <Eigen/Core>
#include <functional>
#include <string>
#include <vector>

#include "sotto/models/model.hpp"

namespace sotto {

/// Draws one coordinate of an observation, given that coordinate of the signal in `signal`.
using CoordinateSampler = std::function<double(double signal, Draws&)>;
/// Draws one observation, which must have the same size as `signal`.
using VectorSampler = std::function<Eigen::VectorXd(const Eigen::VectorXd& signal, Draws&)>;

/// Makes a model whose coordinates are independent given the signal. The signal is 0 under the
/// null, follows `rho` and `alternative` otherwise, and is the estimand. The model runs on the
/// `observations` engine, with simulated thresholds.
/// \param name The value of the key `model` that selects it.
/// \param description One line for the `list` command.
/// \param keys The keys that `plan` may read.
/// \param plan Reads a cell's parameters and returns the sampler.
Model coordinate_model(std::string name, std::string description, std::vector<std::string> keys,
                       std::function<CoordinateSampler(Parameters&)> plan);
/// Makes a model whose coordinates may be dependent or differently distributed. `name`,
/// `description`, `keys` and `plan` are as for coordinate_model().
Model vector_model(std::string name, std::string description, std::vector<std::string> keys,
                   std::function<VectorSampler(Parameters&)> plan);

}  // namespace sotto
