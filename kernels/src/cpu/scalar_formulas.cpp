#include "cpu/scalar_formulas.h"

#include "math/formulas.h"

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

constexpr ScalarFormulas make_scalar_formulas() {
  ScalarFormulas formulas{};
  for_each_formula([&]<Primitive primitive>() {
    ArithmeticDTypes::for_each([&]<DType dtype>() {
      using F = TypedFormula<primitive, dtype>;
      if constexpr (F::exists)
        formulas.table[static_cast<std::size_t>(primitive)][static_cast<std::size_t>(dtype)] =
            apply_to_scalars<F>;
    });
  });
  return formulas;
}

}  // namespace

constinit const ScalarFormulas scalar_formulas = make_scalar_formulas();

}  // namespace lamina::detail::cpu
