// The parts of the hooks in Eigen that need no Eigen.
#pragma once

#include <lamina/detail/function_ref.h>
#include <lamina/real.h>

#include <vector>

namespace lamina::detail {

// Throws a TransformError.
[[noreturn]] void refuse_in_eigen(const char* caller, const char* reason);

// Zero, with a slope of NaN where x is 0. Adding it marks a point that has no derivative, without
// a branch, and only for the results that depend on it.
Real singular_at_zero(const Real& x);

// Whether `residual`, which a decomposition makes zero at `entries`, also has a slope of zero in
// those that are not constants. It has not if the decomposition took a short cut.
bool stays_zero(const std::vector<Real>& entries,
                FunctionRef<std::vector<Real>(const std::vector<Real>&)> residual);

// Whether neighbours in this sorted list are too close for their vectors to have a derivative.
bool has_repeats(std::span<const Real> sorted);

}  // namespace lamina::detail
