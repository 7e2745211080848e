// Note [bundles]. When each lane of a vector loop has a row of its own, such as a point's
// coordinates, an element of those rows would be moved a lane at a time. So accesses of
// neighbouring elements are bundled: whole vectors are moved, and shuffled in registers.
#pragma once

#include <string>

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

// Loads, or stores, at base + first, base + first + 1, and so on.
struct Bundle {
  Reg base;
  std::int64_t first;
  std::vector<Reg> accesses;
};

// The longest runs in a block whose accesses may all be made together, at any one of their places.
std::vector<Bundle> find_bundles(const Module& module, const Block& block);

// C statements that shuffle an array of vectors, `from`, into another, `to`.
class Shuffles {
 public:
  Shuffles(DType dtype, int lanes) : dtype_(dtype), lanes_(lanes) {}

  // Of as many vectors as there are lanes.
  std::string transposition() const;
  // Between vectors that hold the rows end to end, and a vector for each of their `width` columns.
  std::string between_rows_and_columns(int width, bool to_columns) const;

 private:
  std::string mixed(const std::string& x, const std::string& y,
                    const std::vector<int>& picks) const;

  DType dtype_;
  int lanes_;
};

}  // namespace lamina::detail::codegen
