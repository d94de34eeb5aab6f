#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace sotto {

/// Advises the kernel to back a large buffer with huge pages, which reduces TLB misses and page
/// faults.
/// \param start The start of a buffer that has not been written yet.
/// \param bytes The size of the buffer.
void prefer_huge_pages(void* start, std::size_t bytes);

/// A standard allocator that calls prefer_huge_pages() on each allocation.
template <class Item>
struct HugePageAllocator {
  using value_type = Item;

  HugePageAllocator() = default;
  /// Converts from an allocator of another type.
  template <class Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}

  /// Allocates uninitialised storage for `count` items.
  Item* allocate(std::size_t count) {
    Item* items = std::allocator<Item>().allocate(count);
    prefer_huge_pages(items, count * sizeof(Item));
    return items;
  }
  /// Frees `items`, which allocate(`count`) returned.
  void deallocate(Item* items, std::size_t count) {
    std::allocator<Item>().deallocate(items, count);
  }
  /// All instances are interchangeable.
  bool operator==(const HugePageAllocator& /*other*/) const = default;
};

/// A vector backed by huge pages, for buffers that may reach megabytes.
template <class Item>
using LargeVector = std::vector<Item, HugePageAllocator<Item>>;

/// Reserves capacity for `count` elements in `items`, which must be empty, and requests huge pages.
template <class Item>
void reserve_in_huge_pages(std::vector<Item>& items, std::size_t count) {
  items.reserve(count);
  prefer_huge_pages(items.data(), count * sizeof(Item));
}

}  // namespace sotto
