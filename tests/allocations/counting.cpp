#include "allocations/counting.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <future>
#include <new>

#include "cpu/runtime/buffers.h"

namespace lamina::test {
namespace {

constinit std::atomic<std::int64_t> allocations = 0, total_bytes = 0, held_bytes = 0,
                                    peak_bytes = 0;

// Sits just before each block, since operator delete is not always told a size.
struct alignas(std::max_align_t) Header {
  void* start;
  std::int64_t bytes;
};

void* counted_allocate(std::size_t size, std::size_t alignment) noexcept {
  const std::size_t offset = std::max(alignment, sizeof(Header));
  void* start = nullptr;
  if (size > PTRDIFF_MAX || posix_memalign(&start, offset, offset + size) != 0) return nullptr;
  void* block = static_cast<std::byte*>(start) + offset;
  const auto bytes = static_cast<std::int64_t>(size);
  static_cast<Header*>(block)[-1] = {start, bytes};

  ++allocations;
  total_bytes += bytes;
  const std::int64_t held = held_bytes += bytes;
  std::int64_t peak = peak_bytes;
  while (held > peak && !peak_bytes.compare_exchange_weak(peak, held)) continue;
  return block;
}

void counted_free(void* block) noexcept {
  if (!block) return;
  const Header header = static_cast<Header*>(block)[-1];
  held_bytes -= header.bytes;
  std::free(header.start);
}

void* or_throw(void* block) {
  if (!block) throw std::bad_alloc();
  return block;
}

}  // namespace

MemoryUse memory_use(const std::function<void()>& work) {
  const std::int64_t count = allocations, total = total_bytes, held = held_bytes;
  peak_bytes = held;
  work();
  return {allocations - count, total_bytes - total, peak_bytes - held, held_bytes - held};
}

MemoryUse cold_memory_use(const std::function<void()>& work) {
  return std::async(std::launch::async, [&] { return memory_use(work); }).get();
}

}  // namespace lamina::test

// These take the place of the library's own, whose cache of freed buffers would hide their reuse.
namespace lamina::detail::cpu {

void* allocate_buffer(std::size_t bytes) {
  return test::or_throw(test::counted_allocate(bytes, cache_line));
}
void free_buffer(void* buffer, std::size_t /*bytes*/) noexcept { test::counted_free(buffer); }

}  // namespace lamina::detail::cpu

// The array forms are left alone: they come in pairs, and the standard ones call these.
using lamina::test::counted_allocate, lamina::test::counted_free, lamina::test::or_throw;

void* operator new(std::size_t size) { return or_throw(counted_allocate(size, 1)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return or_throw(counted_allocate(size, static_cast<std::size_t>(alignment)));
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return counted_allocate(size, 1);
}
void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return counted_allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { counted_free(block); }
void operator delete(void* block, std::size_t) noexcept { counted_free(block); }
void operator delete(void* block, std::align_val_t) noexcept { counted_free(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { counted_free(block); }
