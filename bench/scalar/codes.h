// More scalar codes in the form of the reference folder's programs.h: templates over T, with plain
// loops, that know no AD tool. None branches on its input. At the default sizes each makes about
// 10^6 operations.
#pragma once
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

namespace codes {

// Between -1 and 1, with no short period.
inline double ripple(int i) { return std::sin(1.3 * i + 0.5 * std::cos(0.37 * i)); }

// Velocity-Verlet steps of a Lennard-Jones cluster, and then its kinetic energy. The inputs are the
// positions, then the velocities.
struct Molecules {
  static constexpr const char* name = "molecules";
  int atoms = 96, steps = 8;

  std::vector<double> input() const {
    const int side = static_cast<int>(std::ceil(std::cbrt(atoms)));
    std::vector<double> state(6 * atoms);
    for (int i = 0; i < atoms; ++i) {
      const int site[3] = {i % side, i / side % side, i / (side * side)};
      for (int k = 0; k < 3; ++k) {
        state[3 * i + k] = 1.15 * site[k] + 0.04 * ripple(3 * i + k);
        state[3 * (atoms + i) + k] = 0.3 * ripple(7 * i + 2 * k);
      }
    }
    return state;
  }

  template <class T>
  std::vector<T> forces(const std::vector<T>& x) const {
    std::vector<T> force(3 * atoms, T(0.0));
    for (int i = 0; i < atoms; ++i)
      for (int j = i + 1; j < atoms; ++j) {
        T d[3];
        for (int k = 0; k < 3; ++k) d[k] = x[3 * i + k] - x[3 * j + k];
        const T inverse2 = 1.0 / (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
        const T inverse6 = inverse2 * inverse2 * inverse2;
        const T strength = 24.0 * inverse2 * inverse6 * (2.0 * inverse6 - 1.0);
        for (int k = 0; k < 3; ++k) {
          const T push = strength * d[k];
          force[3 * i + k] += push;
          force[3 * j + k] -= push;
        }
      }
    return force;
  }

  template <class T>
  T operator()(const std::vector<T>& state) const {
    const double dt = 0.004;
    const int n = 3 * atoms;
    std::vector<T> x(state.begin(), state.begin() + n), v(state.begin() + n, state.end());
    std::vector<T> force = forces(x);
    for (int step = 0; step < steps; ++step) {
      for (int i = 0; i < n; ++i) {
        v[i] += 0.5 * dt * force[i];
        x[i] += dt * v[i];
      }
      force = forces(x);
      for (int i = 0; i < n; ++i) v[i] += 0.5 * dt * force[i];
    }
    T energy = 0.0;
    for (int i = 0; i < n; ++i) energy += 0.5 * v[i] * v[i];
    return energy;
  }
};

// A distorted grid of side x side cells, each of area about 1, of which a random half are cut into
// triangles. The nodes are numbered at random, and an element lists its own anticlockwise.
struct Mesh {
  std::vector<std::array<double, 2>> points;
  std::vector<std::vector<int>> elements;
  std::vector<std::array<int, 2>> boundary;

  explicit Mesh(int side) : points((side + 1) * (side + 1)) {
    std::mt19937 random(1);
    std::vector<int> numbers(points.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    // Unlike std::shuffle, this gives one mesh with every standard library.
    for (std::size_t i = numbers.size(); i > 1; --i)
      std::swap(numbers[i - 1], numbers[random() % i]);
    const auto node = [&](int i, int j) { return numbers[i + (side + 1) * j]; };

    for (int j = 0; j <= side; ++j)
      for (int i = 0; i <= side; ++i)
        points[node(i, j)] = {i + 0.15 * ripple(node(i, j)), j + 0.15 * ripple(3 * node(i, j))};
    for (int j = 0; j < side; ++j)
      for (int i = 0; i < side; ++i) {
        const int a = node(i, j), b = node(i + 1, j), c = node(i + 1, j + 1), d = node(i, j + 1);
        if (random() % 2) {
          elements.push_back({a, b, c, d});
        } else {
          elements.push_back({a, b, c});
          elements.push_back({a, c, d});
        }
      }
    for (int i = 0; i < side; ++i)
      for (const int edge : {0, side}) {
        boundary.push_back({node(i, edge), node(i + 1, edge)});
        boundary.push_back({node(edge, i), node(edge, i + 1)});
      }
  }
};

// Explicit steps of nonlinear heat conduction by finite elements, in a plate that radiates from its
// edges. The inputs are the nodes' temperatures.
struct HeatedPlate {
  static constexpr const char* name = "heated_plate";
  int side = 48, steps = 5;
  Mesh mesh{side};

