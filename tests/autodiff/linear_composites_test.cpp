// Linear operators that guard against overflow look at their operand, but still count as linear.
#include "support/derivatives.h"

namespace lamina::test {
namespace {

TEST_CASE("a custom rule may average or interpolate its tangent, in a trace too") {
  const Function linear = OF_X(mean(x) + lerp(x[0], x[1], 0.25) + interp(0.5, arange(4), x) +
                               sum(nn::avg_pool2d(reshape(x, {1, 2, 2}), 2)));
  const Function f = custom_function(linear).with_jvp(
      [=](const Tensor&, const Tensor&, const Tensor& tangent) { return linear(tangent); });
  const Tensor at = tensor({1.0, 2.0, 4.0, 8.0}), slope = tensor({1.75, 1.25, 0.5, 0.5});
  CHECK(has_derivative(f, at, slope));
  CHECK(near(jit(gradient_of(f))(at), slope));
}

}  // namespace
}  // namespace lamina::test
