#include "parallel/mpi/messages.hpp"

#include <algorithm>
#include <boost/mpi/exception.hpp>
#include <chrono>
#include <cstdlib>
#include <format>
#include <memory>
#include <thread>

namespace sotto {

SerializedWorkItem SerializedWorkItem::from_item(const WorkItem& item) {
  const SampleSet& set = *item.set;
  SerializedWorkItem serialized{set.role,   {},        set.width, set.machine_tile_count,
                                set.totals, item.block};
  for (const auto& [key, value] : set.values) {
    SerializedValue& entry = serialized.values.emplace_back();
    entry.key = key;
    entry.alternative = value.index();
    if (const auto* number = std::get_if<double>(&value)) entry.number = *number;
    if (const auto* text = std::get_if<std::string>(&value)) entry.text = *text;
    if (const auto* file = std::get_if<InputFile>(&value)) entry.file_digest = file->digest;
  }
  return serialized;
}

WorkItem SerializedWorkItem::to_item(const std::vector<InputFile>& files) const {
  SampleSet set{.role = role,
                .values = {},
                .width = width,
                .machine_tile_count = machine_tile_count,
                .totals = totals};
  for (const SerializedValue& entry : values) {
    Value& value = set.values[entry.key];
    if (entry.alternative == 0) value = entry.number;
    if (entry.alternative == 1) value = entry.text;
    if (entry.alternative == 2)
      value = *std::ranges::find(files, entry.file_digest, &InputFile::digest);
  }
  return {std::make_shared<const SampleSet>(std::move(set)), block};
}

void abort_all_ranks(const mpi::communicator& communicator, const AbortCallback& on_abort,
                     const std::exception& error) {
  abort_all_ranks(communicator, on_abort,
                  std::format("rank {} failed: {}", mpi::communicator().rank(), error.what()),
                  false);
}

void abort_all_ranks(const mpi::communicator& communicator, const AbortCallback& on_abort,
                     const std::string& message, bool is_stop_timeout) {
  if (on_abort) on_abort(message, is_stop_timeout);
  MPI_Abort(communicator, EXIT_FAILURE);
  // MPI_Abort only promises its best attempt.
  std::abort();
}

double get_wall_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void wait_until(const std::function<bool()>& is_ready) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!is_ready()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited < 200us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 16, 2ms));
    }
  }
}

void wait_at_barrier(const mpi::communicator& ranks, const std::function<void()>& poll) {
  MPI_Request barrier = MPI_REQUEST_NULL;
  BOOST_MPI_CHECK_RESULT(MPI_Ibarrier, (ranks, &barrier));
  wait_until([&] {
    int done = 0;
    BOOST_MPI_CHECK_RESULT(MPI_Test, (&barrier, &done, MPI_STATUS_IGNORE));
    if (done == 0) poll();
    return done != 0;
  });
}

}  // namespace sotto
