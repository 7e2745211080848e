// The inner loop's task: the forward transform of a few short lines, one in each lane of a vector.
// Every lane then does the same arithmetic, so any length and any layout is fully vectorised.
//
// Note [real signals]. A real signal of even length 2h is read as h complex numbers, each of two
// successive samples. Their transform Z holds those of the even and of the odd samples, tangled.
// With t = -i exp(-πi k / h), and a and b for Z[k] and the conjugate of Z[h - k], the signal's term
// k is (a + b + t (a - b)) / 2, and its term h - k is the conjugate of (a + b - t (a - b)) / 2.
// The same step with the conjugate of t is its transpose, and comes before an inverse transform.
// A signal of odd length is read as it is, with a gap of 0, and half of its spectrum is dropped.
#pragma once

#include <cstdint>

namespace lamina::detail::cpu {

inline constexpr int most_fourier_lanes = 16;
// A butterfly of a prime radix costs its square.
inline constexpr int largest_radix = 127;

// Distances count real numbers, so that any two of them can be read as a complex one.
struct Spacing {
  std::int64_t stride = 2;  // between the terms of a line
  std::int64_t gap = 1;     // from a real part to its imaginary part
};

// Where the lines are.
struct LinePlaces {
  std::int64_t starts[most_fourier_lanes];
  Spacing spacing;
};

// See Note [real signals].
struct Untangling {
  const void* turns;    // t, for k up to h / 2
  double inner_weight;  // multiplies all terms but 0 and h
  bool is_odd = false;  // then there are no turns
};

// For a line that is too long to be untangled in a lane. Pair i is terms i + 1 and h - i - 1, and
// terms 0 and h go with the first.
struct TangledLine {
  std::int64_t length;  // h
  const void* source;
  void* target;                               // may be the same line
  std::int64_t source_stride, target_stride;  // with a gap of 1
  bool inverse;
  Untangling untangling;
};

struct FourierLines {
  int count;  // at most the loop's lanes
  std::int64_t length;
  const int* radices;  // their product is the length
  const void* roots;   // exp(-2πi k / length), for k below the length
  const void* source;
  void* target;  // may be the same lines
  LinePlaces from, to;
  bool inverse;
  double scale;
  // If they are not null, term k of each line is multiplied by common_turns[k] and by its own lane
  // of lane_turns[k], which is a vector of real parts and one of imaginary parts.
  const void *common_turns, *lane_turns;
  // If it has turns, the signals are real, and their spectra have length + 1 terms.
  Untangling untangling;
  void* workspace;  // 4 * length + 2 vectors
};

}  // namespace lamina::detail::cpu
