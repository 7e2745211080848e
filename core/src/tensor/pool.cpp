#include "tensor/pool.h"

#include <new>
#include <utility>

#include "support/sanitizer.h"

namespace lamina::detail {

constinit thread_local FreeList free_lists[2];

namespace {

constexpr std::int32_t blocks_kept = sanitizes_addresses ? 0 : 1 << 15;  // at most 12 MB a thread

struct ThreadPool {
  ThreadPool() {
    for (FreeList& list : free_lists) list.room = blocks_kept;
  }
  ~ThreadPool() {
    for (FreeList& list : free_lists) {
      while (list.head) ::operator delete(std::exchange(list.head, list.head->next));
      list.room = 0;
    }
  }
};

}  // namespace

void* allocate_new_block(BlockSize size) {
  static thread_local const ThreadPool pool;
  return ::operator new(bytes_of(size));
}

}  // namespace lamina::detail
