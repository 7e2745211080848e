// Reductions and running totals.
#include <lamina/factories.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>

#include <algorithm>
#include <cmath>

#include "operators/exponentials.h"
#include "operators/extremes.h"
#include "operators/promotion.h"

namespace lamina {

using namespace detail;

namespace {

// The axes that a reduction works over. Its steps keep them, so that they broadcast to the input.
class Reduction {
 public:
  Reduction(const Tensor& input, const Dims& dim, bool keepdim, bool empty_means_all = true)
      : shape_(input.shape()),
        axes_(axes_of(dim.size() == 0 && empty_means_all ? Dims() : dim, input.dim())),
        keepdim_(keepdim) {
    std::ranges::sort(axes_);
  }

  Dim count() const { return extents_at(shape_, axes_).numel(); }
  const Axes& axes() const { return axes_; }
  Tensor over(Primitive primitive, const Tensor& x) const {
    return prim::reduce(primitive, x, axes_);
  }
  Tensor sum(const Tensor& x) const { return over(Primitive::sum, x); }
  Tensor finish(const Tensor& kept) const {
    return prim::strong(
        keepdim_ ? kept
                 : prim::reshape(kept, extents_at(shape_of(kept), other_axes(axes_, kept.dim()))));
  }

  void require_elements() const {
    if (count() == 0)
      fail<ShapeError>("it has no answer for the empty dimension of shape ", shape_, ".");
  }

