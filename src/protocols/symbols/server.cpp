// The estimator and the test that all protocols for symbols share.

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "sotto/core/error.hpp"
#include "sotto/protocols/symbols.hpp"

namespace sotto {
namespace {

/// Counts are exact in a double up to here.
constexpr double kMaxReports = 0x1p53;
/// The term of a count that has null probability 0. It exceeds every other term.
constexpr double kImpossibleCount = 1e100;
/// The statistic is rounded to a multiple of this.
constexpr double kRoundingStep = 0x1p-24;

/// Returns the chi-square term of `count` successes in `report_count` trials, each with this null
/// `probability`. Its mean is 0 under the null, and otherwise nearly proportional to the squared
/// change in probability.
double compute_centred_square(double count, double report_count, double probability) {
  const double gap = count - report_count * probability;
  const double variance = report_count * probability * (1 - probability);
  if (variance <= 0) return std::abs(gap) < 0.5 ? 0 : kImpossibleCount;
  return (gap * gap - count * (1 - 2 * probability) - report_count * probability * probability) /
         variance;
}

class SymbolServer {
 public:
  SymbolServer(const Group& group, SymbolProbabilities null)
      : channel_(*group.symbols),
        machine_count_(group.machines),
        sample_size_(static_cast<double>(group.samples)),
        null_(std::move(null)) {
    // Decoded outcomes are treated as symbols that were sent unchanged.
    if (!channel_.decoder) return;
    channel_.view = make_identity_view(null_->size());
    channel_.mechanism = randomised_response(null_->size());
  }

  /// Draws the shared randomness from `stream`, and computes each value's support probability under
  /// the null.
  void set_shared_stream(const Stream& stream) {
    const SymbolView& view = *channel_.view;
    // Under a uniform null, all balanced partitions give the same probabilities.
    if (!null_support_.empty() && (view.shared_rows() == 0 || is_uniform(*null_))) return;
    view.share(stream, shared_);
    const std::span null = rows_.take(null_->size());
    if (null_support_.empty()) std::ranges::transform(*null_, null.begin(), DoubleRow::all);
    null_support_.resize(view.turns() * view.readings());
    view.probabilities(null, shared_, null_support_);
    const SymbolMechanism::Form& form = channel_.mechanism->form();
    const auto get_support_probability = [&](double probability) {
      return form.other_support + (form.own_support - form.other_support) * probability;
    };
    for (DoubleRow& row : null_support_) row = lanewise(get_support_probability, row);
  }

  DoubleRow compute_statistic(std::span<const DoubleRow> totals) {
    const SymbolView& view = *channel_.view;
    DoubleRow sum{};
    for_each_phase(totals, [&](std::size_t phase, auto counts, const DoubleRow& report_count) {
      for (std::size_t y = 0; y < view.tested_readings(); ++y) {
        sum += lanewise([](auto... x) { return compute_centred_square(x...); }, counts[y],
                        report_count, null_support_[phase * view.readings() + y]);
      }
    });
    // Permuted counts must tie, despite the rounding error of their sum.
    return lanewise([](double x) { return std::round(x / kRoundingStep) * kRoundingStep; }, sum);
  }

  void compute_estimate(std::span<const DoubleRow> totals, std::span<DoubleRow> estimate) {
    const SymbolView& view = *channel_.view;
    const SymbolMechanism::Form& form = channel_.mechanism->form();
    // Only a decoder can yield no reports, and the estimate is then uniform.
    const auto debias = [other = form.other_support, gap = form.own_support - form.other_support,
                         uniform_probability = 1 / static_cast<double>(form.readings)](
                            double count, double total_count) {
      return total_count > 0 ? (count - total_count * other) / (total_count * gap)
                             : uniform_probability;
    };
    const bool is_direct = view.lists_symbols();
    const std::size_t values_per_phase = is_direct ? view.tested_readings() : view.readings();
    const std::span probabilities =
        is_direct ? estimate : rows_.take(view.turns() * values_per_phase);
    for_each_phase(totals, [&](std::size_t phase, auto counts, const DoubleRow& report_count) {
      for (std::size_t y = 0;
           y < std::min(values_per_phase, probabilities.size() - phase * values_per_phase); ++y)
        probabilities[phase * values_per_phase + y] = lanewise(debias, counts[y], report_count);
    });
    if (!is_direct) view.invert(probabilities, estimate);
  }

