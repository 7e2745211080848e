// Note [order of a product]. Vectors and threads multiply factors that are far apart, so they may
// overflow or underflow where no running product does. The result is then 0, infinite or NaN, and
// only such a result is worked out again, one factor after another.
#include <cmath>

#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/runtime/threads.h"
#include "math/elements.h"

namespace lamina::detail::cpu {
namespace {

// The class of the larger part, or FP_NAN if either is.
template <class T>
int class_of(T x) {
  if constexpr (std::floating_point<T>) return std::fpclassify(x);
  else
    return std::isnan(x.imag()) ? FP_NAN
                                : class_of(std::max(std::abs(x.real()), std::abs(x.imag())));
}

template <DType dtype, class T = Stored<dtype>>
T product_in_turn(const T* source, const Layout<1>& factors, T estimate) {
  using Total = Stored<running_dtype(dtype)>;
  const int estimated = class_of(estimate);
  const auto [length, strides] = factors.columns();
  Total total = 1;
  Cursor row(factors, factors.rank() - 1, 0);
  for (std::int64_t left = factors.count(); left > 0; left -= length, row.advance()) {
    for (std::int64_t i = 0; i < length; ++i) {
      total *= Total(source[row.offsets()[0] + i * strides[0]]);
      // There is no way back from 0, infinity or NaN, so if both orders agree, that is the answer.
      if (estimated != FP_SUBNORMAL && class_of(total) == estimated) return estimate;
    }
  }
  return static_cast<T>(total);
}

}  // namespace

void repair_products(const PlainNode& source, const PlainNode& result) {
  DTypes<float32, float64, complex64, complex128>::select(source.dtype, [&]<DType dtype>() {
    using T = Stored<dtype>;
    const auto is_sound = [](T product) { return class_of(product) == FP_NORMAL; };
    T* const products = result.elements<T>();
    if (std::all_of(products, products + count_of(result), is_sound)) return;

    Layout<1> starts, factors;
    for (int axis = 0; axis < rank_of(source); ++axis)
      (extent_of(result, axis) == 1 ? factors : starts)
          .push({extent_of(source, axis), {source.strides[axis]}});
    if (factors.count() == 1) return;  // it was copied
    const auto repair = [&](std::int64_t begin, std::int64_t end) {
      Cursor start(starts, starts.rank(), begin);
      for (std::int64_t i = begin; i < end; ++i, start.advance())
        if (!is_sound(products[i]))
          products[i] = product_in_turn<dtype>(source.elements<T>() + start.offsets()[0], factors,
                                               products[i]);
    };
    parallel_for(starts.count(), grain_for(factors.count()), repair);
  });
}

}  // namespace lamina::detail::cpu
