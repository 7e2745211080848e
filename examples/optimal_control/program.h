// Hands a nonlinear program to Ipopt, with exact, sparse first and second derivatives.
#pragma once

#include <lamina/lamina.h>

#include <functional>

// Minimise cost(x), with constraints(x) == 0 and lower <= x <= upper.
struct Program {
  std::function<lamina::Tensor(lamina::Tensor)> cost, constraints;
  lamina::Tensor start, lower, upper;
};

// Throws if Ipopt does not converge.
lamina::Tensor solve_with_ipopt(const Program& program, int most_iterations);
