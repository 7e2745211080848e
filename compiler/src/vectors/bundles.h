// Note [bundles]. When each lane of a vector loop has a row of its own, such as a point's
// coordinates, an element of those rows would be moved a lane at a time. So accesses of
// neighbouring elements are bundled: whole vectors are moved, and shuffled in registers.
#pragma once

#include "vectors/vector_builder.h"

namespace lamina::detail::codegen {

// Loads, or stores, at base + first, base + first + 1, and so on.
struct Bundle {
  Reg base;
  std::int64_t first;
  std::vector<Reg> accesses;
};

// The longest runs in a block whose accesses may all be made together, at any one of their places.
std::vector<Bundle> find_bundles(const Module& module, const Block& block);

// A bundle in a vector loop.
struct Rows {
  DType dtype;
  Reg pointer;
  Value base;
  std::int64_t first;
};

// These move the rows' columns from the first on, for as far as shuffles are quicker than moving a
// lane at a time. One returns those that it loaded, and the other how many it stored.
std::vector<Value> load_columns(VectorBuilder& out, const Rows& rows, int width);
int store_columns(VectorBuilder& out, const Rows& rows, const std::vector<Value>& columns);

}  // namespace lamina::detail::codegen
