// The problem that each tool gets: the area of a surface over a square grid of heights, with two
// triangles to a cell. Each tool finds one triangle of its Hessian.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <vector>

namespace surface {

inline std::vector<double> heights(int side) {
  std::vector<double> all(static_cast<std::size_t>(side) * side);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = std::sin(0.37 * static_cast<double>(i));
  return all;
}

// The triangle with a right angle at `corner`, without the factor of a half.
template <class T>
T area(const T& corner, const T& across, const T& along) {
  const T dx = across - corner, dy = along - corner;
  return sqrt(1.0 + dx * dx + dy * dy);
}

// An entry's share of a checksum that is the same for either triangle.
inline double checksum_term(std::int64_t row, std::int64_t column, double value) {
  return value * (2 + std::cos(static_cast<double>(row))) *
         (2 + std::cos(static_cast<double>(column)));
}

// Of the processor's time, which leaves out a compiler that `work` starts.
template <class Work>
double seconds_for(const Work& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

template <class Work>
double best_seconds_for(const Work& work) {
  double best = HUGE_VAL;
  for (int run = 0; run < 10; ++run) best = std::min(best, seconds_for(work));
  return best;
}

}  // namespace surface
