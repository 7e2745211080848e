// The inner loop's task: the forward transform of a few short lines, one in each lane of a vector.
// Every lane then does the same arithmetic, so any length and any layout is fully vectorised.
#pragma once

#include <cstdint>

namespace lamina::detail::cpu {

inline constexpr int most_fourier_lanes = 16;
// A butterfly of a prime radix costs its square.
inline constexpr int largest_radix = 127;

// Where the lines are. Offsets and strides count complex numbers.
struct LinePlaces {
  std::int64_t starts[most_fourier_lanes];
  std::int64_t stride;
};

struct FourierLines {
  int count;  // at most the loop's lanes
  std::int64_t length;
  const int* radices;  // their product is the length
  const void* roots;   // exp(-2πi k / length), for k below the length
  const void* source;
  void* target;  // may be the same lines
  LinePlaces from, to;
  // Swapping the real and imaginary parts before and after a transform makes it the inverse.
  bool swaps_parts;
  double scale;
  // If they are not null, term k of each line is multiplied by common_turns[k] and by its own lane
  // of lane_turns[k], which is a vector of real parts and one of imaginary parts.
  const void *common_turns, *lane_turns;
  void* workspace;  // 4 * length vectors
};

}  // namespace lamina::detail::cpu
