// Memory by lifetimes. A buffer lives from its statement to the last one in the same block that
// uses it, or any pointer that came from it.
#pragma once

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

inline constexpr std::int64_t arena_alignment = 64;

// Of an arena's memory, once a buffer is dead.
enum class Reuse : std::uint8_t { freely, never };

struct ArenaBytes {
  std::int64_t shared = 0;      // in the arena that is an argument
  std::int64_t per_thread = 0;  // in the largest that a kernel makes for itself
};

// Gives each `buffer` its offset. An arena that is made by `resize` gets its size. Each of `owned`,
// and each such arena, is freed after its last use.
ArenaBytes assign_memory(Module& module, const std::vector<Reg>& owned, Reuse reuse);

}  // namespace lamina::detail::codegen
