// The derivatives of the special functions, which serve both modes.
#include <lamina/operators/elementwise.h>

#include <numbers>

#include "rules/rule.h"

namespace lamina::detail {
namespace {

bool is_inverse(Primitive primitive) {
  return primitive == Primitive::erfinv || primitive == Primitive::ndtri;
}

Tensor special_slope(const Point& point) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  if (point.primitive == Primitive::erfinv) return exp(square(point.output())) * (0.5 / inv_sqrtpi);
  if (point.primitive == Primitive::ndtri)
    return exp(square(point.output()) * 0.5) * (sqrt2 / inv_sqrtpi);
  const Dim next_order = point.attributes[0] + 1;
  return bind(point.primitive, {point.x()}, DimSpan(&next_order, 1));
}

}  // namespace

Rule special_rule(Primitive primitive) {
  return {[](const Point& point, Duals inputs) {
            return guarded({inputs[0].take_tangent() * special_slope(point), inputs[0].take_mask()},
                           point, inputs, reads_x);
          },
          [](const Point& point, Cotangent& cotangent, Accumulators inputs) {
            Tensor product = std::move(cotangent.value) * special_slope(point);
            inputs[0].add(with_mask_of(cotangent, std::move(product)));
          },
          {is_inverse(primitive) ? reads_output : reads_x}};
}

}  // namespace lamina::detail