  [[nodiscard]] Description describe_statistic() const {
    return describe_as("centred_chi_square")
        .add({{"null_probabilities", Description::make_vector(*null_)},
              {"tested_value_count", channel_.view->tested_readings()},
              {"impossible_count_term", kImpossibleCount},
              {"rounding_step", kRoundingStep}});
  }

  [[nodiscard]] Description describe_estimator() const {
    return describe_as("unbiased_frequencies");
  }

 private:
  /// `type`, with the constants of for_each_phase().
  [[nodiscard]] Description describe_as(std::string_view type) const {
    std::vector<double> message_counts(channel_.view->turns());
    for (std::size_t phase = 0; phase < message_counts.size(); ++phase) {
      message_counts[phase] = count_messages(phase);
    }
    return Description::make_typed(
        type, {{"view", channel_.view->describe()},
               {"mechanism", channel_.mechanism->describe()},
               {"message_counts",
                channel_.decoder ? Description() : Description::make_vector(message_counts)}});
  }

  [[nodiscard]] double count_messages(std::size_t phase) const {
    return sample_size_ *
           static_cast<double>(channel_.view->count_contributors(phase, machine_count_));
  }

  /// Calls `action(phase, support counts, report count)` for each phase of `totals`.
  template <class Action>
  void for_each_phase(std::span<const DoubleRow> totals, Action action) {
    const SymbolView& view = *channel_.view;
    const SymbolMechanism::Form& form = channel_.mechanism->form();
    for (std::size_t phase = 0; phase < view.turns(); ++phase) {
      std::span counters = totals.subspan(phase * form.tallies, form.tallies);
      DoubleRow report_count{};
      if (channel_.decoder) {
        for (const DoubleRow& count : counters) report_count += count;
      } else {
        report_count.fill(count_messages(phase));
      }
      if (!form.counts_are_support) {
        const std::span support = support_counts_.take(form.tallies);
        std::ranges::copy(counters, support.begin());
        channel_.mechanism->count_support(support, report_count);
        counters = support;
      }
      action(phase, counters, report_count);
    }
  }

  SymbolChannel channel_;
  std::int64_t machine_count_;
  double sample_size_;
  SymbolProbabilities null_;
  SymbolView::Shared shared_;
  LargeVector<DoubleRow> null_support_;
  Scratch<DoubleRow> support_counts_;
  Scratch<DoubleRow> rows_;
};

}  // namespace

Design SymbolSetting::symbol_design(SymbolChannel channel, Aim aim, Budget budget) const {
  Group group{machines(), samples(), budget};
  const bool is_constrained = budget.bits != kUnlimited || budget.epsilon != kUnlimited;
  if (group.samples > 1 && (is_constrained || channel.decoder)) {
    throw Skip("needs samples = 1; for larger samples, use a protocol for normal means");
  }
  if (static_cast<double>(group.machines) * static_cast<double>(group.samples) > kMaxReports) {
    throw Skip("cannot count more than 2^53 symbols");
  }
  const std::int64_t min_machine_count = channel.decoder
                                             ? channel.decoder->get_machines_per_block()
                                             : static_cast<std::int64_t>(channel.view->turns());
  if (group.machines < min_machine_count)
    throw Skip(std::format("needs at least {} machines", min_machine_count));

  group.symbols = std::make_shared<const SymbolChannel>(std::move(channel));
  const auto server = std::make_shared<SymbolServer>(group, null);
  Design design{{std::move(group)}, {}};
  if (estimates && aim != Aim::tests) {
    design.estimator = {std::bind_front(&SymbolServer::compute_estimate, server),
                        std::bind_front(&SymbolServer::describe_estimator, server)};
  }
  if (!estimates && aim != Aim::learns) {
    design.parts.emplace_back(std::bind_front(&SymbolServer::compute_statistic, server),
                              std::bind_front(&SymbolServer::describe_statistic, server));
    design.share = std::bind_front(&SymbolServer::set_shared_stream, server);
  }
  return design;
}

}  // namespace sotto
