#include "fuzz/judging.h"

#include <algorithm>
#include <cmath>

namespace lamina::test::fuzz {
namespace {

std::string listed(const Tensors& tensors) {
  std::string text;
  for (const Tensor& each : tensors) text += to_string(each) + "\n";
  return text;
}

// Other programs may overflow, or be singular at a tie. These exist to show that no NaN gets out.
bool must_be_finite(const Program& program) {
  return program.steps.size() == 1 && (program.steps[0].op->traits & makes_nans);
}

}  // namespace

double distance(const Tensors& actual, const Tensors& expected) {
  double largest = actual.size() == expected.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < actual.size() && largest < HUGE_VAL; ++i) {
    if (actual[i].shape() != expected[i].shape() || actual[i].dtype() != expected[i].dtype())
      return HUGE_VAL;
    if (actual[i].numel() == 0) continue;
    const Tensor wide = expected[i] * 1.0;
    const double error = amax(abs(actual[i] - wide)).item() / (1 + amax(abs(wide)).item());
    largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return largest;
}

Manner simplest(const Program& program) {
  return {has_trait(program.steps, draws) ? Reading::unstaged : Reading::plain};
}

Finding judged(const Program& program, const std::string& kind, const Tensors& actual,
               const Tensors& expected, const Computation& reference, Accuracy accuracy) {
  const double error = distance(actual, expected);
  if (error <= accuracy.tolerance) return {};
  Manner manner = simplest(program);
  const Tensors exact = reference(manner);
  if (distance(exact, exact) > 0) {
    if (!must_be_finite(program)) return {Finding::undecided};
    return {Finding::disagrees, kind + ", which is not finite", listed(exact)};
  }
  // If noise moves the reference nearly as far, the point is ill-conditioned, or at a tie that only
  // rounding decides.
  manner.noise = accuracy.noise;
  for (manner.noise_seed = 1; manner.noise_seed <= 12; ++manner.noise_seed)
    if (distance(reference(manner), exact) > std::min(error / 20, 1e-3))
      return {Finding::undecided};
  return {Finding::disagrees, kind, listed(actual) + "against\n" + listed(expected)};
}

Finding guarded(const Program& program, const std::string& kind,
                const std::function<Finding()>& compare) {
  try {
    return compare();
  } catch (const std::exception& error) {
    try {
      manual_seed(1);
      run(program, inputs_of(program), {Reading::plain});
    } catch (const Error&) {
      return {Finding::undecided};
    }
    const std::string message = error.what();
    return {Finding::disagrees, kind + " throws " + message.substr(0, message.find(':')),
            message + "\n"};
  }
}

}  // namespace lamina::test::fuzz
