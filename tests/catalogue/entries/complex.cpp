// Operators on complex numbers, whose cotangents are conjugated.
#include <lamina/lamina.h>

#include "catalogue/catalogue.h"

namespace lamina::test {

Entries complex_entries() {
  return {
      ENTRY(complex(x[0], x[1]), reals({2, 1}), reals({3})),
      ENTRY(x[0].to(complex128), reals({3})),
      ENTRY(x[0].to(float64), complexes({3})),
      ENTRY(real(x[0]), complexes({3})),
      ENTRY(imag(x[0]), complexes({3})),
      ENTRY(conj(x[0]), complexes({3})),
      ENTRY(angle(x[0]), complexes({3})),
      ENTRY(angle(x[0]), reals({3})),
      ENTRY(polar(x[0], x[1]), reals({2, 1}), reals({3})),
      ENTRY(abs(x[0]), complexes({3})),
      ENTRY(neg(x[0]), complexes({3})),
      ENTRY(square(x[0]), complexes({3})),
      ENTRY(reciprocal(x[0]), complexes({3})),
      ENTRY(sqrt(x[0]), complexes({3})),
      ENTRY(rsqrt(x[0]), complexes({3})),
      ENTRY(exp(x[0]), complexes({3})),
      ENTRY(exp2(x[0]), complexes({3})),
      ENTRY(expm1(x[0]), complexes({3})),
      ENTRY(log(x[0]), complexes({3})),
      ENTRY(log2(x[0]), complexes({3})),
      ENTRY(log10(x[0]), complexes({3})),
      ENTRY(log1p(x[0]), complexes({3})),
      ENTRY(sin(x[0]), complexes({3})),
      ENTRY(cos(x[0]), complexes({3})),
      ENTRY(tan(x[0]), complexes({3})),
      ENTRY(asin(x[0]), complexes({3})),
      ENTRY(acos(x[0]), complexes({3})),
      ENTRY(atan(x[0]), complexes({3})),
      ENTRY(sinh(x[0]), complexes({3})),
      ENTRY(cosh(x[0]), complexes({3})),
      ENTRY(tanh(x[0]), complexes({3})),
      ENTRY(asinh(x[0]), complexes({3})),
      ENTRY(acosh(x[0]), complexes({3})),
      ENTRY(atanh(x[0]), complexes({3})),
      ENTRY(sigmoid(x[0]), complexes({3})),
      ENTRY(x[0] - x[1], complexes({2, 1}), reals({3})),
      ENTRY(x[0] * x[1], complexes({2, 1}), complexes({3})),
      ENTRY(x[0] * x[1], reals({2, 1}), complexes({3})),
      ENTRY(x[0] / x[1], complexes({2, 1}), complexes({3})),
      ENTRY(pow(x[0], x[1]), complexes({2, 1}), complexes({3})),
      ENTRY(pow(x[0], 3), complexes({3})),
      ENTRY(where(x[0], x[1], x[2]), booleans({3}), complexes({3}), reals({3})),
      ENTRY(mean(x[0], 0), complexes({2, 3})),
      ENTRY(prod(x[0], 1), complexes({2, 3})),
      ENTRY(var(x[0], 1), complexes({2, 3})),
      ENTRY(cumsum(x[0], 1), complexes({2, 3})),
      ENTRY(cumprod(x[0], 1), complexes({2, 3})),
      ENTRY(linalg::vector_norm(x[0]), complexes({3})),
      ENTRY(index_select(x[0], 0, x[1]), complexes({3}), positions({4}, 3)),
      ENTRY(matmul(x[0], x[1]), complexes({2, 3}), complexes({3, 2})),
      ENTRY(dot(x[0], x[1]), complexes({3}), complexes({3})),
  };
}

}  // namespace lamina::test
