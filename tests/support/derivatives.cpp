#include "support/derivatives.h"

namespace lamina::test {
namespace {

// A scalar function is differentiated without vmap, so that path is checked too.
Function forward(const Function& f) { return OF_X(x.dim() == 0 ? slope_of(f)(x) : jacfwd(f)(x)); }
Function reverse(const Function& f) { return jacrev(f); }

struct Mode {
  std::string name;
  Function (*differentiate)(const Function&);
};
const Mode modes[] = {{"forward", forward}, {"reverse", reverse}};

Verdict matches(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (Verdict verdict = near(actual, expected, tolerance); !verdict) return verdict;
  return relatively_near(where(expected == 0, expected, actual.to(expected.device())), expected,
                         tolerance);
}

}  // namespace

Function gradient_of(const Function& f) { return grad(f); }
Function slope_of(const Function& f) { return OF_X(jvp(f, x, ones_like(x)).second); }

std::array<Function, 2> both_jacobians(const Function& f, JacobianOptions options) {
  return {jacrev(f, options), jacfwd(f, options)};
}

Verdict has_derivative(const Function& f, const Tensor& x, const Tensor& expected,
                       double tolerance) {
  for (const Mode& mode : modes)
    if (const Verdict verdict = matches(mode.differentiate(f)(x), expected, tolerance); !verdict)
      return {mode.name + ": " + verdict.complaint};
  return {};
}

Verdict has_second_derivative(const Function& f, const Tensor& x, const Tensor& expected,
                              double tolerance) {
  for (const Mode& inner : modes)
    if (const Verdict verdict = has_derivative(inner.differentiate(f), x, expected, tolerance);
        !verdict)
      return {"over " + inner.name + ", " + verdict.complaint};
  return {};
}

}  // namespace lamina::test
