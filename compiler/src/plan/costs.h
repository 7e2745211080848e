// The numbers by which the compiler weighs its choices. None of them changes a result, but for
// rounding, so the fuzzer draws others at random.
#pragma once

#include "programs/program.h"

namespace lamina::detail::compiler {

struct Costs {
  // ---- Unrolling. See Note [short and long axes].

  // A tensor is separate scalars up to these. A longer vector is worth vector instructions.
  std::int64_t longest_scalar_axis = 12, most_scalars = 144;
  // In a larger tensor.
  static constexpr std::int64_t longest_unrolled_axis = 16;
  std::int64_t most_unrolled = 64;
  // The derivatives of small matrices go further, along axes up to `tiny_extent`.
  std::int64_t tiny_extent = 4, most_in_tiny_axes = 512;
  // Past either of these, an extent needs a reason to be unrolled. The first is for a whole
  // program.
  double most_unrolled_statements = 1500;
  std::int64_t most_streams = 7;
  // A bit for each extent that is a loop whatever the reasons.
  std::uint32_t always_looped = 0;
  // Fewer elements fill no vector.
  std::int64_t fewest_in_a_loop = 8;

  // ---- Fusion, in additions.

  // What costs no more than this is computed again sooner than stored.
  std::uint32_t most_repeated = 4;
  // One addition is done again for so many neighbours of a stencil sooner than stored.
  std::size_t most_shifts = 6;
  // These bound a loop nest's text, and the recursion that writes it.
  std::uint32_t most_fused = 12000, most_fused_depth = 200;
  // A tensor of more bytes does not stay in the cache while other work is done.
  double cached_bytes = 256 << 10;
  // Of a draw of random bits.
  std::uint32_t draw = 100;

  // ---- Vectors. See vectors/vectorise.h.

  // A loop that is too short for a register takes a narrower vector, down to this.
  int fewest_lanes = 4;
  // A loop keeps the lanes of 32-bit numbers if it has so many of them for each 64-bit one.
  int short_for_each_long = 1;
  // In statements. A shorter side does not repay a branch that is mispredicted.
  std::size_t shortest_rare_side = 40;
  // In vectors. From this length on, a stencil's first edge is widened to keep the rest aligned.
  std::int64_t shortest_aligned_stencil = 128;
};
extern constinit thread_local Costs costs;

// Whether it makes random bits.
bool is_draw(const Instruction& call);
// Of one element, in additions.
std::uint32_t cost_of(const Instruction& call);

}  // namespace lamina::detail::compiler
