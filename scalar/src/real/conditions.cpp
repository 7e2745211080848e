// Real's comparisons and tests, where an operand holds a tensor.
#include <lamina/factories.h>
#include <lamina/real.h>

#include "real/cmath.h"
#include "real/tensor_function.h"
#include "record/exploration.h"
#include "support/messages.h"
#include "tracing/trace_level.h"

namespace lamina::detail::reals {
namespace {

[[noreturn]] void throw_bare_branch() {
  const Site sites[] = {HeldError::site()};
  const std::string line = source_lines(sites)[0];
  fail<TransformError>(
      "the code branches on a traced Real", line.empty() ? "" : " at ", line,
      ", which has no value yet. Lift the small function that holds the `if`, with one line where "
      "it is called:\n  lamina::lift_branches(limiter<T>)(a, b)\nabs, min and max need no lifting. "
      "Or leave out jit: grad then runs the code as it is, on the eager scalar tape.");
}

bool holds(const scalars::Function& test, std::initializer_list<RealParts> operands) {
  if (scalars::Exploration* paths = scalars::Exploration::current())
    return paths->answer(test, operands);
  const OperatorScope scope(test.name);
  Tensor tensors[2];
  // A condition has no derivative, so a number need not go on the tape.
  std::ranges::transform(operands, tensors, [](RealParts x) {
    return x.id > 0 ? tensor_of(x) : x.id < 0 ? tensor(x.value) : Tensor(x.value);
  });
  try {
    return test.apply(tensors).item<bool>();
  } catch (const NoValueError&) {
    throw_bare_branch();
  }
}

}  // namespace

#define LAMINA_TEST(name, on_tensors) \
  bool name(RealParts x) { return holds(LAMINA_TENSOR_FUNCTION(#name, 1, on_tensors), {x}); }
#define LAMINA_COMPARISON(name, caller, on_tensors)                      \
  bool name(RealParts x, RealParts y) {                                  \
    return holds(LAMINA_TENSOR_FUNCTION(caller, 2, on_tensors), {x, y}); \
  }

// clang-format off
LAMINA_TEST(isnan,    lamina::isnan)
LAMINA_TEST(isinf,    lamina::isinf)
LAMINA_TEST(isfinite, lamina::isfinite)
LAMINA_TEST(isnormal, cmath::isnormal)
LAMINA_TEST(signbit,  cmath::signbit)
LAMINA_COMPARISON(is_less,       "a comparison of Reals", lamina::lt)
LAMINA_COMPARISON(is_at_most,    "a comparison of Reals", lamina::le)
LAMINA_COMPARISON(is_equal,      "operator==",            lamina::eq)
LAMINA_COMPARISON(islessgreater, "islessgreater",         cmath::islessgreater)
LAMINA_COMPARISON(isunordered,   "isunordered",           cmath::isunordered)
// clang-format on

#undef LAMINA_TEST
#undef LAMINA_COMPARISON

bool is_in_class(RealParts x, int category) {
  switch (category) {
    case FP_ZERO: return is_equal(x, {0});
    case FP_NAN: return isnan(x);
    case FP_INFINITE: return isinf(x);
    case FP_NORMAL: return isnormal(x);
    case FP_SUBNORMAL:
      return holds(LAMINA_TENSOR_FUNCTION("fpclassify", 1, cmath::is_subnormal), {x});
    default: return false;
  }
}

}  // namespace lamina::detail::reals
