// Putting jobs into loop nests.
#pragma once

#include "plan/plan.h"

namespace lamina::detail::compiler {

// Its loops are the space's, and it has no job yet.
Nest nest_over(const Space& space);

// The axis of `space` for each of the nest's loops, if their extents agree. Among equal extents a
// loop takes an axis of its own family, if `families` says which that is.
std::optional<Axes> matched_axes(const Nest& nest, const Space& space,
                                 const Families& families = {});

void add_job(Nest& nest, Job job, const Space& space, Axes axis_of_loop);

}  // namespace lamina::detail::compiler
