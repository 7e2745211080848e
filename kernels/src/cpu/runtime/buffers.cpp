// malloc hands large blocks back to the system, and faulting their pages in again takes several
// times as long as the kernel that fills them. So large buffers are kept for reuse, up to a limit.
#include "cpu/runtime/buffers.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <new>

#include "support/locks.h"
#include "support/messages.h"
#include "support/sanitizer.h"

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

namespace lamina::detail::cpu {
namespace {

constexpr std::size_t smallest_cached = sanitizes_addresses ? SIZE_MAX : std::size_t{32} << 10;
constexpr std::size_t most_cached_bytes = std::size_t{512} << 20;
constexpr std::size_t most_cached_buffers = 1024;
constexpr std::size_t huge_page = std::size_t{2} << 20;

// There are eight sizes to each doubling, so that similar requests share buffers.
std::size_t rounded_size(std::size_t bytes) {
  const std::size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

// The aligned forms of operator new miss malloc's per-thread cache. So this asks for a little more,
// and notes the block's address just before the part that it returns. Null if there is no memory.
void* allocate_aligned(std::size_t bytes, std::size_t alignment) {
  if (sanitizes_addresses) return ::operator new(bytes, std::align_val_t{cache_line}, std::nothrow);
  auto* block = static_cast<std::byte*>(::operator new(bytes + alignment, std::nothrow));
  if (!block) return nullptr;
  void* buffer = block + (alignment - (reinterpret_cast<std::uintptr_t>(block) & (alignment - 1)));
  static_cast<void**>(buffer)[-1] = block;
  return buffer;
}

void free_aligned(void* buffer) {
  if (sanitizes_addresses) ::operator delete(buffer, std::align_val_t{cache_line});
  else ::operator delete(static_cast<void**>(buffer)[-1]);
}

void* allocate_fresh(std::size_t bytes) {
  if (bytes < 2 * huge_page) return allocate_aligned(bytes, cache_line);
  void* buffer = allocate_aligned(bytes, huge_page);
#ifdef MADV_HUGEPAGE
  if (buffer) madvise(buffer, bytes, MADV_HUGEPAGE);  // only advice, so a refusal is no error
#endif
  return buffer;
}

// It is never emptied at exit, because a static Tensor may be freed later still.
class BufferCache {
 public:
  // The newest of that size, which is the likeliest to be in the processor's cache. Or null.
  void* take(std::size_t bytes) {
    const BriefLock lock(mutex_);
    for (std::size_t i = count_; i-- > 0;)
      if (entries_[i].bytes == bytes) return remove(i);
    return nullptr;
  }

  void keep(void* buffer, std::size_t bytes) {
    if (bytes > most_cached_bytes) return free_aligned(buffer);
    const BriefLock lock(mutex_);
    while (count_ == most_cached_buffers || bytes_ + bytes > most_cached_bytes)
      free_aligned(remove(0));
    entries_[count_++] = {buffer, bytes};
    bytes_ += bytes;
  }

  void clear() {
    const BriefLock lock(mutex_);
    while (count_ > 0) free_aligned(remove(count_ - 1));
  }

 private:
  struct Entry {
    void* buffer;
    std::size_t bytes;
  };

  void* remove(std::size_t i) {
    const Entry entry = entries_[i];
    std::copy(entries_ + i + 1, entries_ + count_, entries_ + i);
    --count_;
    bytes_ -= entry.bytes;
    return entry.buffer;
  }

  std::mutex mutex_;
  Entry entries_[most_cached_buffers] = {};  // the oldest first
  std::size_t count_ = 0, bytes_ = 0;
};

constinit BufferCache cache;

}  // namespace

void* allocate_buffer(std::size_t bytes) {
  const bool cached = bytes >= smallest_cached;
  const std::size_t size = cached ? rounded_size(bytes) : bytes;
  if (void* buffer = cached ? cache.take(size) : nullptr) return buffer;
  if (void* buffer = allocate_fresh(size)) return buffer;
  cache.clear();
  if (void* buffer = allocate_fresh(size)) return buffer;
  fail<DeviceError>("the CPU is out of memory: ", bytes, " bytes could not be allocated.");
}

void free_buffer(void* buffer, std::size_t bytes) noexcept {
  if (bytes >= smallest_cached) cache.keep(buffer, rounded_size(bytes));
  else free_aligned(buffer);
}

}  // namespace lamina::detail::cpu
