// Cuts the places that a grid reads into boxes, each of which is one slice or all constants.
#pragma once

#include "emit/columns.h"

namespace lamina::detail::scalars {

struct Piece {
  Index first;  // the lane of its first corner
  Integers extents;

  // It is made of parts, side by side along an axis,
  int axis = 0;
  std::vector<Piece> parts = {};
  // or else it is a slice, or constants.
  std::optional<Slicing> slicing = {};

  std::size_t box_count() const;
};

// Empty if it would take too many.
std::optional<Piece> pieces_of(const Columns& columns, PlaceSpan places, const Grid& grid);

// Calls `visit(lane, index)` for each lane of a box in turn, until that returns false.
template <class Visit>
bool for_each_lane(Index first, const Integers& extents, const Integers& strides, Visit visit) {
  Integers index(extents.size(), 0);
  for (std::int64_t lane = first;;) {
    if (!visit(lane, index)) return false;
    int axis = static_cast<int>(extents.size()) - 1;
    for (; axis >= 0 && ++index[axis] == extents[axis]; --axis) {
      lane -= (extents[axis] - 1) * strides[axis];
      index[axis] = 0;
    }
    if (axis < 0) return true;
    lane += strides[axis];
  }
}

}  // namespace lamina::detail::scalars
