// Sample sets whose repetitions were computed with different math libraries.

#include "storage/store_support.hpp"
#include "study/questions/power_trial.hpp"
#include "support/catch.hpp"
#include "support/simulating.hpp"

namespace sotto {
namespace {

TEST_CASE("ties are preserved across a change of rounding, also after the file is reopened") {
  constexpr std::int64_t kRepetitions = 1000;
  const PowerTrial trial(Catalogue::standard(), cell("rotated-laplace"));
  const bool is_mixed = GENERATE(true, false);
  const store_test::TemporaryPaths paths;
  {
    ResultStore store = ResultStore::claim(paths.file, false);
    for (const Role role : {Role::calibration, Role::null}) {
      const WorkItem work_item = trial.piece(role, kRepetitions);
      const std::string key = work_item.set->key();
      // The top quarter of the values are tied, so a test of size 0.05 must randomise there.
      const double unit = role == Role::null ? 0.1 * (1 + 1e-12) : 0.1;
      std::vector<double> values(kRepetitions);
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = unit * static_cast<double>(i % 4);
      store.declare({key, 1, 7, 0.5});
      store.append(key, work_item.block, values);
      store.checkpoint();
      CHECK_THROWS_AS(store.declare({key, 1, 8, 0.5 + 1e-7}), InputError);
      if (is_mixed && role == Role::calibration) store.declare({key, 1, 8, 0.5 + 1e-12});
    }
    store.checkpoint();
  }
  const ResultStore store = ResultStore::open(paths.file);
  const auto [statistics, calibration] = trial.calibrate(store, kRepetitions);
  const double size =
      calibration.rate(statistics.read(trial.piece(Role::null, kRepetitions)), 0.05);
  CHECK(std::abs(size - (is_mixed ? 0.05 : 0.25)) < 1e-3);
}

}  // namespace
}  // namespace sotto
