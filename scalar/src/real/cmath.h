// The functions of <cmath> on tensors, where Lamina has no operator or one with another meaning.
// None reads a value.
#pragma once

#include <lamina/tensor.h>

namespace lamina::detail::cmath {

Tensor cbrt(Tensor x);
Tensor round(Tensor x);
Tensor nearbyint(Tensor x);
Tensor logb(Tensor x);
Tensor tgamma(Tensor x);
Tensor fraction(Tensor x);
Tensor signbit(Tensor x);
Tensor isnormal(Tensor x);
Tensor is_subnormal(Tensor x);
Tensor min(Tensor x, Tensor y);
Tensor max(Tensor x, Tensor y);
Tensor fmin(Tensor x, Tensor y);
Tensor fmax(Tensor x, Tensor y);
Tensor fdim(Tensor x, Tensor y);
Tensor remainder(Tensor x, Tensor y);
Tensor nextafter(Tensor x, Tensor y);
Tensor islessgreater(Tensor x, Tensor y);
Tensor isunordered(Tensor x, Tensor y);
Tensor hypot(Tensor x, Tensor y, Tensor z);
Tensor fma(Tensor x, Tensor y, Tensor z);
Tensor ldexp(Tensor x, long exponent);

}  // namespace lamina::detail::cmath
