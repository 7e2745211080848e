#include "rules/masks.h"

#include <lamina/operators/elementwise.h>

#include <cmath>
#include <cstring>

#include "tensor/views.h"

namespace lamina::detail {
namespace {

Tensor zero_beside(const Tensor& derivative) {
  return is_tracing() ? structural_zeros({{}, derivative.dtype(), Device::cpu()}) : Tensor(0);
}

}  // namespace

bool is_bounded(const Call& call) {
  using enum Primitive;
  switch (call.primitive) {
    case div:
    case remainder:
    case fmod: return known_number(call.input(1)).value_or(0) != 0;
    case pow: {
      const double exponent = known_number(call.input(1)).value_or(-1);
      return exponent >= 0 && exponent == std::floor(exponent);
    }
    case sin:
    case cos:
    case atan:
    case tanh:
    case asinh:
    case sigmoid:
    case erf:
    case erfc:
    case tanh_slope:
    case sigmoid_slope:
    case atan2:
    case copysign:
    case logaddexp: return !is_complex(call.input(0).dtype());
    default: return false;
  }
}

Tensor as_structural(Tensor derivative) {
  const DType dtype = derivative.dtype();
  if (!is_tracing() || (dtype != float32 && dtype != float64)) return derivative;
  return bind(Primitive::structural, {std::move(derivative)});
}

Tensor structural_zeros(const TensorType& type) {
  if (!is_tracing()) return prim::zeros(type);
  return prim::constant(as_structural(prim::zeros({{}, type.dtype, Device::cpu()})), type);
}

Tensor zeroed_outside(const Tensor& mask, Tensor derivative) {
  Tensor nothing = zero_beside(derivative);
  return where(mask, std::move(derivative), std::move(nothing));
}

Tensor zeroed_inside(const Tensor& mask, Tensor derivative) {
  Tensor nothing = zero_beside(derivative);
  return where(mask, std::move(nothing), std::move(derivative));
}

Tensor unless_all_true(Tensor mask) {
  if (!mask.defined()) return mask;
  const Tensor* lanes = &mask;
  while (const Wrapper* wrapper = wrapper_of(*lanes)) {
    if (wrapper->kind != LevelKind::batch && !wrapper->is_constant) return mask;
    lanes = &wrapper->value;
  }
  const PlainNode& node = plain(*lanes);
  if (!node.device.is_cpu() || node.borrowed || lanes->numel() == 0) return mask;
  std::int64_t count = lanes->numel();
  if (!node.contiguous) {
    const View distinct = without_repeats(view_of(*lanes));
    if (!distinct.is_contiguous()) return mask;
    count = distinct.count();
  }
  if (std::memchr(node.data, 0, count)) return mask;
  return {};
}

Tensor both_masks(const Tensor& a, const Tensor& b) {
  return !a.defined() ? b : !b.defined() ? a : a && b;
}

Tensor either_mask(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return {};
  return is_same_node(a, b) ? a : unless_all_true(a || b);
}

Tensor mask_along(const Tensor& mask, int rank, const Axes& axes) {
  if (!mask.defined() || mask.dim() == 0) return mask;
  const Tensor aligned = prim::reshape(mask, padded(shape_of(mask), rank));
  Axes varying;
  for (const int axis : axes)
    if (!known(shape_of(aligned)[axis] == 1)) varying.push_back(axis);
  Tensor anywhere = prim::reduce(Primitive::max, aligned, varying);
  // Along an empty axis the mask is all true, and must act as if it had been dropped.
  if (const Dim count = extents_at(shape_of(aligned), varying).numel(); !known(count > 0))
    anywhere = std::move(anywhere) || Tensor(count) == 0;
  return unless_all_true(std::move(anywhere));
}

Tensor spread_mask(const Tensor& mask, const Tensor& value) {
  return prim::constant(mask.defined() ? mask : Tensor(true),
                        {shape_of(value), boolean, value.device()});
}

constinit thread_local int RunningRule::count = 0;

Cotangent given_seed(const Tensor& seed, bool needs_mask) {
  if (RunningRule::count > 0) return {seed};
  Tensor mask;
  if (needs_mask)
    mask = bind(Primitive::is_seeded, {is_complex(seed.dtype()) ? abs(seed) : prim::widen(seed)});
  return {as_structural(seed), unless_all_true(std::move(mask)), true, Risk::indirect};
}

Cotangent unit_seed(const Tensor& marks, const TensorType& type) {
  return {prim::constant(as_structural(prim::convert(marks, type.dtype)), type),
          unless_all_true(marks), true, Risk::indirect};
}

}  // namespace lamina::detail
