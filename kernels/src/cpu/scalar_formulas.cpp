#include "cpu/scalar_formulas.h"

#include <bit>

#include "math/formulas.h"
#include "support/traps.h"

namespace lamina::detail::cpu {
namespace {

template <class F>
void apply_to_scalars(const Operand* inputs, void* result) {
  const auto value = [&](int i) {
    return i < F::arity ? *plain(*inputs[i]).elements<typename F::Value>() : typename F::Value{};
  };
  *static_cast<typename F::Result*>(result) =
      F::apply(*plain(*inputs[0]).elements<typename F::First>(), value(1), value(2));
}

template <class F>
[[gnu::noinline]] void apply_without_traps(const Operand* inputs, void* result) {
  const WithoutTraps quiet;
  apply_to_scalars<F>(inputs, result);
}

// Whether it is within 2^±256, by integer arithmetic, which cannot trap.
bool is_mid_range(const Operand& input) {
  const auto bits = std::bit_cast<std::uint64_t>(*plain(*input).elements<double>());
  return (bits >> 52 & 0x7ff) - 767 < 512;
}

// Asking for the traps would add a twentieth to a scalar operator. The commonest ones need not, on
// operands that cannot take them out of range.
template <Primitive primitive, DType dtype>
void apply_safely(const Operand* inputs, void* result) {
  using F = TypedFormula<primitive, dtype>;
  using enum Primitive;
  constexpr bool is_tame = primitive == add || primitive == sub || primitive == mul ||
                           primitive == div || primitive == neg || primitive == square ||
                           primitive == sin || primitive == cos;
  if constexpr (is_tame && dtype == float64)
    if (is_mid_range(inputs[0]) && is_mid_range(inputs[F::arity - 1]))
      return apply_to_scalars<F>(inputs, result);
  apply_without_traps<F>(inputs, result);
}

constexpr ScalarFormulas make_scalar_formulas() {
  ScalarFormulas formulas{};
  for_each_formula([&]<Primitive primitive>() {
    ArithmeticDTypes::for_each([&]<DType dtype>() {
      using F = TypedFormula<primitive, dtype>;
      if constexpr (F::exists)
        formulas.table[static_cast<std::size_t>(primitive)][static_cast<std::size_t>(dtype)] =
            apply_safely<primitive, dtype>;
    });
  });
  return formulas;
}

}  // namespace

constinit const ScalarFormulas scalar_formulas = make_scalar_formulas();

}  // namespace lamina::detail::cpu
