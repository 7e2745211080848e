// The tensors of a schedule's columns, and reading places in them as one tensor.
//
// A step's lanes are laid out as a *grid*, which is its tensors' shape. With the right one, the
// neighbours in a stencil or the rows of a matrix are slices. The rest is gathered.
#pragma once

#include "emit/slicing.h"
#include "reroll/steps.h"

namespace lamina::detail::scalars {

using Grid = Integers;
struct Piece;

class Columns {
 public:
  // It starts with the listing's sources.
  Columns(const Listing& listing, std::size_t count);

  const Tensor& operator[](Index column) const { return tensors_[column]; }
  Integers extents(Index column) const { return extents_of(shape_of(tensors_[column])); }
  void set(Index column, Tensor tensor);
  Index add(Tensor tensor);
  // Lets go of those that were set after `mark` gave that number.
  std::size_t mark() const { return history_.size(); }
  void forget_since(std::size_t mark);

  double constant_at(Place place) const { return listing_.constants[place.position]; }

  // It broadcasts to the grid, and is weak if it is one constant.
  Tensor read(PlaceSpan places, const Grid& grid) const;
  // The same at its full size, in whichever shape suits it.
  Tensor read(PlaceSpan places) const;
  Tensor expanded(const Tensor& value, const Grid& grid) const;

  // Tables, on the listing's device.
  Tensor table(std::span<const double> numbers, const Grid& grid) const;
  Tensor table(std::span<const Index> indices) const;

 private:
  Tensor joined(const Piece& piece, PlaceSpan places, const Grid& grid) const;
  Tensor constants_in(const Piece& piece, PlaceSpan places, const Grid& grid) const;
  Tensor gathered(PlaceSpan places) const;

  const Listing& listing_;
  std::vector<Tensor> tensors_;
  Indices history_;
};

}  // namespace lamina::detail::scalars
