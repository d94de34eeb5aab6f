#pragma once

#include <functional>

#include "sotto/protocols/by_column.hpp"
#include "sotto/protocols/design.hpp"

namespace sotto::estimation {

enum class DataModel { normal, bernoulli };

/// Estimates a coordinate from its `total` over `contributor_count` machines.
using Inversion = DescribedFunction<double(double total, double contributor_count)>;

/// All machines send `channel`, and the server applies `inversion` to each total. A coordinate
/// without contributors is estimated as 0.
Design make_estimation_design(const Setting& setting, const Channel& channel, Budget budget,
                              const Inversion& inversion, CoordinateLimit limit = {});

/// One Bernoulli message per feature, with a success probability that is known for the data model.
struct BernoulliEncoding {
  ScalarFunction probability_given_feature;
  /// The success probability, given the signal's `mean` in that column.
  std::function<double(double mean)> probability_given_mean;
  /// The privacy cost of one message.
  double epsilon = kUnlimited;
};

MechanismPointer make_bernoulli_mechanism(BernoulliEncoding bit);

Design plan_sign_estimator(const Setting& setting, DataModel data);
Design plan_tuned_private_estimator(const Setting& setting, DataModel data);

}  // namespace sotto::estimation
