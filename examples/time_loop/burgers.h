// A solver that knows nothing of Lamina: Burgers' equation with a little viscosity, on a periodic
// row of cells, with slopes limited by minmod.
#pragma once

#include <cmath>
#include <vector>

namespace burgers {

template <class T>
T minmod(const T& a, const T& b) {
  using std::abs;
  if (a * b <= 0.0) return T(0.0);
  return abs(a) < abs(b) ? a : b;
}

// Godunov's flux between two states.
template <class T>
T flux(const T& left, const T& right) {
  const T from_left = left > 0.0 ? T(0.5 * left * left) : T(0.0);
  const T from_right = right < 0.0 ? T(0.5 * right * right) : T(0.0);
  return from_left > from_right ? from_left : from_right;
}

template <class T>
void step(std::vector<T>& u, const T& viscosity, double dt) {
  const std::size_t n = u.size();
  const double dx = 1.0 / static_cast<double>(n);
  std::vector<T> slope(n), through(n);  // through the face on each cell's right
  for (std::size_t i = 0; i < n; ++i)
    slope[i] = minmod<T>(u[i] - u[(i + n - 1) % n], u[(i + 1) % n] - u[i]);
  for (std::size_t i = 0; i < n; ++i) {
    const std::size_t j = (i + 1) % n;
    through[i] =
        flux<T>(u[i] + 0.5 * slope[i], u[j] - 0.5 * slope[j]) - viscosity * (u[j] - u[i]) / dx;
  }
  for (std::size_t i = 0; i < n; ++i) u[i] -= dt / dx * (through[i] - through[(i + n - 1) % n]);
}

template <class T>
T energy(const std::vector<T>& u) {
  T total = 0.0;
  for (const T& value : u) total += 0.5 * value * value;
  return total / static_cast<double>(u.size());
}

}  // namespace burgers
