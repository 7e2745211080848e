/// @file
/// Derivatives of a solver's answer, from the equation that it solves.
#pragma once

#include <lamina/detail/root_call.h>

namespace lamina {

/// The function `solve(x0, params...)`, which finds a tree x with `residual(x, params...) == 0` in
/// any way that it likes. Its derivatives, in both modes and to any order, come from the implicit
/// function theorem and a dense linear solve, never from its iterations.
///
/// `residual` is traced, and what it captures is differentiated too. `solve` gets detached
/// arguments; one that reads values must be an opaque `custom_function` to run under vmap or jit.
template <class R, class S>
auto implicit_root(R residual, S solve) {
  return detail::root_function(std::move(residual), std::move(solve), std::shared_ptr<void>());
}

/// The same with no matrix: `linear_solve(matvec, b)` returns the tree v with `matvec(v) == b`.
/// `matvec` is the residual's Jacobian in x, or its transpose. `linear_solve` is never
/// differentiated. It may run later than the call, so it must capture by value.
template <class R, class S, class L>
auto implicit_root(R residual, S solve, L linear_solve) {
  return detail::root_function(std::move(residual), std::move(solve),
                               std::make_shared<L>(std::move(linear_solve)));
}

}  // namespace lamina
