#include "loop_ir/special_functions.h"

#include <algorithm>
#include <string_view>

#include "math/special/functions.h"

namespace lamina::detail::codegen {
namespace recorded {
namespace {

// A float64 or boolean register, on which arithmetic writes statements.
struct Number {
  Builder* builder;
  Reg reg;

  Number with_value(double constant) const { return {builder, builder->number(constant, float64)}; }
  Number select(Number a, Number b) const { return {builder, builder->select(reg, a.reg, b.reg)}; }
  Number operator-() const { return {builder, builder->neg(reg)}; }

  Number through(std::string_view name) const {
    const auto found = std::ranges::find(
        functions(), name, [](const Function& each) { return std::string_view(each.name); });
    return {builder, builder->function(found - functions().begin(), reg)};
  }
};

Number abs(Number x) { return x.through("fabs"); }
Number sqrt(Number x) { return x.through("sqrt"); }
Number exp(Number x) { return x.through("exp"); }
Number log(Number x) { return x.through("log"); }
Number sin(Number x) { return x.through("sin"); }
Number cos(Number x) { return x.through("cos"); }

#define LAMINA_RECORD(symbol, op, first, second)                                                   \
  [[maybe_unused]] Number operator symbol(Number a, Number b) {                                    \
    return {a.builder, a.builder->binary(Op::op, first.reg, second.reg)};                          \
  }                                                                                                \
  [[maybe_unused]] Number operator symbol(Number a, double b) { return a symbol a.with_value(b); } \
  [[maybe_unused]] Number operator symbol(double a, Number b) { return b.with_value(a) symbol b; }
LAMINA_RECORD(+, add, a, b)
LAMINA_RECORD(-, sub, a, b)
LAMINA_RECORD(*, mul, a, b)
LAMINA_RECORD(/, div, a, b)
LAMINA_RECORD(==, eq, a, b)
LAMINA_RECORD(<, lt, a, b)
LAMINA_RECORD(<=, le, a, b)
LAMINA_RECORD(>, lt, b, a)
LAMINA_RECORD(>=, le, b, a)
#undef LAMINA_RECORD

}  // namespace
}  // namespace recorded

Reg emit_special(Builder& builder, Primitive primitive, int order, Reg x) {
  return math::special_formula<recorded::Number>(primitive)({&builder, x}, order).reg;
}

}  // namespace lamina::detail::codegen
