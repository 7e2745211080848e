// Scalar codes of the kinds that a trace re-rolls. Each has a size, and an input of that length.
#pragma once

#include <random>

#include "support/checks.h"

namespace scalar_loops {

using lamina::Real;
using Reals = std::vector<Real>;

inline Real sum_of_squares(const Reals& values) {
  Real total = 0;
  for (const Real& each : values) total += each * each;
  return total;
}

inline Real rod(const Reals& start) {
  Reals now = start, next = start;
  for (int step = 0; step < 12; ++step) {
    for (std::size_t i = 1; i + 1 < now.size(); ++i)
      next[i] = now[i] + 0.1 * now[i] * (now[i - 1] - 2 * now[i] + now[i + 1]);
    now.swap(next);
  }
  return sum_of_squares(now);
}

// Periodic, with a source in one cell.
inline Real membrane(const Reals& start) {
  const int columns = 20, rows = static_cast<int>(start.size()) / columns;
  const auto at = [&](int i, int j) {
    return (i + rows) % rows * columns + (j + columns) % columns;
  };
  Reals now = start, before = start;
  for (int step = 0; step < 8; ++step) {
    for (int i = 0; i < rows; ++i)
      for (int j = 0; j < columns; ++j)
        before[at(i, j)] =
            1.2 * now[at(i, j)] - before[at(i, j)] +
            0.2 * (now[at(i - 1, j)] + now[at(i + 1, j)] + now[at(i, j - 1)] + now[at(i, j + 1)]);
    before[at(rows / 2, 7)] += std::sin(step);
    now.swap(before);
  }
  return sum_of_squares(now);
}

// Bars and triangles among nodes that are numbered at random.
inline Real mesh(const Reals& u) {
  std::mt19937 random(1);
  Reals residual(u.size(), 0);
  for (std::size_t element = 0; element < 4 * u.size(); ++element) {
    const std::size_t a = random() % u.size(), b = random() % u.size(), c = random() % u.size();
    const bool is_bar = random() % 2 == 0;
    const Real flux = is_bar ? sin(u[a] - u[b]) : u[c] * (u[a] - u[b]) / (1 + u[a] * u[b]);
    residual[a] += flux;
    residual[b] -= flux;
  }
  return sum_of_squares(residual);
}

inline Real pair_forces(const Reals& x) {
  const std::size_t count = x.size() / 4;
  Reals force(count, 0);
  for (std::size_t i = 0; i < count; ++i)
    for (std::size_t j = i + 1; j < count; ++j) {
      const Real gap = x[i] - x[j], push = gap / (0.5 + gap * gap);
      force[i] += push;
      force[j] -= push;
    }
  return sum_of_squares(force);
}

inline Real many_chains(const Reals& starts) {
  Reals ends;
  for (Real level : starts) {
    for (int step = 0; step < 120; ++step) level *= 1 + 0.001 * std::cos(step) * starts[0];
    ends.push_back(level);
  }
  return sum_of_squares(ends);
}

inline Real one_chain(const Reals& x) {
  Real variance = x[0], loss = 0;
  for (std::size_t step = 0; step < 8 * x.size(); ++step) {
    const Real error = std::sin(step) - x[1];
    loss += log(variance) + error * error / variance;
    variance = x[2] + 0.1 * error * error + 0.5 * x[3] * variance;
  }
  return loss;
}

// Gauss-Seidel, whose cells each wait for the last.
inline Real sweeps(const Reals& load) {
  const std::size_t columns = 20;
  Reals u = load;
  for (int sweep = 0; sweep < 6; ++sweep)
    for (std::size_t i = columns; i + columns < u.size(); ++i)
      u[i] = 0.25 * (u[i - 1] + u[i + 1] + u[i - columns] + u[i + columns]) + 0.1 * load[i];
  return sum_of_squares(u);
}

// Statements at random, with no loop to find.
inline Real tangle(const Reals& x) {
  std::mt19937 random(2);
  Reals v(x.begin(), x.begin() + 10);
  for (std::size_t i = 0; i < 20 * x.size(); ++i) {
    Real& a = v[random() % v.size()];
    const Real b = v[random() % v.size()];
    switch (random() % 3) {
      case 0: a = 0.99 * a + 0.01 * b * b; break;
      case 1: a = a + 0.01 * sin(b); break;
      default: a = a - 0.01 * tanh(a - b);
    }
  }
  return sum_of_squares(v);
}

inline auto on_reals(Real (*code)(const Reals&)) {
  return [code](const lamina::Tensor& x) { return code(to_reals(x)).tensor(); };
}

inline lamina::Tensor input_of_size(int size) {
  return 0.8 + 0.3 * sin(1.3 * lamina::arange(size));
}

// In nested bodies too.
inline std::size_t node_count(const lamina::Graph& graph) {
  std::size_t count = 0;
  for (const lamina::Node& node : graph.nodes()) {
    ++count;
    for (const lamina::Graph& body : node.subgraphs()) count += node_count(body);
  }
  return count;
}

}  // namespace scalar_loops
