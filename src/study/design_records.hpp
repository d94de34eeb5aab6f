#pragma once

// Designs are stored beside the answers, as records whose keys are digests of their contents. So
// equal designs are stored once, and journals and merges carry them as they do any answer.

#include <functional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "core/answer.hpp"
#include "sotto/core/description.hpp"

namespace sotto {

/// The field of an answer that holds the key of its design's record.
inline constexpr std::string_view kDesignField = "design_record";
/// The field of an answer that holds its decision rule, as JSON.
inline constexpr std::string_view kDecisionField = "decision_json";

/// Whether `answer` has the status "ok" but no design, as in files of Sotto 0.4.0.
bool lacks_design(const Answer& answer);

/// The string in the field `name` of `answer`, or null.
const std::string* find_string_field(const Answer& answer, std::string_view name);

class DesignWriter {
 public:
  using RecordSink = std::function<void(const std::string& key, Answer record)>;

  /// Gives `sink` the records of `design` that this writer has not saved yet, and one that links
  /// the sample set with `set_key` to them. Returns the design's key.
  std::string save(const std::string& set_key, const Description& design, const RecordSink& sink);

 private:
  std::unordered_set<std::string> saved_keys_;
};

using RecordFinder = std::function<const Answer*(const std::string& key)>;

/// The key of the design that was saved for `set_key`, or null.
const std::string* find_design_key(const std::string& set_key, const RecordFinder& find_record);

/// The design that was saved under `key`. Throws InputError if a record is missing or corrupt.
Description load_design(const std::string& key, const RecordFinder& find_record);

}  // namespace sotto
