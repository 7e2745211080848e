// A Gaussian mixture's log posterior, and its gradient in the four parameters.
#include "objectives/gmm.h"

#include "gradbench/eval.h"

namespace gradbench {
namespace {

template <class F>
auto run(const F& f, const Input& input, Timer& timer) {
  const bench::gmm::Prior prior = {.m = input["m"].integer(), .gamma = input["gamma"].real()};
  return timer.run(f, input["alpha"].tensor(), input["mu"].tensor(), input["q"].tensor(),
                   input["l"].tensor(), input["x"].tensor(), prior);
}

Output objective(const Input& input, Timer& timer) {
  return run(bench::gmm::objective, input, timer);
}

Output jacobian(const Input& input, Timer& timer) {
  const auto [alpha, mu, q, l] = run(lm::grad<0, 1, 2, 3>(bench::gmm::objective), input, timer);
  return {{"/alpha", alpha}, {"/mu", mu}, {"/q", q}, {"/l", l}};
}

}  // namespace

Eval gmm_eval() { return {{"objective", objective}, {"jacobian", jacobian}}; }

}  // namespace gradbench
