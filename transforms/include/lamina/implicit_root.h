// Derivatives of a solver's answer, from the equation that it solves.
#pragma once

#include <lamina/detail/arguments.h>

#include <functional>

namespace lamina {
namespace detail {

using FlatMatvec = std::function<FlatTree(const FlatTree&)>;
// Empty for a dense solve.
using FlatLinearSolve = std::function<FlatTree(const FlatMatvec&, const FlatTree& b)>;

FlatTree detached_tree(FlatTree tree);
// The solution, with the derivatives that `residual` implies in whatever it captures.
FlatTree as_root(FlatTree solution, FlatBody residual, FlatLinearSolve linear_solve);

// A tree without its derivatives, or anything else as it is.
template <class T>
decltype(auto) without_derivatives(const T& value) {
  if constexpr (Tree<Lift<T>>) return rebuild<Lift<T>>(detached_tree(tree_flatten(lift(value))));
  else return value;
}

template <class X, class L>
FlatLinearSolve flat_linear_solve(const std::shared_ptr<L>& linear_solve) {
  if constexpr (std::is_void_v<L>) {
    return {};
  } else {
    return [linear_solve](const FlatMatvec& flat, const FlatTree& b) {
      const std::function<X(const X&)> matvec = [flat](const X& v) {
        return rebuild<X>(flat(tree_flatten(v)));
      };
      return tree_flatten(X((*linear_solve)(matvec, rebuild<X>(b))));
    };
  }
}

template <class R, class S, class L>
auto root_function(R residual, S solve, std::shared_ptr<L> linear_solve) {
  return [equation = Held<R>{std::move(residual)}, solver = Held<S>{std::move(solve)},
          linear = std::move(linear_solve)](const auto& x0, const auto&... params) {
    const auto found = solver.function(without_derivatives(x0), without_derivatives(params)...);
    using X = Lift<decltype(found)>;
    const FlatTree solution = tree_flatten(lift(found));
    const auto body = [&](Leaves x) {
      using Result = std::decay_t<decltype(equation.function(std::declval<X>(), lift(params)...))>;
      static_assert(
          std::same_as<Result, Lift<Result>>,
          "lamina: the residual returns a C++ number, which carries no derivative. Return "
          "the Tensor, without item().");
      return tree_flatten(equation.function(tree_unflatten<X>(solution.spec, x), lift(params)...));
    };
    return rebuild<X>(as_root(solution, body, flat_linear_solve<X>(linear)));
  };
}

}  // namespace detail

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
