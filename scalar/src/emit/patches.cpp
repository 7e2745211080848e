#include "emit/patches.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "primitives/calls.h"
#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

// What takes the place of some elements of a column.
using Patches = std::map<Place, Place>;

// The place that would have continued the run on both sides of the lane, if another stands there.
std::optional<Place> missing_at(PlaceSpan list, std::size_t lane) {
  const Place before = list[lane - 1], after = list[lane + 1];
  if (list[lane].column == before.column || before.is_constant() || after.column != before.column ||
      list[lane - 2].column != before.column)
    return std::nullopt;
  const std::int64_t stride = distance_between(list[lane - 2], before);
  if (stride == 0 || distance_between(before, after) != 2 * stride) return std::nullopt;
  return Place{before.column, static_cast<Index>(before.position + stride)};
}

// Empty unless they are all in one column, and the list reads nothing that they would cover.
Patches patches_for(PlaceSpan list) {
  std::map<Index, Patches> by_origin;
  for (std::size_t lane = 2; lane + 1 < list.size(); ++lane)
    if (const std::optional<Place> missing = missing_at(list, lane))
      if (Patches& own = by_origin[list[lane].column]; own.size() <= thresholds.most_patches)
        own.emplace(*missing, list[lane]);
  Patches patches;
  for (Patches& own : by_origin | std::views::values)
    if (own.size() <= thresholds.most_patches) patches.merge(own);
  if (patches.empty() || patches.size() * thresholds.shortest_vector > list.size() ||
      patches.begin()->first.column != patches.rbegin()->first.column ||
      std::ranges::any_of(list, [&](Place place) { return patches.contains(place); }))
    return {};
  return patches;
}

Tensor patched(const Columns& columns, const Patches& patches) {
  Tensor column = columns[patches.begin()->first.column];
  for (const auto& [target, value] : patches)
    column = prim::update_slice(column, columns.expanded(columns.read({&value, 1}, {}), {}),
                                ranges_at(column.shape(), target.position));
  return column;
}

}  // namespace

void patch_columns(Columns& columns, std::span<Place> inputs, Index width) {
  std::map<Patches, Index> made;
  for (std::size_t first = 0; first < inputs.size(); first += width) {
    const std::span<Place> list = inputs.subspan(first, width);
    const Patches patches = patches_for(list);
    if (patches.empty()) continue;
    const auto [entry, is_new] = made.try_emplace(patches);
    if (is_new) entry->second = columns.add(patched(columns, patches));
    const Index old = patches.begin()->first.column;
    for (std::size_t lane = 2; lane + 1 < width; ++lane)
      if (const std::optional<Place> missing = missing_at(list, lane))
        if (const auto found = patches.find(*missing);
            found != patches.end() && found->second == list[lane])
          list[lane] = *missing;
    for (Place& place : list)
      if (place.column == old) place.column = entry->second;
  }
}

}  // namespace lamina::detail::scalars
