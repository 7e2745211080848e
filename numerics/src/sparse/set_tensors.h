// Tensors of sets: plain int32 tensors on the CPU whose elements are SetIds. An undefined one is
// all empty sets. Whatever only moves elements can run on them as it is.
#pragma once

#include "primitives/calls.h"
#include "sparse/index_sets.h"

namespace lamina::detail::sparse {

// The sets broadcast to that shape, and defined.
Tensor spread(const Tensor& sets, const Shape& shape);

// The elements in row-major order.
template <class T>
class Elements {
 public:
  explicit Elements(const Tensor& tensor) : tensor_(bind(Primitive::contiguous, {tensor})) {}
  std::span<const T> all() const {
    return {plain(tensor_).template elements<T>(), static_cast<std::size_t>(tensor_.numel())};
  }
  T operator[](std::int64_t i) const { return plain(tensor_).template elements<T>()[i]; }

 private:
  Tensor tensor_;
};

// A tensor of `make(i)` for each position i in row-major order, which it takes in turn.
template <class Make>
Tensor tabulated(const Shape& shape, const Make& make) {
  Tensor sets = allocate({shape, int32, Device::cpu()});
  auto* elements = plain(sets).elements<SetId>();
  for (std::int64_t i = 0, count = sets.numel(); i < count; ++i) elements[i] = make(i);
  return sets;
}

// Element by element, with broadcasting.
Tensor united(IndexSets& store, const Tensor& a, const Tensor& b);
// Along the axes, which are kept with extent 1.
Tensor united_along(IndexSets& store, const Tensor& sets, const Axes& axes);
// Each element with those before it on the axis.
Tensor united_so_far(IndexSets& store, const Tensor& sets, int axis);
// For scatter_add: each of `values` with all the others that go to the same place.
Tensor united_by_index(IndexSets& store, const Tensor& values, const Tensor& index, int axis);
// For the product `factor` times `sets`, where zeros of `factor` select nothing.
Tensor united_by_product(IndexSets& store, const Tensor& factor, const Tensor& sets,
                         const Shape& result);

}  // namespace lamina::detail::sparse