 private:
  Shape shape_;
  Axes axes_;
  bool keepdim_;
};

// Booleans and integers accumulate in int64.
Tensor accumulated(const Tensor& input, std::optional<DType> dtype) {
  return input.to(dtype.value_or(is_inexact(input.dtype()) ? input.dtype() : int64));
}

void require_inexact(DType dtype) {
  if (!is_inexact(dtype))
    fail<DTypeError>("it needs floating-point or complex numbers, not ", dtype,
                     ". Convert with .to(float64).");
}

Tensor extremum(Primitive primitive, const Tensor& input, const Dims& dim, bool keepdim) {
  require_real(input);
  const Reduction reduction(input, dim, keepdim);
  reduction.require_elements();
  return reduction.finish(reduction.over(primitive, input));
}

Tensor position_of(Primitive primitive, const Tensor& input, const Dims& dim, bool keepdim) {
  if (dim.size() > 1) fail<ValueError>("it takes one dimension, or none for the flattened input.");
  if (dim.size() == 1 && input.dim() > 0) return extremum(primitive, input, dim, keepdim);
  if (dim.size() == 1) lenient_axis_of(*dim.begin(), 0);
  return prim::reshape(extremum(primitive, flatten(input), 0, false),
                       all_ones(keepdim ? input.dim() : 0));
}

Tensor running(Primitive primitive, const Tensor& input, int dim, std::optional<DType> dtype) {
  const int axis = lenient_axis_of(dim, input.dim());
  Tensor x = accumulated(input, dtype);
  return input.dim() == 0 ? x : prim::cumulate(primitive, x, axis);
}

Tensor squared_magnitude(Tensor x) {
  return is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(std::move(x));
}

// (sum |x|^p)^(1/p), scaled where the powers would leave the dtype's range. At the origin it has
// the derivatives of `modulus` if `is_kink`, and otherwise those of `hypot`.
Tensor power_norm(const Reduction& reduction, const Tensor& x, double p, bool is_kink = false) {
  const Tensor leading = reduction.over(p > 0 ? Primitive::max : Primitive::min, abs(detach(x)));
  const double safe = std::pow(limits_of(x.dtype()).largest, 0.25 / std::max(std::abs(p), 1.0));
  const Tensor vanishes = leading <= 0.0;  // the largest of no elements is -inf
  const Tensor scale =
      where((leading > safe || leading < 1 / safe) && !vanishes && isfinite(leading), leading, 1.0);
  Tensor powers;
  if (p == 2) {
    powers = squared_magnitude(x / scale);
  } else {
    const Tensor magnitude = abs(x) / scale;
    powers = p > 1 ? pow(magnitude, p) : where(magnitude == 0.0, magnitude, pow(magnitude, p));
  }
  // A root of 1 in place of 0, times 0, has the value and the gradient 0. That 0 is the tip of
  // hypot's cone. A constant would give the squared norm a Hessian of 0, where this gives NaN.
  const Tensor total = reduction.sum(powers);
  Tensor tip = 0.0;
  if (p > 0 && is_differentiated(total))
    tip = is_kink ? modulus(total, promoted(0.0, total.dtype())) : hypot(total, 0.0);
  return pow(total + vanishes, 1 / p) * where(vanishes, std::move(tip), scale);
}

Tensor degrees_of_freedom(const Reduction& reduction, double correction) {
  return maximum(Tensor(reduction.count()) - correction, 0.0);
}

// Measured from one element first, so that equal elements give exact zeros.
Tensor deviations(const Reduction& reduction, const Tensor& x) {
  Tensor origin = detach(x);
  for (const int axis : reduction.axes())
    origin = prim::slice_along(origin, axis, {0, min(shape_of(x)[axis], 1)});
  Tensor shifted = x - origin;
  const Tensor center = reduction.sum(shifted) / reduction.count();
  return std::move(shifted) - center;
}

// A power of two in whose units no deviation, nor any sum of them, overflows: usually 1.
Tensor unit_of_deviations(const Reduction& reduction, const Tensor& x) {
  constexpr double unit = 0x1p64;
  const Tensor largest = reduction.over(Primitive::max, abs(detach(x)));
  return promoted(where(largest > limits_of(x.dtype()).largest / unit, unit, 1.0), largest.dtype());
}

}  // namespace

Tensor sum(const Tensor& input, const Dims& dim, bool keepdim, std::optional<DType> dtype) {
  const OperatorScope scope("sum");
  const Reduction reduction(input, dim, keepdim);
  return reduction.finish(reduction.sum(accumulated(input, dtype)));
}

Tensor mean(const Tensor& input, const Dims& dim, bool keepdim, std::optional<DType> dtype) {
  const OperatorScope scope("mean");
  require_inexact(dtype.value_or(input.dtype()));
  const Reduction reduction(input, dim, keepdim);
  const Inexact x(input, dtype.value_or(input.dtype()));
  const auto total = [&](const Tensor& terms) { return reduction.sum(terms); };
  const Dim count = reduction.count();
  return reduction.finish(x.finish(divided_total(x.value, total, 1, count, count)));
}

Tensor prod(const Tensor& input, const Dims& dim, bool keepdim, std::optional<DType> dtype) {
  const OperatorScope scope("prod");
  const Reduction reduction(input, dim, keepdim);
  return reduction.finish(reduction.over(Primitive::prod, accumulated(input, dtype)));
}

Tensor amax(const Tensor& input, const Dims& dim, bool keepdim) {
  const OperatorScope scope("amax");
  return extremum(Primitive::max, input, dim, keepdim);
}

Tensor amin(const Tensor& input, const Dims& dim, bool keepdim) {
  const OperatorScope scope("amin");
  return extremum(Primitive::min, input, dim, keepdim);
}

Tensor argmax(const Tensor& input, const Dims& dim, bool keepdim) {
  const OperatorScope scope("argmax");
  return position_of(Primitive::argmax, input, dim, keepdim);
}

Tensor argmin(const Tensor& input, const Dims& dim, bool keepdim) {
  const OperatorScope scope("argmin");
  return position_of(Primitive::argmin, input, dim, keepdim);
}

Tensor any(const Tensor& input, const Dims& dim, bool keepdim) {
  const OperatorScope scope("any");
  const Reduction reduction(input, dim, keepdim, false);
  return reduction.finish(reduction.over(Primitive::max, input.to(boolean)));
}

Tensor all(const Tensor& input, const Dims& dim, bool keepdim) {
  const OperatorScope scope("all");
  const Reduction reduction(input, dim, keepdim, false);
  return reduction.finish(reduction.over(Primitive::min, input.to(boolean)));
}

Tensor var(const Tensor& input, const Dims& dim, double correction, bool keepdim) {
  const OperatorScope scope("var");
  require_inexact(input.dtype());
  const Reduction reduction(input, dim, keepdim);
  const Inexact x(input);
  const auto total = [&](Tensor each) { return reduction.sum(squared_magnitude(std::move(each))); };
  const Tensor divisor = degrees_of_freedom(reduction, correction);
  if (is_at_hand(x.value))  // the squares can then overwrite the deviations
    if (const Tensor plain = total(deviations(reduction, x.value)) / divisor; known_finite(plain))
      return reduction.finish(x.finish(plain));
  return reduction.finish(x.finish(
      divided_total(deviations(reduction, x.value), total, 2, reduction.count(), divisor)));
}

Tensor std(const Tensor& input, const Dims& dim, double correction, bool keepdim) {
  const OperatorScope scope("std");
  require_inexact(input.dtype());
  const Reduction reduction(input, dim, keepdim);
  const Inexact x(input);
  const auto spread = [&](const Tensor& values) {
    return power_norm(reduction, deviations(reduction, values), 2, true) /
           sqrt(degrees_of_freedom(reduction, correction));
  };
  if (is_at_hand(x.value))
    if (const Tensor plain = spread(x.value); known_finite(plain))
      return reduction.finish(x.finish(plain));
  const Tensor unit = unit_of_deviations(reduction, x.value);
  return reduction.finish(x.finish(spread(x.value * reciprocal(unit)) * unit));
}

Tensor logsumexp(const Tensor& input, const Dims& dim, bool keepdim) {
  const OperatorScope scope("logsumexp");
  require_real(input);
  const Reduction reduction(input, dim, keepdim);
  const Inexact x(input);
  const Tensor top = peak(x.value, reduction.axes());
  const Exponentials terms(x.value - where(isinf(top), 0.0, top), reduction.axes());
  return reduction.finish(x.finish(terms.log_total(top)));
}

Tensor cumsum(const Tensor& input, int dim, std::optional<DType> dtype) {
  const OperatorScope scope("cumsum");
  return running(Primitive::cumsum, input, dim, dtype);
}

Tensor cumprod(const Tensor& input, int dim, std::optional<DType> dtype) {
  const OperatorScope scope("cumprod");
  return running(Primitive::cumprod, input, dim, dtype);
}

Tensor softmax(const Tensor& input, int dim, std::optional<DType> dtype) {
  const OperatorScope scope("softmax");
  const Inexact x(input.to(dtype.value_or(input.dtype())));
  require_real(x.value);
  const Axes axes = axes_of(dim, input.dim());
  return x.finish(Exponentials(x.value - peak(x.value, axes), axes).shares());
}

Tensor log_softmax(const Tensor& input, int dim, std::optional<DType> dtype) {
  const OperatorScope scope("log_softmax");
  const Inexact x(input.to(dtype.value_or(input.dtype())));
  require_real(x.value);
  const Axes axes = axes_of(dim, input.dim());
  Tensor shifted = x.value - peak(x.value, axes);
  const Exponentials terms(shifted, axes);
  return x.finish(terms.log_shares(std::move(shifted)));
}

Tensor linalg::vector_norm(const Tensor& input, double ord, const Dims& dim, bool keepdim) {
  const OperatorScope scope("vector_norm");
  require_inexact(input.dtype());
  if (std::isnan(ord)) fail<ValueError>("ord is NaN.");
  const Reduction reduction(input, dim, keepdim);
  if (ord < 0 || std::isinf(ord)) reduction.require_elements();
  const Inexact wide(input);
  Tensor norm;
  if (ord == 0) norm = reduction.sum((input != 0.0).to(real_dtype(wide.value.dtype())));
  else if (ord == 1) norm = reduction.sum(abs(wide.value));
  else if (std::isinf(ord))
    norm = reduction.over(ord > 0 ? Primitive::max : Primitive::min, abs(wide.value));
  else norm = power_norm(reduction, wide.value, ord);
  return reduction.finish(wide.finish(norm));
}

bool allclose(const Tensor& input, const Tensor& other, double rtol, double atol, bool equal_nan) {
  const OperatorScope scope("allclose");
  const DType dtype = common_dtype({input, other});
  const Tensor a = Inexact(detach(input), dtype).value, b = Inexact(detach(other), dtype).value;
  const Tensor distance = abs(a - b);
  const Tensor close = a == b || (isfinite(distance) && distance <= atol + rtol * abs(b));
  return all(equal_nan ? close || (isnan(a) && isnan(b)) : close).item<bool>();
}

bool equal(const Tensor& input, const Tensor& other) {
  const OperatorScope scope("equal");
  return shape_of(input) == shape_of(other) && all(input == other).item<bool>();
}

}  // namespace lamina
