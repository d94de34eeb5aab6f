#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "parallel/workload.hpp"
#include "study/design_records.hpp"
#include "study/plan.hpp"

namespace sotto {

/// Throws InputError if the current code would not reproduce `stored` for `set`, up to rounding.
/// Returns the current record.
SetRecord verify_record(const Catalogue& catalogue, const SampleSet& set, const SetRecord& stored);

/// Advances cell evaluators until they answer. Each repetition that they need and the store lacks
/// is queued once, however many need it.
class Scheduler final : public Workload {
 public:
  using AnswerSink = std::function<void(const std::string& answer_key, Answer)>;
  using SetCallback = std::function<void(const SampleSet&)>;

  /// `before_first_block` is called once for each set, which is then declared in `store`.
  /// `find_answer` finds what `sink` was given, in this run or an earlier one.
  Scheduler(const Catalogue& catalogue, SampleStore& store, AnswerSink sink,
            SetCallback before_first_block = {}, RecordFinder find_answer = {});

  /// Verifies the record of `set` once, if the store holds one.
  void verify(const SampleSet& set) { verify(set, set.key()); }
  /// Marks a stored set as verified if it agrees with `verified`, a record that the caller has
  /// verified.
  void trust(const SetRecord& verified);
  /// Adds `cell`, and answers it immediately if the store has all its repetitions.
  void submit(PendingCell cell);
  /// Queues the repetitions of `item` without an evaluator that waits for them.
  void require(const WorkItem& item);

  [[nodiscard]] std::vector<WorkItem> queued() const { return {queue_.begin(), queue_.end()}; }
  /// The cost of the work that is queued or running, plus an estimate of what adaptive cells will
  /// add.
  [[nodiscard]] double estimate_remaining_cost() const;
  /// Whether every submitted cell has its answer.
  [[nodiscard]] bool is_answered() const;
  /// The number of repetitions delivered so far.
  [[nodiscard]] std::int64_t simulated() const { return simulated_count_; }

  [[nodiscard]] double queued_work() const override;
  std::vector<WorkItem> take(double cost, int team_size) override;
  void deliver(const WorkItem& item, std::vector<double> statistics) override;
  void deliver_design(const SampleSet& set, const Description& design) override;

 private:
  struct PendingEvaluation {
    PendingCell cell;
    std::size_t awaited_set_count = 0;
    double later_cost = 0;
  };
  struct RequestState {
    bool is_verified = false;
    bool has_delivery = false;
    /// Every repetition before this index is stored, queued or running.
    std::int64_t requested_end = 0;
    /// The first repetition that is not stored; updated only while an evaluation waits.
    std::int64_t first_missing = 0;
    /// The indices of the waiting evaluations, keyed by the number of repetitions that they need.
    std::multimap<std::int64_t, std::size_t> waiting;
  };

  void verify(const SampleSet& set, const std::string& key);
  void advance_evaluation(std::size_t index);
  /// The key of the design of `set`, which is described here if no team has delivered it.
  std::string find_or_save_design(const SampleSet& set);
  void enqueue_missing(const WorkItem& item, const std::string& key);

  const Catalogue* catalogue_;
  SampleStore* store_;
  AnswerSink sink_;
  SetCallback before_first_block_;
  RecordFinder find_answer_;
  DesignWriter design_writer_;
  std::vector<PendingEvaluation> evaluations_;
  std::unordered_map<std::string, RequestState> requests_;
  std::deque<WorkItem> queue_;
  double queued_cost_ = 0;
  double undelivered_cost_ = 0;
  double later_cost_ = 0;
  std::int64_t simulated_count_ = 0;
};

}  // namespace sotto
