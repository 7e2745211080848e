#include "plan/tasks/nests.h"

#include <algorithm>

namespace lamina::detail::compiler {

Nest nest_over(const Space& space) { return {extents_at(space.extents, space.loops)}; }

std::optional<Axes> matched_axes(const Nest& nest, const Space& space, const Families& families) {
  if (nest.extents.size() != space.loops.size()) return std::nullopt;
  Axes matched(space.loops.size(), -1);
  for (const bool needs_family : {true, false}) {
    for (int loop = 0; loop < rank_of(nest.extents); ++loop) {
      if (matched[loop] >= 0 || (needs_family && families.empty())) continue;
      const int* const found = std::ranges::find_if(space.loops, [&](int axis) {
        return !contains(matched, axis) && identical(space.extents[axis], nest.extents[loop]) &&
               (!needs_family || space.families[axis] == families[loop]);
      });
      if (found != space.loops.end()) matched[loop] = *found;
    }
  }
  return contains(matched, -1) ? std::nullopt : std::optional(matched);
}

void add_job(Nest& nest, Job job, const Space& space, Axes axis_of_loop) {
  job.extents = space.extents;
  job.unrolled = space.unrolled();
  job.axis_of_loop = std::move(axis_of_loop);
  nest.jobs.push_back(std::move(job));
}

}  // namespace lamina::detail::compiler
