// Places a charge so that a particle, which it repels, lands at the origin. The outer derivative
// goes through the flight, whose length depends on the data and whose force is a derivative too.
#include "gradbench/descent.h"

namespace gradbench::particle {

constexpr double time_step = 0.1;

struct Particle {
  Tensor position, velocity;
  LAMINA_PYTREE(Particle, position, velocity);
};

// The squared distance from the origin at which the particle lands.
Tensor miss(const Tensor& w, Direction direction) {
  const Tensor movable = lm::stack({lm::tensor(10.0), 10.0 - w}), fixed = lm::tensor({10.0, 0.0});
  const Objective potential = [&](const Tensor& x) {
    return rsqrt(sum(square(x - movable))) + rsqrt(sum(square(x - fixed)));
  };
  const auto stays_aloft = [](const Particle& p) {
    return p.position[1] + time_step * p.velocity[1] > 0.0;
  };
  const auto fly = [&](const Particle& p) {
    return Particle{p.position + time_step * p.velocity,
                    p.velocity - time_step * gradient(direction, potential, p.position)};
  };
  const auto [x, v] =
      lm::while_loop(stays_aloft, fly, Particle{lm::tensor({0.0, 8.0}), lm::tensor({0.75, 0.0})});
  return square(x[0] - v[0] * x[1] / v[1]);
}

Tensor best_control(const Tensor& start, Direction outer, Direction inner) {
  const Objective objective = [&](const Tensor& w) { return miss(w, inner); };
  return minimise(outer, objective, start);
}

Eval eval() { return in_all_directions(best_control, "w"); }

}  // namespace gradbench::particle
