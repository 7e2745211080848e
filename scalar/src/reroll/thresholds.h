// The numbers by which a listing is re-rolled. None changes a result, but for rounding, so the
// fuzzer draws others at random.
#pragma once

#include <cstdint>

namespace lamina::detail::scalars {

struct Thresholds {
  // ---- The whole listing, in calls.

  // A shorter one compiles quickly as it is, and is faster so inside a vmap.
  std::uint32_t shortest_rerolled = 3000;
  // A schedule of so few operators is taken without trying every approach.
  std::uint32_t few_operators = 700;
  // One with fewer than these is not tried in the recorded order, which has few lanes.
  std::uint32_t many_operators = 1600;
  // A later approach must cost this many times less.
  double least_gain = 1.15;
  // With more operators than these, and one for so many calls, it has too little structure.
  std::uint32_t free_operators = 2000, calls_per_operator = 60;
  // A longer one is refused. Each takes some 90 bytes until it has been re-rolled.
  std::uint32_t most_calls = 50'000'000;
  // All the paths of one lifted function. More become a cond, which need not compute them all.
  std::uint32_t most_merged = 2000;

  // ---- Distances in the listing, in calls.

  // A value whose last use is within this belongs to one pass of one loop.
  std::uint32_t local_distance = 256;
  // Distances up to this tell the statements of a loop's body apart.
  std::uint32_t telling_distance = 32;
  // A sum that waits this long for its next term is an accumulator.
  std::uint32_t accumulator_distance = 64;

  // ---- Statements.

  // A statement accumulates, or ends its region, if that seems so once in so many times.
  std::uint32_t statement_odds = 8;
  // The fewest terms of a sum that is taken apart, in the three approaches to that.
  std::uint32_t short_reduction = 5, usual_reduction = 16, long_reduction = 256;
  // Up to so many regions in a row may take the variant of others that are this much more common.
  std::uint32_t most_strays = 32, stray_odds = 8;
  // A form with fewer calls may well belong to several loops.
  std::uint32_t telling_calls = 3;

  // ---- Regions and batches.

  // A region ends between this many calls and twice as many.
  std::uint32_t full_region = 96;
  // How far to look for other work that would widen a batch: in regions, and in batches.
  std::uint32_t most_blockers = 32, most_waiting = 16;
  // A batch takes all that are ready, if those are this many times more.
  std::uint32_t laggard_odds = 4;

  // ---- Loops.

  std::uint32_t fewest_repeats = 3, fewest_saved_operators = 200;
  // A step with several lanes takes as long to compile as so many more operators.
  std::uint32_t kernel_operators = 60;
  // How many earlier iterations one may read, and how many periods are tried at each step.
  std::uint32_t oldest_carry = 4, most_periods = 4;
  // More steps of one form than this share their carries and stacks.
  std::uint32_t most_separate_steps = 8;

  // ---- Reading.

  // An input in more slices than this is gathered.
  std::uint32_t most_pieces = 12;
  // Up to so many elements from one column are written into another that is read around them.
  std::uint32_t most_patches = 8;
  // Fewer elements are moved one by one.
  std::uint32_t shortest_vector = 8;
  // from_reals stacks fewer than this, so that the compiler keeps them as scalars.
  std::uint32_t fewest_packed = 145;
};
extern constinit thread_local Thresholds thresholds;

}  // namespace lamina::detail::scalars
