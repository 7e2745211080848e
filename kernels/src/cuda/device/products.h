// The product kernel: for batches of tiny matrices, thin products, and dtypes that cuBLAS lacks.
#pragma once

#include "cuda/device/arguments.h"
#include "math/formulas.h"

namespace lamina::detail::cuda {
namespace {

template <DType dtype>
LAMINA_ON_DEVICE void run_product(const Block& block, const ProductArguments& p) {
  using T = Stored<dtype>;
  block.share(p.elements.count, [&](std::int64_t element) {
    const Place<3> place = p.elements.at(element);
    T total{};
    for (std::int64_t k = 0; k < p.depth.extent; ++k) {
      const T a = load(static_cast<const T*>(p.a) + place[p.of_a] + k * p.depth.strides[p.of_a]);
      const T b = load(static_cast<const T*>(p.b) + place[p.of_b] + k * p.depth.strides[p.of_b]);
      total = TypedFormula<Primitive::add, dtype>::apply(
          total, TypedFormula<Primitive::mul, dtype>::apply(a, b));
    }
    store(static_cast<T*>(p.result) + place[p.of_result], total);
  });
}

}  // namespace
}  // namespace lamina::detail::cuda
