#include "support/derivatives.h"

namespace lamina::test {
namespace {

using Registers = std::tuple<Tensor, Tensor, Tensor>;
using RegisterStep = std::function<Registers(const Registers&)>;

// The innermost loop's length depends on the data, and it changes nothing. So a batched second
// derivative reads none of its stacks, and still needs one of them for the number of trips.
Function second_derivative_of_idle_loop(bool is_plain) {
  const auto repeated = [=](const Tensor& steps, const RegisterStep& step, Registers r,
                            int checkpoints) {
    if (!is_plain)
      return fori_loop(steps, [&](const Tensor&, const Registers& carry) { return step(carry); }, r,
                       {checkpoints});
    for (int i = 0; i < steps; ++i) r = step(r);
    return r;
  };
  const RegisterStep inner = [=](const Registers& r) {
    const Tensor steps = (1.4 + 2.5 * sin(7 * std::get<0>(r)[1])).to(int64);
    auto [v, s, k] = repeated(steps, std::identity(), r, 1);
    v.at(k % 3) = s;
    return Registers{v, s, k};
  };
  const RegisterStep middle = [=](const Registers& r) { return repeated(1, inner, r, 2); };
  const Function slope = gradient_of([=](const Tensor& x) {
    const auto [v, s, k] = repeated(1, middle, {x, mean(x), tensor(0)}, 3);
    return sum(sin(v * cos(s) + 0.1 * k));
  });
  return gradient_of([=](const Tensor& x) {
    const Tensor lanes = stack({x, 0.3 - x, cos(3 * x)});
    const Tensor slopes =
        is_plain ? stack({slope(lanes[0]), slope(lanes[1]), slope(lanes[2])}) : vmap(slope)(lanes);
    return sum(sin(mean(slopes * cos(lanes), 0)));
  });
}

TEST_CASE("a conditional loop keeps the stack of which only the trip count is needed") {
  const Tensor x = tensor({0.19, -0.52, 0.23});
  CHECK(near(second_derivative_of_idle_loop(false)(x), second_derivative_of_idle_loop(true)(x)));
}

}  // namespace
}  // namespace lamina::test
