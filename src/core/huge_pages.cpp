#include "sotto/core/huge_pages.hpp"

#include <sys/mman.h>

namespace sotto {

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{1} << 21;
  // Only pages entirely inside the buffer, so that memory use does not grow. A failure only costs
  // speed.
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    ::madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace sotto
