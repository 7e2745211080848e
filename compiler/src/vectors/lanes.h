// Note [lanes]. A vector loop has as many lanes as a register has doubles. If it computes mostly
// on 32-bit numbers along rows it has twice as many, and each of its 64-bit values takes a pair of
// registers. So has a light reduction, which then keeps two totals going. If it is too short for
// that many it has fewer.
#pragma once

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// A *step* is what each next lane adds to a register's value. This one means that it is a vector.
inline constexpr std::int64_t irregular = INT64_MIN;

// Of a pure statement or a `read`, from those of its operands.
std::int64_t step_of(const Module& module, const Statement& statement, std::int64_t a,
                     std::int64_t b, std::int64_t c);

// What is known of a loop's count.
struct Counts {
  std::int64_t least = 0, most = INT64_MAX;

  // A count that is known at all is one of the two.
  bool is_multiple_of(int lanes) const { return least % lanes == 0 && most % lanes == 0; }
};
Counts counts_of(const Module& module, Reg loop);

// 0 if the kernel has none but in the kernels that it holds.
Reg vector_loop_of(const Module& module, Reg kernel);

// For that count of the kernel's vector loop. A register holds `register_lanes` doubles.
int lanes_for(const Module& module, Reg kernel, std::int64_t count, int register_lanes);

}  // namespace lamina::detail::codegen
