// A new row of the elementwise table must be compiled as it is written, or not at all.
#include "loop_ir/formulas.h"

#include "support/checks.h"

namespace lamina::test {
namespace {

TEST_CASE("a formula that jit cannot read whole is left to the ordinary kernel") {
  for (const std::string formula : {"10 * x", "x / (one + abs(x))", "x < y ? pow(x, 2) : -z"})
    CHECK_MESSAGE(detail::codegen::has_statements(formula, float64), formula);
  for (const std::string formula : {"0.5 * x", "1e-3 * x", "x * pi", "x % y", "x && y", "zeta(x)",
                                    "sin(x % y)", "(x << 1)", "T(2) * x", "xx"})
    CHECK_MESSAGE(!detail::codegen::has_statements(formula, float64), formula);
}

}  // namespace
}  // namespace lamina::test
