#include "cli/json.hpp"

#include <cmath>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

namespace sotto {
namespace {

using Json = nlohmann::ordered_json;

/// A larger channel is left out. The other fields describe it in full.
constexpr double kMaxMatrixEntries = 2e7;

/// Counts are written as integers. The library writes null for what is not finite.
Json to_json_number(double number) {
  const bool is_integral = std::abs(number) <= 0x1p53 && number == std::trunc(number);
  return is_integral ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

/// Python's float, R's as.numeric and JavaScript all read this text.
Json number_or_infinity(double number) {
  return std::isinf(number) ? Json("Infinity") : to_json_number(number);
}

Json to_json_object(const Separation& separation) {
  Json object;
  for (std::size_t i = 0; i < kDivergences.size(); ++i) {
    object[std::string(kDivergences[i].field)] = number_or_infinity(separation.divergences[i]);
  }
  object["sample_complexity"] = number_or_infinity(separation.samples);
  return object;
}

Json to_json_object(const std::vector<BoundsSection>& sections) {
  Json object;
  for (const BoundsSection& section : sections) {
    Json& members = object[section.name] = Json::object();
    for (const BoundsEntry& entry : section.entries) {
      const auto* number = std::get_if<double>(&entry.value);
      members[entry.name] = number ? to_json_number(*number) : Json(format_value(entry.value));
    }
  }
  return object;
}

// Row by row, since as one value it would take some gigabytes.
void print_matrix(const RunChannel& channel) {
  const std::vector<std::size_t>& runs = channel.run_of_symbol;
  if (static_cast<double>(runs.size()) * static_cast<double>(channel.outputs()) >
      kMaxMatrixEntries) {
    std::cout << Json();
    return;
  }
  std::vector<std::string> rows(channel.outputs());
  for (std::size_t symbol = 0; symbol < runs.size(); ++symbol) {
    std::string& row = rows[runs[symbol]];
    if (row.empty()) {
      Json probabilities;
      for (std::size_t y = 0; y < rows.size(); ++y) {
        probabilities.push_back(to_json_number(channel.probability(symbol, y)));
      }
      row = probabilities.dump();
    }
    std::cout << (symbol == 0 ? "[\n    " : ",\n    ") << row;
  }
  std::cout << "\n  ]";
}

}  // namespace

void print_json(const ChannelAnswer& answer) {
  const auto member = [](const std::string& name, const Json& value) {
    std::cout << "  " << Json(name) << ": " << value << ",\n";
  };
  const RunChannel& channel = answer.best.channel;
  std::cout << "{\n";
  member("objective", answer.objective.field);
  member("exact", answer.is_exact());
  member("upper_bound", number_or_infinity(answer.best.upper_bound.value_or(NAN)));
  member("symbols", channel.run_of_symbol.size());
  if (!answer.labels.empty()) {
    // A file's labels need not be valid UTF-8.
    std::cout << "  \"labels\": "
              << Json(answer.labels).dump(-1, ' ', false, Json::error_handler_t::replace) << ",\n";
  }
  member("outputs", channel.outputs());
  member("total_error", answer.total_error);
  const Json found = to_json_object(answer.found);
  for (const auto& item : found.items()) member(item.key(), item.value());
  member("unconstrained", to_json_object(answer.unconstrained));
  member("scheffe", to_json_object(answer.scheffe));
  const double samples = answer.found.samples;
  member("loss_against_unconstrained", number_or_infinity(samples / answer.unconstrained.samples));
  member("loss_against_scheffe", number_or_infinity(samples / answer.scheffe.samples));
  member("output_p", answer.outputs.p);
  member("output_q", answer.outputs.q);
  member("keep", channel.keep);
  member("other", channel.other);
  member("run_of_symbol", channel.run_of_symbol);
  std::cout << "  \"channel\": ";
  print_matrix(channel);
  std::cout << "\n}\n";
}

void print_json(const BoundsResult& result) {
  Json objects = Json::array();
  for (const std::vector<BoundsSection>& sections : result.cells) {
    Json& object = objects.emplace_back(to_json_object(sections));
    if (!result.contraction_matrix.empty())
      object["contraction_matrix"] = result.contraction_matrix;
  }
  std::cout << std::setw(2) << (result.axes.empty() ? objects.front() : objects) << '\n';
}

}  // namespace sotto
