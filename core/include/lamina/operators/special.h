/// @file
/// Special functions of real numbers, element by element, and interpolation. Integers give float64,
/// and narrower floats are computed in float64. Outside a function's domain the result is NaN.
#pragma once

#include <lamina/operators/elementwise.h>

namespace lamina {

/// log|Γ(x)|.
Tensor lgamma(Tensor input);
/// The derivative of `lgamma`.
Tensor digamma(Tensor input);
/// The n-th derivative of `digamma`, for n from 0 to 1000.
Tensor polygamma(int n, Tensor input);
/// The inverse of `erf`.
Tensor erfinv(Tensor input);
/// The modified Bessel function of the first kind, of order 0.
Tensor i0(Tensor input);
/// sin(πx) / (πx), and 1 at 0.
Tensor sinc(Tensor input);

/// The options of `interp`.
struct InterpOptions {
  std::optional<Tensor> left = {};    ///< The value below the lowest xp, in place of its fp.
  std::optional<Tensor> right = {};   ///< The value above the highest xp, in place of its fp.
  std::optional<double> period = {};  ///< Makes x and xp periodic. Then xp may be in any order.
};
/// The piecewise linear function through the points (xp, fp), at each x, as in NumPy. xp and fp are
/// 1-d, and xp must ascend or descend: any other order is a ValueError. It is differentiable in all
/// three. At a point the slope is that to its right, and at the highest one that to its left.
Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp,
              const InterpOptions& options = {});

namespace special {

using lamina::digamma, lamina::erf, lamina::erfc, lamina::erfinv, lamina::i0, lamina::polygamma,
    lamina::sinc;

/// The same as `lgamma`.
Tensor gammaln(Tensor input);
/// exp(x²) erfc(x), which does not underflow.
Tensor erfcx(Tensor input);
/// The standard normal distribution function.
Tensor ndtr(Tensor input);
/// The inverse of `ndtr`.
Tensor ndtri(Tensor input);
/// log(ndtr(x)), accurate in both tails.
Tensor log_ndtr(Tensor input);

/// The modified Bessel function of the first kind, of order 1.
Tensor i1(Tensor input);
/// exp(-|x|) i0(x), which does not overflow. At 0 its derivatives are those of `i0`.
Tensor i0e(Tensor input);
/// exp(-|x|) i1(x), which does not overflow. At 0 its derivatives are those of `i1`.
Tensor i1e(Tensor input);
/// The Bessel function of the first kind, of order 0.
Tensor j0(Tensor input);
/// The Bessel function of the first kind, of order 1.
Tensor j1(Tensor input);
/// The Bessel function of the second kind, of order 0, for x >= 0.
Tensor y0(Tensor input);
/// The Bessel function of the second kind, of order 1, for x >= 0.
Tensor y1(Tensor input);
/// The modified Bessel function of the second kind, of order 0, for x >= 0.
Tensor k0(Tensor input);
/// The modified Bessel function of the second kind, of order 1, for x >= 0.
Tensor k1(Tensor input);

/// PyTorch's name for `j0`.
Tensor bessel_j0(Tensor input);
/// PyTorch's name for `j1`.
Tensor bessel_j1(Tensor input);
/// PyTorch's name for `y0`.
Tensor bessel_y0(Tensor input);
/// PyTorch's name for `y1`.
Tensor bessel_y1(Tensor input);
/// PyTorch's name for `i0`.
Tensor modified_bessel_i0(Tensor input);
/// PyTorch's name for `i1`.
Tensor modified_bessel_i1(Tensor input);
/// PyTorch's name for `k0`.
Tensor modified_bessel_k0(Tensor input);
/// PyTorch's name for `k1`.
Tensor modified_bessel_k1(Tensor input);

}  // namespace special
}  // namespace lamina
