// The brachistochrone as an optimal-control problem: steer a sliding bead so that it reaches a
// point in the least time. The duration is an unknown of every step, which gives the Jacobian a
// dense column and the Hessian a dense row. The exact answer is a cycloid.
#include <cmath>
#include <iostream>
#include <numbers>

#include "plot.h"
#include "program.h"

namespace {

namespace lm = lamina;
using lm::Tensor;
using std::numbers::pi;

constexpr std::int64_t steps = 500, nodes = steps + 1;
constexpr double gravity = 9.81, unbounded = 1e20;
constexpr int most_iterations = 60;

struct Path {
  Tensor states;  // [nodes, 3]: distance across, depth and speed
  Tensor angles;  // the control, from straight down
  Tensor duration;
  LAMINA_PYTREE(Path, states, angles, duration);
};

Tensor rates(const Tensor& state, const Tensor& angle) {
  return lm::stack({state[2] * sin(angle), state[2] * cos(angle), gravity * cos(angle)});
}

// The trapezoidal rule's defects, and then the conditions at both ends.
Tensor constraints(const Path& path) {
  const Tensor slopes = lm::vmap(rates)(path.states, path.angles);
  const Tensor gains =
      (narrow(slopes, 0, 0, steps) + narrow(slopes, 0, 1, steps)) * (path.duration / (2 * steps));
  return lm::cat({flatten(diff(path.states, {.dim = 0}) - gains), path.states[0],
                  path.states(steps, lm::slice(0, 2)) - lm::tensor({pi, 2.0})});
}

Tensor everywhere(double state, double angle, double duration) {
  return lm::ravel(
             Path{lm::full({nodes, 3}, state), lm::full({nodes}, angle), lm::tensor(duration)})
      .first;
}

void draw(const Path& path) {
  const Tensor turn = lm::linspace(0.0, pi, 100), shown = path.states[lm::slice(0, nodes, 20)];
  const plot::Chart chart{
      "The quickest slide",
      "distance across (m)",
      "height (m)",
      {{"the cycloid", (turn - sin(turn)).to_vector(), (cos(turn) - 1).to_vector()},
       {"the bead, at equal times", select(shown, 1, 0).to_vector(),
        (-select(shown, 1, 1)).to_vector(), true}},
      true};
  plot::save("optimal_control.svg", to_svg(chart));
}

}  // namespace

int main() try {
  const Tensor progress = lm::linspace(0.0, 1.0, nodes);
  const Path straight{unsqueeze(progress, 1) * lm::tensor({pi, 2.0, 6.0}), lm::ones({nodes}),
                      lm::tensor(1.2)};
  const auto raveled = lm::ravel(straight);
  const auto& as_path = raveled.second;
  const Path best = as_path(
      solve_with_ipopt({.cost = [&](const Tensor& x) { return as_path(x).duration; },
                        .constraints = [&](const Tensor& x) { return constraints(as_path(x)); },
                        .start = raveled.first,
                        .lower = everywhere(-unbounded, -pi, 0.1),
                        .upper = everywhere(unbounded, pi, unbounded)},
                       most_iterations));

  const double exact = pi / std::sqrt(gravity), found = best.duration.item();
  const double depth_error = amax(abs(select(best.states, 1, 1) - (1 - cos(pi * progress)))).item();
  std::cout << "least time " << found << " s, against " << exact << " s for the cycloid\n"
            << "largest error in depth " << depth_error << " m\n";
  draw(best);
  return std::abs(found - exact) < 1e-5 && depth_error < 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
