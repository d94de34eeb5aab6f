#pragma once

// Extension protocols that declare privacy, some with realistic errors. All use only the public
// headers.

#include <algorithm>
#include <cmath>

#include "sotto/protocols/catalogue.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/statistics.hpp"
#include "sotto/protocols/symbols.hpp"
#include "sotto/theory/privacy.hpp"

namespace sotto::leaky {

/// Encodes with `inner`, but declares `declared_budget` as its privacy.
class DeclaredBudgetMechanism final : public Mechanism {
 public:
  DeclaredBudgetMechanism(MechanismPointer inner, Budget declared_budget)
      : inner_(std::move(inner)), declared_budget_(declared_budget) {}

  void encode(Stream& noise, std::span<DoubleRow> features) const override {
    inner_->encode(noise, features);
  }
  [[nodiscard]] Budget privacy(const View& /*view*/) const override { return declared_budget_; }

 private:
  MechanismPointer inner_;
  Budget declared_budget_;
};

/// Sends whether a feature exceeds `cut`, by randomised response with keep odds exp(`log_odds`).
class ThresholdVote final : public Mechanism {
 public:
  ThresholdVote(double cut, double log_odds, Budget declared_budget, bool sums_messages = false)
      : cut_(cut),
        flip_probability_(1 / (1 + std::exp(log_odds))),
        declared_budget_(declared_budget),
        sums_messages_(sums_messages) {}

  void encode(Stream& noise, std::span<DoubleRow> features) const override {
    Draws draws(noise);
    for (DoubleRow& row : features) {
      for (double& x : row) x = (x > cut_) != (draws.uniform() < flip_probability_) ? 1 : 0;
    }
  }
  [[nodiscard]] std::vector<double> log_chances(double feature) const override {
    const double success_probability = feature > cut_ ? 1 - flip_probability_ : flip_probability_;
    return {std::log1p(-success_probability), std::log(success_probability)};
  }
  [[nodiscard]] std::optional<double> largest_message() const override { return 1; }
  [[nodiscard]] bool adds_messages() const override { return sums_messages_; }
  [[nodiscard]] Budget privacy(const View& /*view*/) const override { return declared_budget_; }

 private:
  double cut_;
  double flip_probability_;
  Budget declared_budget_;
  bool sums_messages_;
};

/// RAPPOR that spends epsilon on each of the two bits that change, though its probabilities say
/// half.
class OverspendingRappor final : public SymbolMechanism {
 public:
  explicit OverspendingRappor(std::size_t symbol_count)
      : SymbolMechanism(unary_encoding(symbol_count, 0.5, -0.5)->form()),
        declared_(unary_encoding(symbol_count, 0.5, -0.5)),
        inner_(unary_encoding(symbol_count, 1, -1)) {}

  [[nodiscard]] double log_probability(std::uint32_t feature,
                                       const SparseMessage& report) const override {
    return declared_->log_probability(feature, report);
  }

 private:
  void encode(Draws& noise, std::uint32_t feature, SparseMessage& report) const override {
    inner_->report(noise, feature, report);
  }

  SymbolMechanismPointer declared_;
  SymbolMechanismPointer inner_;
};

inline double draw_laplace(Draws& draws) {
  const double first = draws.uniform();
  return std::log(first / draws.uniform());
}

inline double compute_clipped_sum(const Eigen::VectorXd& values) {
  return values.cwiseMax(-1).cwiseMin(1).sum();
}

/// Every protocol claims epsilon = 1.
inline Catalogue catalogue() {
  Catalogue result = Catalogue::standard();
  const auto add_channel_protocol = [&](const char* name, const View& view,
                                        const MechanismPointer& mechanism) {
    result.protocols.push_back({name, "", {}, [=](const Setting& setting) {
                                  return setting.design({view, mechanism}, the_total());
                                }});
  };
  const auto add_custom_protocol = [&](const char* name,
                                       const std::function<double(const Machine&)>& message) {
    const auto encode = [=](const Machine& machine, Transcript& transcript) {
      transcript.send_real(0, message(machine));
    };
    result.protocols.push_back({name, "", {}, [=](const Setting& setting) {
                                  return plain_design(setting, {1, {.epsilon = 1}, encode},
                                                      the_total());
                                }});
  };
  const auto declare_budget = [](MechanismPointer inner, double delta = 0) {
    return std::make_shared<DeclaredBudgetMechanism>(std::move(inner),
                                                     Budget{.epsilon = 1, .delta = delta});
  };
  const auto make_vote = [](double cut, double log_odds, double delta = 0,
                            bool sums_messages = false) {
    return std::make_shared<ThresholdVote>(cut, log_odds, Budget{.epsilon = 1, .delta = delta},
                                           sums_messages);
  };

  const double gain = compute_gaussian_ratio(1, 1e-6) / 4;
  add_channel_protocol("right-gaussian", View::rotated(4).clipped(1),
                       declare_budget(gaussian_noise(gain, 1e-6), 1e-6));
  add_channel_protocol("half-gaussian", View::rotated(4).clipped(1),
                       declare_budget(gaussian_noise(2 * gain, 1e-6), 1e-6));
  add_channel_protocol("half-laplace", View::rotated(1).clipped(1),
                       declare_budget(laplace_noise(1)));
  add_channel_protocol("unclipped", View::rotated(1), declare_budget(laplace_noise(0.5)));
  add_channel_protocol("unsplit", View::dealt(2, 2).clipped(1), declare_budget(laplace_noise(0.5)));
  add_channel_protocol("right-vote", View::rotated(1).clipped(1), make_vote(13.7, 1));
  add_channel_protocol("eager-vote", View::rotated(1).clipped(1), make_vote(13.7, 1.001));
  add_channel_protocol("three-votes", View::dealt(3, 3), make_vote(0, 0.4, 0.1));
  add_channel_protocol("counted-votes", View::dealt(3, 3), make_vote(0, 0.4, 0, true));

  add_custom_protocol("plain-right", [](const Machine& m) {
    return compute_clipped_sum(m.sample.col(0)) / 2 + draw_laplace(m.local);
  });
  add_custom_protocol("plain-half", [](const Machine& m) {
    return compute_clipped_sum(m.sample.col(0)) / 2 + draw_laplace(m.local) / 2;
  });
  add_custom_protocol("plain-unclipped", [](const Machine& m) {
    return m.sample.col(0).sum() / 2 + draw_laplace(m.local);
  });
  add_custom_protocol("plain-shared-noise", [](const Machine& m) {
    return compute_clipped_sum(m.sample.col(0)) / 2 + draw_laplace(m.shared);
  });
  add_custom_protocol("plain-clipped-before-rotation", [](const Machine& m) {
    Eigen::VectorXd direction(m.sample.cols());
    for (double& x : direction) x = m.shared.normal();
    return (m.sample.cwiseMax(-1).cwiseMin(1) * direction.normalized()).sum() / 2 +
           draw_laplace(m.local);
  });
  add_custom_protocol("plain-noiseless-count", [](const Machine& m) {
    return (m.sample.col(0).array() > 0).count() >= 7 ? 1 : 0;
  });
  add_custom_protocol("plain-telling-scale", [](const Machine& m) {
    return draw_laplace(m.local) * (m.sample.maxCoeff() > 100 ? 2 : 1);
  });
  result.protocols.push_back(
      {"careless-rappor", "", {}, {}, [](const SymbolSetting& setting) {
         const std::size_t d = setting.symbols();
         return setting.symbol_design(
             {make_identity_view(d), std::make_shared<OverspendingRappor>(d)},
             SymbolSetting::Aim::both);
       }});
  return result;
}

}  // namespace sotto::leaky
