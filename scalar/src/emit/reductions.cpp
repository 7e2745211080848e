#include "emit/reductions.h"

#include <lamina/operators/elementwise.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "emit/grids.h"
#include "emit/pieces.h"
#include "primitives/calls.h"
#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

// Terms of one sign, each with the lane that it goes to.
struct Terms {
  bool is_negated;
  Places places = {};
  Indices lanes = {};

  void add(Place place, Index lane) {
    places.push_back(place);
    lanes.push_back(lane);
  }
};

// Each group is, as far as can be, a whole column in its own order. Then the compiler adds each
// term where it makes it.
std::vector<Terms> grouped(PlaceSpan terms, std::span<const Target> targets) {
  std::map<std::pair<Index, bool>, std::vector<std::pair<Index, Index>>> by_column;
  for (std::size_t i = 0; i < terms.size(); ++i)
    if (!terms[i].is_constant())
      by_column[{terms[i].column, targets[i].is_negated}].emplace_back(terms[i].position,
                                                                       targets[i].lane);
  std::vector<Terms> groups;
  std::array<Terms, 2> strays{{{false}, {true}}};
  for (auto& [key, uses] : by_column) {
    const auto [column, is_negated] = key;
    std::ranges::sort(uses);
    Indices ranks(uses.size());  // among the uses of one element
    for (std::size_t i = 1; i < uses.size(); ++i)
      if (uses[i].first == uses[i - 1].first) ranks[i] = ranks[i - 1] + 1;
    const Index highest = std::ranges::max(ranks);
    const Index count = highest < thresholds.most_pieces ? highest + 1 : 1;
    const bool is_stray = uses.size() < thresholds.shortest_vector;
    const std::size_t first = groups.size();
    if (!is_stray) groups.resize(first + count, {is_negated});
    for (std::size_t i = 0; i < uses.size(); ++i)
      (is_stray ? strays[is_negated] : groups[first + ranks[i] % count])
          .add({column, uses[i].first}, uses[i].second);
  }
  for (Terms& each : strays)
    if (!each.places.empty()) groups.push_back(std::move(each));
  return groups;
}

// The lanes of a flat tensor may show rows that it does not: a run of one lane, or a period.
Grid rows_in(const Indices& lanes) {
  const std::int64_t count = lanes.size();
  const auto differs = [&](Index lane) { return lane != lanes[0]; };
  std::int64_t row = std::ranges::find_if(lanes, differs) - lanes.begin();
  if (row == 1) row = std::find(lanes.begin() + 1, lanes.end(), lanes[0]) - lanes.begin();
  return row < count && count % row == 0 ? Grid{count / row, row} : Grid{count};
}

// Sums the values along the axes where all go to one lane, and keeps the lanes of what is left.
Tensor summed_within_lanes(const Tensor& values, Indices& lanes) {
  const Grid grid = values.dim() == 1 ? rows_in(lanes) : extents_of(values.shape());
  const Integers strides = row_major_strides(grid);
  Integers extents = grid;
  Axes summed;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    const auto is_as_before = [&](Index i, const Integers& index) {
      return index[axis] == 0 || lanes[i] == lanes[i - strides[axis]];
    };
    if (!for_each_lane(0, extents, strides, is_as_before)) continue;
    extents[axis] = 1;
    summed.push_back(axis);
  }
  if (summed.empty()) return values;
  Indices left;
  for_each_lane(0, extents, strides, [&](Index i, const Integers&) {
    left.push_back(lanes[i]);
    return true;
  });
  lanes = std::move(left);
  return prim::reduce(Primitive::sum, prim::reshape(values, shape_from(grid)), summed);
}

// If most lanes take one term each, and none two, it lists each lane's term or zero.
bool list_by_lane(const Terms& terms, Index width, Places& lists) {
  constexpr Place zero{0, 0};
  if (2 * terms.lanes.size() < width || terms.lanes.size() > width) return false;
  Places list(width, zero);
  for (std::size_t i = 0; i < terms.lanes.size(); ++i)
    if (std::exchange(list[terms.lanes[i]], terms.places[i]) != zero) return false;
  lists.insert(lists.end(), list.begin(), list.end());
  return true;
}

// Undefined if they are all zero.
Tensor constant_part(const Columns& columns, PlaceSpan terms, std::span<const Target> targets,
                     const Grid& grid) {
  std::vector<double> sums(product_of(grid));
  for (std::size_t i = 0; i < terms.size(); ++i)
    if (terms[i].is_constant())
      sums[targets[i].lane] += (targets[i].is_negated ? -1 : 1) * columns.constant_at(terms[i]);
  if (std::ranges::any_of(sums, [&](double sum) { return sum != sums[0]; }))
    return columns.table(sums, grid);
  return sums[0] == 0 ? Tensor() : Tensor(sums[0]);
}

}  // namespace

Tensor sums_of(Columns& columns, PlaceSpan terms, std::span<const Target> targets, Index width) {
  std::vector<Terms> groups = grouped(terms, targets);
  Places lists;
  std::vector<const Terms*> listed, scattered;
  for (Terms& group : groups) {
    const Index column = columns.add(summed_within_lanes(columns.read(group.places), group.lanes));
    group.places.resize(group.lanes.size());
    for (Index i = 0; i < group.places.size(); ++i) group.places[i] = {column, i};
    (list_by_lane(group, width, lists) ? listed : scattered).push_back(&group);
  }

  const Grid grid = best_grid(columns, lists, width);
  Tensor total = constant_part(columns, terms, targets, grid);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const PlaceSpan list = PlaceSpan(lists).subspan(i * width, width);
    if (width > 1 && !pieces_of(columns, list, grid)) {
      scattered.push_back(listed[i]);
      continue;
    }
    const Tensor term = columns.read(list, grid);
    if (listed[i]->is_negated) total = total.defined() ? total - term : -term;
    else total = total.defined() ? total + term : term;
  }
  total = columns.expanded(total.defined() ? total : Tensor(0.0), grid);
  if (scattered.empty()) return total;

  total = prim::reshape(total, {width});
  for (const Terms* group : scattered) {
    const Tensor values =
        prim::reshape(columns[group->places[0].column], {std::ssize(group->lanes)});
    total = prim::scatter(Primitive::scatter_add, std::move(total), columns.table(group->lanes),
                          group->is_negated ? -values : values, 0);
  }
  return prim::reshape(total, shape_from(grid));
}

// `max(so_far, term)` keeps the first of a tie, and passes over each NaN but one at the start.
// `max(term, so_far)` keeps the last, and a NaN replaces all that came before it.
Tensor extremes_of(const Columns& columns, PlaceSpan terms, Index width, bool is_largest,
                   int side) {
  const std::int64_t count = terms.size() / width;
  Tensor values = prim::reshape(columns.read(terms), {width, count});
  if (side == 1) values = prim::reverse(values, 1);
  const Tensor keys = is_largest ? detach(values) : -detach(values);
  Tensor is_passed_over = isnan(keys);
  if (side == 1)
    is_passed_over = prim::cumulate(Primitive::cumsum, prim::convert(is_passed_over, int64), 1) > 0;
  is_passed_over = is_passed_over && prim::iota_along(1, 2, count, values.device()) > 0;
  const Tensor winner =
      prim::reduce(Primitive::argmax, where(is_passed_over, -HUGE_VAL, keys), {1});
  return prim::reshape(prim::gather(values, winner, 1), width == 1 ? Shape() : Shape{width});
}

}  // namespace lamina::detail::scalars
