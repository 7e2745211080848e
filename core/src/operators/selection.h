// A part of a tensor, as a chain of primitives that can be read forward and written backward. NumPy
// indexing, Place and the scatter operators all go through it.
#pragma once

#include <lamina/indexing.h>

#include "primitives/calls.h"

namespace lamina::detail {

enum class WriteMode : std::uint8_t { set, add, subtract, multiply, divide };

class Part {
 public:
  explicit Part(Shape whole) : shape_(std::move(whole)) {}

  const Shape& shape() const { return shape_; }

  // Each of these narrows or rearranges the part.
  void slice(Attributes ranges);
  void reshape(const Shape& shape);
  void permute(const Axes& order);
  void gather(Tensor index, int axis);
  void index(std::span<const Index> indices, Device device);

  // Then it may name an element more than once.
  bool gathers() const;

  Tensor read(Tensor whole) const;
  // Writes only where `mask` holds, if it is defined; the part must then not gather. If it throws,
  // `whole` keeps its value.
  void write(Tensor& whole, const Tensor& value, WriteMode mode, const Tensor& mask = {}) const;

  struct Step {
    Primitive primitive;
    Shape source;
    Attributes attributes;
    Tensor index = {};
  };

 private:
  Part with_one_gather(const Step* gather) const;

  Shape shape_;
  SmallVector<Step, 2> steps_;
};

// `target` combined with `value`, in target's shape and dtype. If it throws, `target` is intact.
void combine_into(Tensor& target, Tensor value, WriteMode mode);

// The positions that Python's slice takes from a dimension.
Range resolve(const Slice& slice, Dim extent);
// A position that may count from the end, checked.
Dim resolve(Dim position, Dim extent, int axis);
// An int32 or int64 index as int64, for a tensor on that device.
Tensor checked_index(const Tensor& index, Device device);

inline Tensor at_least_1d(const Tensor& x) { return x.dim() == 0 ? prim::reshape(x, {1}) : x; }

}  // namespace lamina::detail
