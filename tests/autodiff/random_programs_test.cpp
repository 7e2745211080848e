// In forward mode `where` simply drops the tangent that it does not choose. So on random programs
// that make NaNs and then hide them, forward mode says what the cotangent masks must give.
#include "support/derivatives.h"
#include "support/sampler.h"

// A step: an expression of the 3×3 tensors a and b.
#define STEP(...) \
  [](const Tensor& a, [[maybe_unused]] const Tensor& b) -> Tensor { return __VA_ARGS__; }

namespace lamina::test {
namespace {

using Step = Tensor (*)(const Tensor&, const Tensor&);

const Step program_steps[] = {
    // NaN in part of their range, with NaN slopes there
    STEP(sqrt(a + 1.0)),
    STEP(log(a + 1.0) * b),
    STEP(asin(a / 1.5)),
    STEP(pow(a + 1.0, 1.5)),
    // smooth
    STEP(sin(a)),
    STEP(a* tanh(b)),
    STEP(a - b / 2.0),
    // choosing
    STEP(where(isnan(a), b, a)),
    STEP(where(a > b, a, b)),
    STEP(where(a > -0.5, a, 0.25)),
    // rearranging and summing
    STEP(transpose(a, 0, 1)),
    STEP(roll(flip(a, 0), 1)),
    STEP(a[1] * cos(b)),
    STEP(expand(sum(a, 1, true), {3, 3}) / 3.0),
    STEP(cat({a[slice(0, 2)], b[slice(0, 1)]})),
    STEP(select_scatter(a, b[0], 1, 2)),
};

// Each step reads the one before it, and any earlier one.
Function random_program(Sampler& draw) {
  std::vector<std::pair<Step, std::int64_t>> program;
  for (std::int64_t made = 1; made <= 10; ++made) {
    const Step step = program_steps[draw.integer(0, std::ssize(program_steps))];
    program.emplace_back(step, draw.integer(0, made));
  }
  return [program](const Tensor& x) {
    Tensors values = {x};
    for (const auto& [step, earlier] : program)
      values.push_back(step(values.back(), values[earlier]));
    return values.back();
  };
}

TEST_CASE("reverse mode agrees with forward mode on random programs that hide NaNs") {
  constexpr int programs = 400;
  int partly_hidden = 0;
  for (int seed = 0; seed < programs; ++seed) {
    INFO("seed ", seed);
    Sampler draw(seed);
    const Function program = random_program(draw);
    const Function loss = [&](const Tensor& x) {
      const Tensor y = program(x);
      return sum(where(isnan(y), 0.0, y * y));
    };
    const Tensor at = draw.reals({3, 3}), direction = draw.reals({3, 3});
    const Tensor hidden = isnan(program(at));
    if (any(hidden) && !all(hidden)) ++partly_hidden;

    const Function forward = jacfwd(loss), reverse = gradient_of(loss);
    const Tensor gradient = forward(at), curvature = jvp(forward, at, direction).second;
    CHECK(same(all(isfinite(gradient) && isfinite(curvature)), true));
    CHECK(near(reverse(at), gradient, 1e-10));
    CHECK(near(jvp(reverse, at, direction).second, curvature, 1e-10));
    CHECK(near(vjp(reverse, at).second(direction), curvature, 1e-10));
    CHECK(near(vjp(forward, at).second(direction), curvature, 1e-10));
  }
  CHECK(partly_hidden > programs / 4);
}

}  // namespace
}  // namespace lamina::test

#undef STEP
