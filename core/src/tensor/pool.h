// Recycles the fixed-size blocks that nodes live in, so that a scalar operator calls no malloc.
//
// Each block is a heap allocation of its own, and a thread keeps those that it frees. So a block
// may be freed on any thread, also after the one that made it has ended.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lamina::detail {

enum class BlockSize : std::uint8_t { small, large };
constexpr std::size_t bytes_of(BlockSize size) { return size == BlockSize::small ? 136 : 248; }

struct FreeBlock {
  FreeBlock* next;
};
struct FreeList {
  FreeBlock* head = nullptr;
  std::int32_t room = 0;  // 0 until the thread's clean-up is registered, and after it has run
};
extern constinit thread_local FreeList free_lists[2];

void* allocate_new_block(BlockSize size);

inline void* allocate_block(BlockSize size) {
  FreeList& list = free_lists[static_cast<std::size_t>(size)];
  FreeBlock* block = list.head;
  if (!block) return allocate_new_block(size);
  list.head = block->next;
  ++list.room;
  return block;
}

inline void free_block(void* block, BlockSize size) noexcept {
  FreeList& list = free_lists[static_cast<std::size_t>(size)];
  if (list.room == 0) return ::operator delete(block);
  --list.room;
  static_cast<FreeBlock*>(block)->next = list.head;
  list.head = static_cast<FreeBlock*>(block);
}

}  // namespace lamina::detail
