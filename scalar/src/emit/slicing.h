// Evenly spaced elements of a tensor, as a slice of it or of another shape of it.
#pragma once

#include <optional>

#include "primitives/primitive.h"

namespace lamina::detail::scalars {

// Positions in row-major order: `offset`, plus each index times its stride.
struct Lattice {
  std::int64_t offset;
  Integers extents, strides;
};

class Slicing {
 public:
  // Empty if no slice has those elements, as when its rows would overlap.
  static std::optional<Slicing> of(const Lattice& lattice, const Integers& shape);

  // It has the lattice's rank, with extent 1 where the stride is 0.
  Tensor applied_to(const Tensor& column) const;

 private:
  static std::optional<Slicing> in_frame(const Lattice& lattice, std::int64_t start,
                                         const Integers& frame);

  std::int64_t start_ = 0;  // of the elements that are given the shape `frame_`
  Shape frame_, result_;
  Attributes ranges_;
  Axes order_;
};

inline Shape shape_from(const Integers& extents) {
  Shape shape;
  for (const std::int64_t extent : extents) shape.push_back(extent);
  return shape;
}

inline std::int64_t product_of(const Integers& extents) {
  std::int64_t product = 1;
  for (const std::int64_t extent : extents) product *= extent;
  return product;
}

}  // namespace lamina::detail::scalars
