// The numbers by which the compiler weighs its choices. None of them changes a result, but for
// rounding, so the fuzzer draws others at random.
#pragma once

#include "programs/program.h"

namespace lamina::detail::compiler {

struct Costs {
  // ---- Unrolling. See Note [loops and unrolled axes].

  // A tensor is separate scalars up to these. A longer vector is worth vector instructions.
  std::int64_t longest_scalar_axis = 12, most_scalars = 144;
  // In a larger tensor.
  static constexpr std::int64_t longest_unrolled_axis = 16;
  std::int64_t most_unrolled = 64;
  // The derivatives of small matrices go further, along axes up to `tiny_extent`.
  std::int64_t tiny_extent = 4, most_in_tiny_axes = 512;
  // Past either of these, an axis needs a reason to be unrolled. The first is for a whole
  // program.
  double most_unrolled_statements = 1500;
  std::int64_t most_streams = 7;
  // Each bit makes some families of axes loops, whatever the reasons.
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
  // NVRTC's time is not linear in a kernel's length.
  std::uint32_t most_fused_on_gpu = 1000;
  // A tensor of more bytes does not stay in the cache while other work is done.
  double cached_bytes = 256 << 10;
  // Of a draw of random bits.
  std::uint32_t draw = 100;
  // A stencil's edges are scalar code, so they must be a small part of their axis.
  std::int64_t longest_edge = 8, least_interior_ratio = 16;
  // A product is generated if two of its sides are this thin, or its depth is.
  std::int64_t thin_side = 12, thin_depth = 8;

  // ---- Blocks, in bytes. See Note [blocks].

  // A step that keeps less than this in use finds it in the cache anyway.
  double least_blocked_bytes = 1 << 20;
  // What a block keeps in use: as little as costs nothing, and no more than the second cache holds.
  double least_block_bytes = 128 << 10, most_block_bytes = 512 << 10;
  // The gain of a larger block falls by this power of its size. It may hold this share of the
  // whole.
  double oversize_power = 1.0 / 3, block_share_of_huge = 1.0 / 32;
  // Memory is slow to give shorter runs than the first, and scratch fills few vectors with the
  // second.
  double shortest_run_bytes = 2048, shortest_scratch_bytes = 256;
  // The traffic that costs as much as starting a kernel or a library call.
  double bytes_per_kernel = 512, bytes_per_call = 4096;
  // Of a byte that each block moves again, against one that is saved. One that a nest would read
  // again anyway counts for less.
  double repeat_weight = 2, reread_weight = 0.25;
  // Blocks must save the first share of what they touch, and grow no more once they keep the second
  // share of that saving.
  double least_saved_share = 0.25, ample_gain = 0.94;
  std::int64_t fewest_blocks = 4;
  std::size_t most_block_levels = 3, most_block_steps = 48, most_steps_passed = 12;

  // ---- Lanes, in operations on vectors.

  std::int64_t lanes = 8;  // of float64, and twice as many of float32
  // Starting a loop, and gathering a total or an argmax from its lanes.
  double loop_start = 4, total_of_lanes = 20, search_of_lanes = 60;
  // For each element of a result whose axes are put in another order.
  double new_layout_cost = 0.5;
  // Waiting for the last step's sum or extreme.
  double sum_latency = 8, extreme_latency = 14;
  // Waiting for a row of totals in memory. It takes longer if its last two vectors overlap.
  double row_latency = 20, ragged_row_latency = 80;
  // For an access that meets a new line of memory each time.
  double uncached_weight = 4;
  // Another order of the loops must cost less than this share of the plain one.
  double reordering_gain = 0.9;
  // A strided operand that is read this often is first copied along the lanes.
  double rereads_for_a_copy = 8;

  // ---- Threads.

  // In additions. A reduction has at most so many totals for threads to share out.
  std::int64_t least_thread_work = 1 << 19;
  static constexpr std::int64_t most_runs = 64;
  std::int64_t most_block_runs = 16;

  // ---- Vectors. See vectors/vectorise.h.

  // A loop that is too short for a register takes a narrower vector, down to this.
  int fewest_lanes = 4;
  // A loop keeps the lanes of 32-bit numbers if it has so many of them for each 64-bit one.
  int short_for_each_long = 1;
  // In statements. A shorter side does not repay a branch that is mispredicted.
  std::size_t shortest_rare_side = 40;
  // In vectors. From this length on, a stencil's first edge is widened to keep the rest aligned.
  std::int64_t shortest_aligned_stencil = 128;
  // A long reduction with so few statements would wait for its total, so it takes two vectors a
  // step.
  std::int64_t lightest_reduction = 6, fewest_paired_vectors = 16;

  // ---- Generated code.

  // All the edges of stencils that are fused, together.
  std::int64_t longest_edges = 64;
  // A reverse loop fetches slices of up to so many bytes, so many steps ahead.
  std::int64_t most_fetched_bytes = 2048, steps_fetched_ahead = 4;
  // From a stack that fits the cache, longer ones gain too little to repay their text.
  std::int64_t most_fetched_cached_bytes = 1024;
  // A function that does little but make so many library calls is not optimised.
  std::size_t fewest_listed_calls = 24, most_statements_for_a_call = 32;
  // Kernels count as such calls if it has so many.
  std::size_t fewest_listed_kernels = 200;
  // So many kernels that differ only in their sizes become one, which is given those.
  std::size_t smallest_family = 6;
  // Straight-line code runs on the interpreter. In one function, GCC takes seconds over the first
  // of these and a minute over the second.
  double many_statements = 12000, too_many_statements = 100000;
};
extern constinit thread_local Costs costs;

// Whether it makes random bits.
bool is_draw(const Instruction& call);
// Of one element, in additions, as far as it bears on computing it twice.
std::uint32_t cost_of(const Instruction& call);
// The same, as its time.
double operations_in(const Instruction& call);
// The number of elements, with a guess for symbolic extents.
double likely_count(const Shape& shape);

// Generated code adds in turn, not pairwise, and in float32 a sum of ones would stall at 2^24. So a
// float32 sum with more terms than this in a row is made in float64.
inline constexpr std::int64_t longest_float32_sum = 64;
DType total_dtype(const Instruction& reduction, DType dtype, Dim terms_in_a_row);

}  // namespace lamina::detail::compiler
