// Runs of the fuzzer on tables of operators that are spoiled, each in one way.
#include <sstream>

#include "fuzz/hunt.h"
#include "support/checks.h"

#define PLANTED(...)                                                           \
  Operator {                                                                   \
    "r", #__VA_ARGS__, [](LAMINA_FUZZ_NAMES) -> Tensor { return __VA_ARGS__; } \
  }

namespace lamina::test::fuzz {
namespace {

struct Run {
  bool passes;
  std::string output;
};

Run run_with(const Operator& planted, HuntOptions options = {.programs = 8}) {
  options.jit_every = options.jit_huge_every = options.loops_every = 0;
  options.failures = 1;
  std::ostringstream out;
  const bool passes = hunt_passes(options, {{"planted", 1, {PLANTED(sin(x)), planted}}}, out);
  return {passes, out.str()};
}

Verdict fails_with(const Run& run, std::initializer_list<std::string_view> phrases) {
  return run.passes ? Verdict{"the run passed:\n" + run.output} : mentions(run.output, phrases);
}

Tensor refused_in(DType dtype, const Tensor& x) {
  if (x.dtype() == dtype) throw ShapeError("refused_in: not this dtype");
  return x;
}

// Its value is x, and its slope is off by that much.
Tensor with_slope_error(const Tensor& x, double error) { return x + error * (x - detach(x)); }

TEST_CASE("a run passes if nothing is spoiled") { CHECK(run_with(PLANTED(cos(x))).passes); }

TEST_CASE("a run fails if an operator always throws") {
  CHECK(fails_with(run_with(PLANTED(select(x, 9, 0))),
                   {"FAILED: select(x, 9, 0) always throws in float64: select"}));
}

TEST_CASE("a run fails if an operator always throws in float32 alone") {
  CHECK(fails_with(run_with(PLANTED(refused_in(float32, x)), {.programs = 0}),
                   {"FAILED: refused_in(float32, x) always throws in float32"}));
}

TEST_CASE("a run fails if too many results are undecided") {
  // It jumps within every step of a finite difference.
  CHECK(fails_with(
      run_with(PLANTED(x + floor(1e9 * x) % 2), {.programs = 24}),
      {"FAILED: too many results are undecided for forward against finite differences"}));
}

TEST_CASE("a run that requires every kind of program fails for each that it has not checked") {
  CHECK(fails_with(run_with(PLANTED(cos(x)), {.programs = 0, .require_kinds = 1}),
                   {"FAILED: no program with float32 gradients"}));
  const Run run = run_with(PLANTED(cos(x)), {.programs = 8, .require_kinds = 1});
  CHECK(fails_with(
      run, {"FAILED: no program with tensors of 10^5 elements",
            "FAILED: no program with convolutions", "FAILED: no program with Real",
            "FAILED: no program with default jit", "FAILED: no program with loops over Reals"}));
  CHECK_FALSE(mentions(run.output, {"no program with float32 gradients"}));
}

TEST_CASE("a slope that is wrong in float32 alone is found") {
  CHECK(fails_with(run_with(PLANTED(with_slope_error(x, x.dtype() == float32 ? 0.01 : 0))),
                   {": float32 gradients against float64\n", "= with_slope_error("}));
}

TEST_CASE("a slope that is wrong in huge tensors alone is found") {
  const Operator planted = PLANTED(with_slope_error(x, x.numel() >= 100'000 ? 0.01 : 0));
  CHECK(fails_with(run_with(planted, {.programs = 400}),
                   {": forward against finite differences\n", "= with_slope_error("}));
}

}  // namespace
}  // namespace lamina::test::fuzz

#undef PLANTED
