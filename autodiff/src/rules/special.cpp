// The derivatives of the special functions, which serve both modes.
#include <lamina/operators/elementwise.h>

#include <numbers>

#include "rules/rule.h"

namespace lamina::detail {
namespace {

bool is_inverse(Primitive primitive) {
  return primitive == Primitive::erfinv || primitive == Primitive::ndtri;
}

Tensor special_slope(const PrimalCall& primal) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  if (primal.primitive == Primitive::erfinv)
    return exp(square(primal.output())) * (0.5 / inv_sqrtpi);
  if (primal.primitive == Primitive::ndtri)
    return exp(square(primal.output()) * 0.5) * (sqrt2 / inv_sqrtpi);
  const Dim next_order = primal.attributes[0] + 1;
  return bind(primal.primitive, {primal.x()}, DimSpan(&next_order, 1));
}

}  // namespace

Rule special_rule(Primitive primitive) {
  return {[](const PrimalCall& primal, Duals inputs) {
            return guarded(
                {inputs[0].take_tangent() * special_slope(primal), inputs[0].take_mask()}, primal,
                inputs, reads_x);
          },
          [](const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
            Tensor product = std::move(cotangent.value) * special_slope(primal);
            inputs[0].add(with_mask_of(cotangent, std::move(product)));
          },
          {is_inverse(primitive) ? reads_output : reads_x}};
}

}  // namespace lamina::detail
