#include "study/scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "engine/simulator.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

/// Limits the result message of a task of cheap repetitions to a few megabytes.
constexpr double kMaxTilesPerTask = 1 << 15;
/// The fixed cost of planning and storing a work item, in normal draws.
constexpr double kWorkItemOverhead = 50'000;

}  // namespace

SetRecord verify_record(const Catalogue& catalogue, const SampleSet& set, const SetRecord& stored) {
  SetRecord current = Simulator(catalogue, set).make_record();
  if (stored.agrees_with(current)) return current;
  throw InputError(std::format(
      "the protocol '{}' or its model has changed since the result file was written, and old "
      "and new results must not mix; the file is untouched: write to another, or pass "
      "--overwrite{}",
      format_value(set.values.at("protocol")),
      std::isnan(stored.fingerprint_sum)
          ? "; a file from before 0.5.0 may also need the kind of node "
            "that wrote it"
          : ""));
}

Scheduler::Scheduler(const Catalogue& catalogue, SampleStore& store, AnswerSink sink,
                     SetCallback before_first_block, RecordFinder find_answer)
    : catalogue_(&catalogue),
      store_(&store),
      sink_(std::move(sink)),
      before_first_block_(std::move(before_first_block)),
      find_answer_(std::move(find_answer)) {}

void Scheduler::verify(const SampleSet& set, const std::string& key) {
  const SetRecord* stored = store_->find(key);
  if (stored == nullptr || std::exchange(requests_[key].is_verified, true)) return;
  store_->declare(verify_record(*catalogue_, set, *stored));
}

void Scheduler::trust(const SetRecord& verified) {
  const SetRecord* stored = store_->find(verified.key);
  if (stored == nullptr || !stored->agrees_with(verified)) return;
  store_->declare(verified);
  requests_[verified.key].is_verified = true;
}

void Scheduler::submit(PendingCell cell) {
  evaluations_.push_back({std::move(cell)});
  advance_evaluation(evaluations_.size() - 1);
}

void Scheduler::require(const WorkItem& item) {
  verify(*item.set);
  enqueue_missing(item, item.set->key());
}

void Scheduler::enqueue_missing(const WorkItem& item, const std::string& key) {
  for (const RepetitionRange block : store_->missing(key, item.block)) {
    const double cost = queue_.emplace_back(WorkItem{item.set, block}).work();
    queued_cost_ += cost;
    undelivered_cost_ += cost;
  }
}

void Scheduler::advance_evaluation(std::size_t index) {
  PendingEvaluation& evaluation = evaluations_[index];
  later_cost_ -= std::exchange(evaluation.later_cost, 0);
  for (;;) {
    for (const auto& [set, block] : evaluation.cell.evaluator->needs()) {
      const std::string key = set->key();
      verify(*set, key);
      const std::vector<RepetitionRange> missing_ranges = store_->missing(key, block);
      if (missing_ranges.empty()) continue;
      RequestState& request = requests_[key];
      request.first_missing = missing_ranges.front().first;
      if (block.last > request.requested_end)
        enqueue_missing({set, {request.requested_end, block.last}}, key);
      request.requested_end = std::max(request.requested_end, block.last);
      request.waiting.emplace(block.last, index);
      ++evaluation.awaited_set_count;
    }
    if (evaluation.awaited_set_count > 0) break;
    if (std::optional<Answer> answer = evaluation.cell.evaluator->advance(*store_)) {
      if (const auto set = evaluation.cell.evaluator->get_design_set()) {
        answer->fields.emplace_back(kDesignField, find_or_save_design(*set));
      }
      sink_(evaluation.cell.answer_key, *std::move(answer));
      evaluation.cell = {};
      return;
    }
  }
  evaluation.later_cost = evaluation.cell.evaluator->estimate_later_cost();
  later_cost_ += evaluation.later_cost;
}

void Scheduler::deliver_design(const SampleSet& set, const Description& design) {
  design_writer_.save(set.key(), design, sink_);
}

std::string Scheduler::find_or_save_design(const SampleSet& set) {
  const std::string set_key = set.key();
  const std::string* key = find_answer_ ? find_design_key(set_key, find_answer_) : nullptr;
  if (key != nullptr) return *key;
  return design_writer_.save(set_key, Simulator(*catalogue_, set).describe_design(), sink_);
}

bool Scheduler::is_answered() const {
  return std::ranges::none_of(evaluations_, [](const PendingEvaluation& evaluation) {
    return bool{evaluation.cell.evaluator};
  });
}

double Scheduler::estimate_remaining_cost() const {
  return std::max(0.0, undelivered_cost_ + later_cost_);
}

// The running sum accumulates rounding error, so the queue determines whether any work remains.
double Scheduler::queued_work() const {
  return queue_.empty() ? 0 : std::max(queued_cost_, queue_.front().work());
}

std::vector<WorkItem> Scheduler::take(double cost, int team_size) {
  std::vector<WorkItem> task;
  for (double remaining_tiles = kMaxTilesPerTask;
       !queue_.empty() && cost > 0 && remaining_tiles > 0;) {
    WorkItem& next = queue_.front();
    const double tile_cost = next.set->work * kLanes;
    // A team that cannot split the machines needs as many tiles as it has ranks.
    const double step = next.set->machine_tile_count >= team_size ? 1 : team_size;
    const double tile_count = step * std::ceil(std::min(cost / tile_cost, remaining_tiles) / step);
    const std::int64_t end =
        (get_repetition_tiles(next.block).first + std::llround(tile_count)) * std::int64_t{kLanes};
    const WorkItem& taken =
        task.emplace_back(WorkItem{next.set, {next.block.first, std::min(end, next.block.last)}});
    next.block.first = taken.block.last;
    if (next.block.size() == 0) queue_.pop_front();
    queued_cost_ -= taken.work();
    cost -= taken.work() + kWorkItemOverhead;
    remaining_tiles -= static_cast<double>(get_repetition_tiles(taken.block).size());
  }
  return task;
}

void Scheduler::deliver(const WorkItem& item, std::vector<double> statistics) {
  const std::string key = item.set->key();
  RequestState& request = requests_[key];
  if (store_->find(key) == nullptr) {
    store_->declare(Simulator(*catalogue_, *item.set).make_record());
    request.is_verified = true;
  }
  if (!std::exchange(request.has_delivery, true) && before_first_block_) {
    before_first_block_(*item.set);
  }
  store_->append(key, item.block, std::move(statistics));
  undelivered_cost_ -= item.work();
  simulated_count_ += item.block.size();
  // Searching from repetition 0 after every block would take time quadratic in their number.
  if (request.waiting.empty() || item.block.first > request.first_missing) return;
  const std::vector<RepetitionRange> missing_ranges =
      store_->missing(key, {request.first_missing, request.requested_end});
  request.first_missing =
      missing_ranges.empty() ? request.requested_end : missing_ranges.front().first;
  while (!request.waiting.empty() && request.waiting.begin()->first <= request.first_missing) {
    const std::size_t index = request.waiting.extract(request.waiting.begin()).mapped();
    if (--evaluations_[index].awaited_set_count == 0) advance_evaluation(index);
  }
}

}  // namespace sotto
