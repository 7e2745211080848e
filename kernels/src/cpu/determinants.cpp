#include "cpu/determinants.h"

#include <complex>

#include "cpu/runtime/threads.h"
#include "matrices/small_determinant.h"
#include "matrices/vectors.h"
#include "strides/layout.h"
#include "support/traps.h"
#include "tensor/nodes.h"
#include "tensor/shapes.h"

namespace lamina::detail::cpu {
namespace {

template <class T>
struct PlainArithmetic {
  using Number = T;
  static double size(const T& x) { return magnitude(x); }
  template <class Value>
  static Value choose(bool condition, const Value& a, const Value& b) {
    return condition ? a : b;
  }
  static bool is_certain(bool condition) { return condition; }
};

template <class Element, class Wide, int n>
void fill_determinants(const Element* matrices, Element* results, std::int64_t count) {
  parallel_for(count, grain_for(n * n * n), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t member = begin; member < end; ++member) {
      SmallSquare<Wide> m{};
      for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j) m[i][j] = matrices[(member * n + i) * n + j];
      if constexpr (std::is_same_v<Element, Wide>)
        results[member] = SmallDeterminant<PlainArithmetic<Wide>>::of(m, n);
      else results[member] = static_cast<Element>(expanded_determinant(m, n));
    }
  });
}

template <class Element, class Wide>
void find_determinants(const Tensor& matrices, const Tensor& results) {
  const std::int64_t n = matrices.size(-1);
  const auto fill = n == 2   ? fill_determinants<Element, Wide, 2>
                    : n == 3 ? fill_determinants<Element, Wide, 3>
                             : fill_determinants<Element, Wide, 4>;
  fill(plain(matrices).elements<Element>(), plain(results).elements<Element>(),
       count_of(plain(results)));
}

}  // namespace

Tensor small_determinants(const Tensor& matrices) {
  const WithoutTraps quiet;
  Tensor results =
      allocate({part(shape_of(matrices), 0, matrices.dim() - 2), matrices.dtype(), Device::cpu()});
  switch (matrices.dtype()) {
    case float32: find_determinants<float, double>(matrices, results); break;
    case float64: find_determinants<double, double>(matrices, results); break;
    case complex64:
      find_determinants<std::complex<float>, std::complex<double>>(matrices, results);
      break;
    default: find_determinants<std::complex<double>, std::complex<double>>(matrices, results);
  }
  return results;
}

}  // namespace lamina::detail::cpu
