#include "emit/pieces.h"

#include <algorithm>

#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

class BoxCutter {
 public:
  BoxCutter(const Columns& columns, PlaceSpan places, const Grid& grid)
      : columns_(columns), places_(places), lane_strides_(row_major_strides(grid)) {}

  std::optional<Piece> pieces_in(Piece box) {
    const Place corner = places_[box.first];
    Lattice lattice{corner.position, box.extents, Integers(box.extents.size(), 0)};
    for (std::size_t axis = 0; axis < box.extents.size(); ++axis) {
      const Index run = even_run(&places_[box.first], lane_strides_[axis], box.extents[axis]);
      if (run < box.extents[axis]) return cut(box, axis, run);
      if (run > 1)
        lattice.strides[axis] = distance_between(corner, places_[box.first + lane_strides_[axis]]);
    }

    Integers misfit;
    const auto fits = [&](Index lane, const Integers& index) {
      std::int64_t position = lattice.offset;
      for (std::size_t axis = 0; axis < index.size(); ++axis)
        position += index[axis] * lattice.strides[axis];
      const Place place = places_[lane];
      if (place.column == corner.column && (place.is_constant() || place.position == position))
        return true;
      misfit = index;
      return false;
    };
    if (box.extents.size() > 1 && !for_each_lane(box.first, box.extents, lane_strides_, fits)) {
      const auto* at = std::ranges::find_if(misfit, [](std::int64_t i) { return i > 0; });
      return cut(box, at - misfit.begin(), *at);
    }
    if (corner.is_constant()) return box;
    box.slicing = Slicing::of(lattice, columns_.extents(corner.column));
    if (box.slicing) return box;
    const auto* longer = std::ranges::find_if(box.extents, [](std::int64_t n) { return n > 1; });
    return cut(box, longer - box.extents.begin(), 1);
  }

 private:
  std::optional<Piece> cut(Piece box, int axis, std::int64_t at) {
    if (++cuts_ >= thresholds.most_pieces) return std::nullopt;
    Piece front{box.first, box.extents}, back = front;
    front.extents[axis] = at;
    back.extents[axis] -= at;
    back.first += at * lane_strides_[axis];
    box.axis = axis;
    for (const Piece& half : {front, back}) {
      std::optional<Piece> part = pieces_in(half);
      if (!part) return std::nullopt;
      if (part->parts.empty() || part->axis != axis) box.parts.push_back(std::move(*part));
      else std::ranges::move(part->parts, std::back_inserter(box.parts));
    }
    return box;
  }

  const Columns& columns_;
  PlaceSpan places_;
  Integers lane_strides_;
  Index cuts_ = 0;
};

}  // namespace

std::size_t Piece::box_count() const {
  std::size_t count = parts.empty() ? 1 : 0;
  for (const Piece& part : parts) count += part.box_count();
  return count;
}

std::optional<Piece> pieces_of(const Columns& columns, PlaceSpan places, const Grid& grid) {
  return BoxCutter(columns, places, grid).pieces_in({0, grid});
}

}  // namespace lamina::detail::scalars
