#include "emit/columns.h"

#include <algorithm>
#include <bit>
#include <map>

#include "emit/grids.h"
#include "emit/pieces.h"
#include "primitives/calls.h"

namespace lamina::detail::scalars {
namespace {

// It is converted at once, and not by the trace at each run.
template <class Stored, class Number>
Tensor table_of(std::span<const Number> numbers, const TensorType& type) {
  const Tensor table =
      allocate({type.shape, std::integral<Stored> ? int64 : float64, Device::cpu()});
  std::ranges::copy(numbers, plain(table).elements<Stored>());
  const VisibleLevels hidden(nullptr);
  return prim::convert(table, type.dtype).to(type.device);
}

}  // namespace

Columns::Columns(const Listing& listing, std::size_t count) : listing_(listing), tensors_(count) {
  for (std::size_t i = 0; i < listing.sources.size(); ++i)
    tensors_[1 + i] = prim::convert(listing.sources[i].tensor, listing.dtype).to(listing.device);
}

void Columns::set(Index column, Tensor tensor) {
  tensors_[column] = std::move(tensor);
  history_.push_back(column);
}

Index Columns::add(Tensor tensor) {
  tensors_.emplace_back();
  set(tensors_.size() - 1, std::move(tensor));
  return tensors_.size() - 1;
}

void Columns::forget_since(std::size_t mark) {
  for (; history_.size() > mark; history_.pop_back()) tensors_[history_.back()] = Tensor();
}

Tensor Columns::table(std::span<const double> numbers, const Grid& grid) const {
  return table_of<double>(numbers, {shape_from(grid), listing_.dtype, listing_.device});
}

Tensor Columns::table(std::span<const Index> indices) const {
  return table_of<std::int64_t>(indices, {{std::ssize(indices)}, int64, listing_.device});
}

Tensor Columns::expanded(const Tensor& value, const Grid& grid) const {
  const Tensor strong = is_weak(value) ? prim::convert(value, listing_.dtype) : value;
  return prim::expand(prim::on_device(strong, listing_.device), shape_from(grid));
}

// An axis along which they do not change has extent 1.
Tensor Columns::constants_in(const Piece& piece, PlaceSpan places, const Grid& grid) const {
  const Integers strides = row_major_strides(grid);
  const auto bits_at = [&](Index lane) {
    return std::bit_cast<std::uint64_t>(constant_at(places[lane]));
  };
  Integers extents = piece.extents;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const auto is_as_before = [&](Index lane, const Integers& index) {
      return index[axis] == 0 || bits_at(lane) == bits_at(lane - strides[axis]);
    };
    if (for_each_lane(piece.first, extents, strides, is_as_before)) extents[axis] = 1;
  }
  std::vector<double> numbers;
  for_each_lane(piece.first, extents, strides, [&](Index lane, const Integers&) {
    numbers.push_back(constant_at(places[lane]));
    return true;
  });
  return numbers.size() == 1 ? Tensor(numbers[0]) : table(numbers, extents);
}

Tensor Columns::joined(const Piece& piece, PlaceSpan places, const Grid& grid) const {
  if (piece.slicing) return piece.slicing->applied_to(tensors_[places[piece.first].column]);
  if (piece.parts.empty()) return constants_in(piece, places, grid);
  Tensors parts;
  Grid extents(grid.size(), 1);
  for (const Piece& part : piece.parts) {
    const Tensor& tensor = parts.emplace_back(joined(part, places, grid));
    for (int axis = 0; axis < tensor.dim(); ++axis)
      extents[axis] = std::max(extents[axis], tensor.size(axis));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    extents[piece.axis] = piece.parts[i].extents[piece.axis];
    parts[i] = expanded(parts[i], extents);
  }
  return prim::concatenate(parts, piece.axis);
}

// From all the columns that it reads, end to end. Of one that it hardly reads, and of the
// constants, only what it needs is copied there.
Tensor Columns::gathered(PlaceSpan places) const {
  std::map<Index, Indices> lanes_by_column;
  for (Index lane = 0; lane < places.size(); ++lane)
    lanes_by_column[places[lane].column].push_back(lane);

  Tensors parts;
  Indices index(places.size());
  Index size = 0;
  for (const auto& [column, lanes] : lanes_by_column) {
    constexpr std::size_t most_copied_for_each = 4;
    const bool is_whole =
        column != 0 && (lanes_by_column.size() == 1 || std::size_t(tensors_[column].numel()) <=
                                                           most_copied_for_each * lanes.size());
    Places own;
    for (const Index lane : lanes) {
      index[lane] = size + (is_whole ? places[lane].position : own.size());
      if (!is_whole) own.push_back(places[lane]);
    }
    const Tensor part = is_whole ? tensors_[column] : read(own);
    parts.push_back(prim::reshape(part, {part.numel()}));
    size += part.numel();
  }
  const Tensor all = prim::concatenate(parts, 0);
  Index next = 0;
  const bool is_in_order =
      size == index.size() && std::ranges::all_of(index, [&](Index i) { return i == next++; });
  return is_in_order ? all : prim::gather(all, table(index), 0);
}

Tensor Columns::read(PlaceSpan places, const Grid& grid) const {
  if (places.size() == 1)
    return places[0].is_constant() ? Tensor(constant_at(places[0]))
                                   : tensor_of({tensors_[places[0].column], places[0].position});
  if (const std::optional<Piece> pieces = pieces_of(*this, places, grid))
    return joined(*pieces, places, grid);
  return prim::reshape(gathered(places), shape_from(grid));
}

Tensor Columns::read(PlaceSpan places) const {
  const Grid grid = best_grid(*this, places, places.size());
  return expanded(read(places, grid), grid);
}

}  // namespace lamina::detail::scalars
