#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "storage/sample_index.hpp"
#include "storage/store/sorted_cache.hpp"
#include "storage/tabulate.hpp"

namespace sotto {

/// The samples and answers of a run that has no result file.
class MemoryResultStore final : public SampleStore {
 public:
  [[nodiscard]] const SetRecord* find(const std::string& key) const override {
    return samples_.find(key);
  }
  void declare(const SetRecord& set) override { samples_.declare(set); }
  [[nodiscard]] std::vector<RepetitionRange> missing(const std::string& key,
                                                     RepetitionRange range) const override {
    return samples_.find_missing(key, range);
  }
  void append(const std::string& key, RepetitionRange range, std::vector<double> values) override {
    samples_.append(key, range, std::move(values));
  }
  [[nodiscard]] std::vector<double> read(const std::string& key,
                                         RepetitionRange range) const override {
    return samples_.read(key, range);
  }
  [[nodiscard]] SortedSample sorted(const std::string& key, RepetitionRange range) const override {
    return sorted_cache_.get(key, range, [&] { return SampleStore::sorted(key, range); });
  }

  [[nodiscard]] const Answer* find_answer(const std::string& key) const {
    const auto it = answers_.find(key);
    return it == answers_.end() ? nullptr : &it->second;
  }
  void set_answer(const std::string& key, Answer answer) { answers_[key] = std::move(answer); }

  [[nodiscard]] Table make_table(const StudyManifest& manifest, const Progress& progress) const {
    std::vector<const Answer*> answers;
    answers.reserve(manifest.cells.size());
    for (const CellEntry& cell : manifest.cells) {
      answers.push_back(cell.skip_reason.empty() ? find_answer(cell.answer_key) : nullptr);
    }
    return storage::tabulate(manifest, answers, progress);
  }

 private:
  storage::SampleIndex samples_;
  mutable storage::SortedCache sorted_cache_;
  std::map<std::string, Answer> answers_;
};

}  // namespace sotto