  // An element's shape functions and their gradients at one quadrature point.
  struct Sample {
    double weight, shape[4], dx[4], dy[4];
  };

  // A triangle has one point, and a quadrilateral Gauss's four.
  Sample sample(const std::vector<int>& nodes, int point) const {
    Sample at{0.5, {1.0 / 3, 1.0 / 3, 1.0 / 3}, {}, {}};
    double dr[4] = {-1, 1, 0}, ds[4] = {-1, 0, 1};
    if (nodes.size() == 4) {
      const double corner_r[4] = {-1, 1, 1, -1}, corner_s[4] = {-1, -1, 1, 1};
      const double r = corner_r[point] / std::sqrt(3.0), s = corner_s[point] / std::sqrt(3.0);
      at.weight = 1;
      for (int a = 0; a < 4; ++a) {
        at.shape[a] = (1 + corner_r[a] * r) * (1 + corner_s[a] * s) / 4;
        dr[a] = corner_r[a] * (1 + corner_s[a] * s) / 4;
        ds[a] = corner_s[a] * (1 + corner_r[a] * r) / 4;
      }
    }
    double xr = 0, xs = 0, yr = 0, ys = 0;
    for (std::size_t a = 0; a < nodes.size(); ++a) {
      const auto [x, y] = mesh.points[nodes[a]];
      xr += dr[a] * x, xs += ds[a] * x, yr += dr[a] * y, ys += ds[a] * y;
    }
    const double jacobian = xr * ys - xs * yr;
    at.weight *= jacobian;
    for (std::size_t a = 0; a < nodes.size(); ++a) {
      at.dx[a] = (ys * dr[a] - yr * ds[a]) / jacobian;
      at.dy[a] = (xr * ds[a] - xs * dr[a]) / jacobian;
    }
    return at;
  }

  static int point_count(const std::vector<int>& nodes) { return nodes.size() == 4 ? 4 : 1; }

  std::vector<double> lumped_masses() const {
    std::vector<double> mass(mesh.points.size());
    for (const std::vector<int>& nodes : mesh.elements)
      for (int point = 0; point < point_count(nodes); ++point) {
        const Sample at = sample(nodes, point);
        for (std::size_t a = 0; a < nodes.size(); ++a) mass[nodes[a]] += at.weight * at.shape[a];
      }
    return mass;
  }

  std::vector<double> input() const {
    std::vector<double> u;
    u.reserve(mesh.points.size());
    for (const auto& [x, y] : mesh.points) u.push_back(1 + 0.4 * std::sin(x / 2) * std::cos(y / 3));
    return u;
  }

  template <class T>
  std::vector<T> residual(const std::vector<T>& u) const {
    std::vector<T> loss(u.size(), T(0.0));
    for (const std::vector<int>& nodes : mesh.elements)
      for (int point = 0; point < point_count(nodes); ++point) {
        const Sample at = sample(nodes, point);
        T value = 0.0, ux = 0.0, uy = 0.0;
        for (std::size_t a = 0; a < nodes.size(); ++a) {
          value += at.shape[a] * u[nodes[a]];
          ux += at.dx[a] * u[nodes[a]];
          uy += at.dy[a] * u[nodes[a]];
        }
        const T conductance = at.weight * (1.0 + 0.5 * value * value);
        for (std::size_t a = 0; a < nodes.size(); ++a)
          loss[nodes[a]] += conductance * (at.dx[a] * ux + at.dy[a] * uy);
      }
    for (const auto& [a, b] : mesh.boundary) {
      const double length =
          std::hypot(mesh.points[a][0] - mesh.points[b][0], mesh.points[a][1] - mesh.points[b][1]);
      const T mean = 0.5 * (u[a] + u[b]);
      const T radiated = 0.1 * length * (mean * mean * mean * mean - 0.2);
      loss[a] += radiated;
      loss[b] += radiated;
    }
    return loss;
  }

  template <class T>
  T operator()(const std::vector<T>& start) const {
    const double dt = 0.02;
    const std::vector<double> mass = lumped_masses();
    std::vector<T> u = start;
    for (int step = 0; step < steps; ++step) {
      const std::vector<T> loss = residual(u);
      for (std::size_t i = 0; i < u.size(); ++i) u[i] -= dt / mass[i] * loss[i];
    }
    T total = 0.0;
    for (std::size_t i = 0; i < u.size(); ++i) total += mass[i] * (u[i] - 1.0) * (u[i] - 1.0);
    return total;
  }
};

// Leapfrog steps of the 2-d wave equation, and the misfit of what a line of receivers hears. The
// inputs are the cells' wave speeds.
struct Wave {
  static constexpr const char* name = "wave";
  int side = 48, steps = 60;

