// How the library and generated C call each other.
#pragma once

#include <cstdint>

namespace lamina::detail::codegen {

inline constexpr const char* entry_name = "lamina_entry";

// What generated code is given. Each function returns non-zero, or null, if the run must stop.
struct Runtime {
  using Kernel = int (*)(Runtime*, void* arguments, std::int64_t begin, std::int64_t end);

  int (*library)(Runtime*, std::int64_t call, const std::int64_t* words);
  void* (*resize)(Runtime*, void* memory, std::int64_t bytes);
  int (*bad_index)(Runtime*, std::int64_t check, std::int64_t index, std::int64_t extent);
  // A negative grain is the exact length of the runs. One run of everything will always do.
  int (*share)(Runtime*, Kernel, void* arguments, std::int64_t count, std::int64_t grain);
};
using EntryPoint = int (*)(Runtime*, void* const* pointers, const std::int64_t* sizes);

// With a grain of at least this, threads take runs that start at its multiples, and split no
// vector.
inline constexpr std::int64_t run_alignment = 16;

}  // namespace lamina::detail::codegen
