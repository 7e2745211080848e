// Counts the memory that is handed out. Counts stand in for timings, which a busy machine would
// blur. Counting replaces the allocators, so these tests are a program of their own.
#pragma once

#include <cstdint>
#include <functional>

namespace lamina::test {

struct MemoryUse {
  std::int64_t allocations = 0;
  std::int64_t total_bytes = 0;  // of all allocations, freed or not
  std::int64_t peak_bytes = 0;   // the most that was held at once, beyond what was held before
  std::int64_t kept_bytes = 0;   // held at the end, beyond what was held before
};

// What all threads allocate while the work runs on this one.
MemoryUse memory_use(const std::function<void()>& work);
// The same on a new thread, whose pools are empty and so hide nothing.
MemoryUse cold_memory_use(const std::function<void()>& work);

}  // namespace lamina::test
