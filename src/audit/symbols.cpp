#include "audit/symbols.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <set>

namespace sotto::audit {
namespace {

/// Two features, and the mechanism that must make them indistinguishable.
struct InputPair {
  const SymbolMechanism* mechanism;
  std::uint32_t first;
  std::uint32_t second;

  [[nodiscard]] double compute_loss(const SparseMessage& report) const {
    return mechanism->log_probability(first, report) - mechanism->log_probability(second, report);
  }

  [[nodiscard]] TranscriptSource make_source(std::uint32_t feature) const {
    return {[input_pair = *this, feature](Stream& noise, std::span<DoubleRow> rows) {
      input_pair.summarise(feature, noise, rows);
    }};
  }

  void summarise(std::uint32_t feature, Stream& noise, std::span<DoubleRow> rows) const {
    const std::size_t counter_count = mechanism->form().tallies;
    const std::size_t tile_count = rows.size() / kReportSummaryCount;
    Draws draws(noise);
    SparseMessage report(counter_count);
    const auto get_indicator = [&](std::uint32_t x) {
      return x < counter_count && report.has(x) ? 1.0 : 0.0;
    };
    for (std::size_t i = 0; i < tile_count * kLanes; ++i) {
      mechanism->report(draws, feature, report);
      const std::array<double, kReportSummaryCount> summary{
          compute_loss(report), get_indicator(first), get_indicator(second),
          static_cast<double>(report.marks().size())};
      for (std::size_t k = 0; k < summary.size(); ++k) {
        rows[k * tile_count + i / kLanes][i % kLanes] = summary[k];
      }
    }
  }

  [[nodiscard]] double compute_max_declared_loss(Stream noise) const {
    constexpr std::size_t kSampledReportCount = 1024;
    const SymbolMechanism::Form& form = mechanism->form();
    const bool is_enumerable = form.marks == 1;
    Draws draws(noise);
    SparseMessage report(form.tallies);
    double largest = 0;
    for (std::uint32_t i = 0; i < (is_enumerable ? form.tallies : kSampledReportCount); ++i) {
      if (is_enumerable) {
        report.clear();
        report.mark(i);
      } else {
        mechanism->report(draws, i % 2 == 0 ? first : second, report);
      }
      // A report that is impossible under both features has a loss of NaN, which std::fmax ignores.
      largest = std::fmax(largest, std::abs(compute_loss(report)));
    }
    return largest;
  }
};

}  // namespace

SymbolNeighbours list_candidate_symbols(const SymbolChannel& channel, std::uint64_t key) {
  const SymbolView& view = *channel.view;
  SymbolView::Shared shared;
  view.share(Stream({key}, Purpose::shared), shared);
  const auto last = static_cast<std::uint32_t>(view.symbols() - 1);
  SymbolNeighbours result;
  for (const std::size_t phase : std::set<std::size_t>{0, view.turns() - 1}) {
    const auto read = [&](std::uint32_t symbol) { return view.read(phase, symbol, shared, 0); };
    for (const std::uint32_t symbol : std::set<std::uint32_t>{0, last / 2, last}) {
      std::uint32_t other = symbol;
      do {
        other = other == last ? 0 : other + 1;
      } while (other != symbol && read(other) == read(symbol));
      const InputPair input_pair{channel.mechanism.get(), read(symbol), read(other)};
      result.pairs.push_back({input_pair.make_source(input_pair.first),
                              input_pair.make_source(input_pair.second),
                              std::format("symbol {} or {}; turn {}", symbol, other, phase)});
      result.exact =
          std::max(result.exact, input_pair.compute_max_declared_loss({{key}, Purpose::noise}));
    }
  }
  return result;
}

}  // namespace sotto::audit
