#include "engine/sample_store.hpp"

#include "stats/calibration.hpp"

namespace sotto {

SortedSample SampleStore::sorted(const std::string& key, RepetitionRange block) const {
  return SortedSample(read(key, block));
}

}  // namespace sotto
