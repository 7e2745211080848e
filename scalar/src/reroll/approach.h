// The choices of which none suits every code. A few are tried, until one gives a short schedule.
#pragma once

namespace lamina::detail::scalars {

struct Approach {
  // Calls that no result depends on stay, if their statement matters elsewhere. Where a run is
  // watched at a few points, each of its last steps would otherwise cover other cells.
  bool keeps_unused = false;
  // Only the longest sums are taken apart. The others keep their order, as suits an elimination.
  bool keeps_most_sums = false;
  // Short sums are taken apart too, as suits the rows of a sparse matrix, whose lengths differ.
  bool splits_most_sums = false;
  // A batch takes only regions that were recorded together, as suits a sweep in place. Its
  // wavefronts would each have another length.
  bool keeps_order = false;
};

}  // namespace lamina::detail::scalars
