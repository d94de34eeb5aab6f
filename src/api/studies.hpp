#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "core/cancellation.hpp"
#include "sotto/api/run.hpp"
#include "storage/store.hpp"
#include "study/scheduler.hpp"

namespace sotto {

/// Checks `catalogue`, then parses and validates `definition` and reads the files that it names.
Study load_study(const StudyDefinition& definition, const Catalogue& catalogue);

std::vector<GridAxis> to_grid_axes(const std::vector<Axis>& axes);

/// Opens `path` for reading. Throws InputError unless the file has a manifest.
ResultStore open_results(const std::filesystem::path& path);

/// Locks `path` for writing, as ResultStore::claim() does, and reports the store's warnings.
ResultStore open_output(const std::filesystem::path& path, bool overwrite,
                        const std::vector<std::filesystem::path>& inputs,
                        const WarningCallback& on_warning);

/// Whether `manifest` is to replace that of `store`; false if the store holds a larger study that
/// contains it. Throws InputError if writing the study would discard results or, unless
/// `allow_other_build`, if another build produced the results of an extension.
bool should_replace_manifest(const ResultStore& store, const std::filesystem::path& path,
                             StudyManifest& manifest, bool allow_other_build);

/// A scheduler that saves to `store`, whose sample sets it has verified against the current code.
Scheduler make_scheduler(const Catalogue& catalogue, ResultStore& store, const Plan& plan);

/// Submits `cell` to `scheduler`, unless `store` has its answer. With `needs_samples`, it also
/// submits a cell whose repetitions were not kept.
void submit_unless_answered(const Catalogue& catalogue, Scheduler& scheduler,
                            const ResultStore& store, PendingCell& cell,
                            bool needs_samples = false);

/// Returns `action()`, or throws CancelledError if it polls for cancellation after a request on
/// `stop`.
template <class Action>
auto call_cancellable(const std::stop_token& stop, const Action& action) {
  bool is_cancelled = false;
  const CancellationScope scope([&] {
    is_cancelled = stop.stop_requested();
    if (is_cancelled) throw CancelledError();
  });
  try {
    poll_cancellation();
    return action();
  } catch (const std::runtime_error&) {
    // Other code may have wrapped the exception to add context.
    if (is_cancelled) throw CancelledError();
    throw;
  }
}

}  // namespace sotto