  std::vector<double> input() const {
    std::vector<double> speed(side * side);
    for (int i = 0; i < side * side; ++i) speed[i] = 1 + 0.1 * ripple(i);
    return speed;
  }

  template <class T>
  T operator()(const std::vector<T>& speed) const {
    const double dt = 0.5;
    const int width = side + 2;  // with a ghost cell at each end
    const auto at = [&](int row, int column) { return (row + 1) * width + column + 1; };
    std::vector<T> courant2(side * side);
    for (int i = 0; i < side * side; ++i) courant2[i] = dt * dt * speed[i] * speed[i];

    std::vector<T> before(width * width, T(0.0)), now = before, next = before;
    T misfit = 0.0;
    for (int step = 0; step < steps; ++step) {
      for (int i = 0; i < side; ++i) {  // a free surface on top, and three rigid walls
        now[at(-1, i)] = -now[at(0, i)];
        now[at(side, i)] = now[at(side - 1, i)];
        now[at(i, -1)] = now[at(i, 0)];
        now[at(i, side)] = now[at(i, side - 1)];
      }
      for (int row = 0; row < side; ++row)
        for (int column = 0; column < side; ++column) {
          const int c = at(row, column);
          const T laplacian =
              now[c - 1] + now[c + 1] + now[c - width] + now[c + width] - 4.0 * now[c];
          next[c] = 2.0 * now[c] - before[c] + courant2[row * side + column] * laplacian;
        }
      const double phase = 0.25 * (step - 8);  // of a Ricker wavelet
      next[at(side / 4, side / 2)] += (1 - 2 * phase * phase) * std::exp(-phase * phase);
      for (int column = 1; column < side; column += 3) {
        const T error = next[at(1, column)] - 0.01 * ripple(step * side + column);
        misfit += 0.5 * error * error;
      }
      before.swap(now);
      now.swap(next);
    }
    return misfit;
  }
};

// One long chain: RK4 steps of a food chain of three species, and their misfit to a census at every
// tenth step. The inputs are the three first populations, then the six parameters.
struct FoodChain {
  static constexpr const char* name = "food_chain";
  int steps = 10'000;

  std::vector<double> input() const { return {0.8, 0.2, 8, 5, 2, 0.4, 0.1, 2, 0.01}; }

  template <class T>
  static std::array<T, 3> rates(const std::array<T, 3>& y, const T* p) {
    const T grazed = p[0] * y[0] * y[1] / (1.0 + p[1] * y[0]);
    const T hunted = p[3] * y[1] * y[2] / (1.0 + p[4] * y[1]);
    return {y[0] * (1.0 - y[0]) - grazed, grazed - hunted - p[2] * y[1], hunted - p[5] * y[2]};
  }

  template <class T>
  T operator()(const std::vector<T>& x) const {
    const double dt = 50.0 / steps;
    const T* parameters = &x[3];
    std::array<T, 3> y{x[0], x[1], x[2]}, trial;
    T misfit = 0.0;
    for (int step = 1; step <= steps; ++step) {
      const std::array<T, 3> k1 = rates(y, parameters);
      for (int i = 0; i < 3; ++i) trial[i] = y[i] + 0.5 * dt * k1[i];
      const std::array<T, 3> k2 = rates(trial, parameters);
      for (int i = 0; i < 3; ++i) trial[i] = y[i] + 0.5 * dt * k2[i];
      const std::array<T, 3> k3 = rates(trial, parameters);
      for (int i = 0; i < 3; ++i) trial[i] = y[i] + dt * k3[i];
      const std::array<T, 3> k4 = rates(trial, parameters);
      for (int i = 0; i < 3; ++i) y[i] += dt / 6 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
      if (step % 10 == 0) {
        const double census[3] = {0.75, 0.15, 9};
        for (int i = 0; i < 3; ++i) {
          const T error = y[i] - census[i] * (1 + 0.1 * ripple(step + i));
          misfit += error * error;
        }
      }
    }
    return misfit;
  }
};

using All = std::tuple<Molecules, HeatedPlate, Wave, FoodChain>;

}  // namespace codes
