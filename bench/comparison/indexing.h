// Gradients of loops that index a long vector inside a cond or an inner loop.
#pragma once

#include <stdexcept>

#include "comparison/workloads.h"

namespace bench {

inline Tensor reads_in_cond(const Tensor& x) {
  const auto step = [&](const Tensor& i, const Tensor& total) {
    return lib::cond(
        x[i] > 0, [&] { return total + sin(x[i]); }, [&] { return total; });
  };
  return lib::fori_loop(x.size(0), step, 0.0);
}

inline Tensor writes_in_cond(const Tensor& x) {
  const auto step = [](const Tensor& i, const Tensor& y) {
    const auto write = [&](Tensor z) {
      z.at(i + 1) += 0.5 * sin(z[i]);
      return z;
    };
    return lib::cond(
        y[i] > 0, write, [](const Tensor& z) { return z; }, y);
  };
  return sum(lib::fori_loop(x.size(0) - 1, step, x));
}

inline Tensor reads_in_loop(const Tensor& x) {
  const auto step = [&](const Tensor& i, const Tensor& total) {
    return lib::fori_loop(
        2, [&](const Tensor& j, const Tensor& t) { return t + sin(x[i + j]); }, total);
  };
  return lib::fori_loop(x.size(0) - 1, step, 0.0);
}

// The inner loop takes one step or two.
inline Tensor writes_in_while_loop(const Tensor& x) {
  const auto step = [](const Tensor& i, const Tensor& y) {
    const auto write = [&](const Tensor& j, Tensor z) {
      z.at(i + j + 1) += 0.2 * sin(z[i]);
      return z;
    };
    return lib::fori_loop(remainder(i, 2) + 1, write, y);
  };
  return sum(lib::fori_loop(x.size(0) - 2, step, x));
}

// Sizes: the vector's length, and whether to compile. Forward mode checks the answer.
inline Workload indexing_gradient(Tensor (*f)(const Tensor&)) {
  return [f](const Extents& sizes, Generator& random) -> Work {
    const Tensor x = random.reals({sizes.at(0)}), direction = random.reals({sizes.at(0)});
    std::function<Tensor(const Tensor&)> gradient = lib::grad(f);
    if (sizes.at(1) != 0) gradient = lib::jit(lib::grad(f));
    if (!allclose(dot(gradient(x), direction), lib::jvp(f, x, direction).second, 1e-9, 1e-9))
      throw std::logic_error("the gradient is wrong");
    return [=] {
      gradient(x);
      return Results{};
    };
  };
}

inline Workloads indexing_workloads() {
  return {{"reads_in_cond", indexing_gradient(reads_in_cond)},
          {"writes_in_cond", indexing_gradient(writes_in_cond)},
          {"reads_in_loop", indexing_gradient(reads_in_loop)},
          {"writes_in_while_loop", indexing_gradient(writes_in_while_loop)}};
}

}  // namespace bench
