// Flattens a call of implicit_root.
#pragma once

#include <lamina/detail/custom_rules.h>

#include <functional>

namespace lamina::detail {

using FlatMatvec = std::function<FlatTree(const FlatTree&)>;
struct FlatLinearSolve {
  std::function<FlatTree(const FlatMatvec&, const FlatTree& b)> run;  // empty for a dense solve
  bool holds_tensors = false;
};

FlatTree detached_tree(FlatTree tree);
// The solution, with the derivatives that `residual` implies in whatever it captures.
FlatTree as_root(FlatTree solution, FlatBody residual, const FlatLinearSolve& linear_solve);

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
    const auto run = [linear_solve](const FlatMatvec& flat, const FlatTree& b) {
      const std::function<X(const X&)> matvec = [flat](const X& v) {
        return rebuild<X>(flat(tree_flatten(v)));
      };
      return tree_flatten(X((*linear_solve)(matvec, rebuild<X>(b))));
    };
    return {run, may_hold_tensors<L>};
  }
}

template <class R, class S, class L>
auto root_function(R residual, S solve, std::shared_ptr<L> linear_solve) {
  bool captures = has_captures(residual) || has_captures(solve);
  if constexpr (!std::is_void_v<L>) captures = captures || has_captures(*linear_solve);
  return Transformed{
      captures, [equation = Held<R>{std::move(residual)}, solver = Held<S>{std::move(solve)},
                 linear = std::move(linear_solve)](const auto& x0, const auto&... params) {
        const auto found = solver.function(without_derivatives(x0), without_derivatives(params)...);
        using X = Lift<decltype(found)>;
        const FlatTree solution = tree_flatten(lift(found));
        const auto body = [&](Leaves x) {
          using Result =
              std::decay_t<decltype(equation.function(std::declval<X>(), lift(params)...))>;
          static_assert(
              std::same_as<Result, Lift<Result>>,
              "lamina: the residual returns a C++ number, which carries no derivative. Return "
              "the Tensor, without item().");
          return tree_flatten(
              equation.function(tree_unflatten<X>(solution.spec, x), lift(params)...));
        };
        return rebuild<X>(as_root(solution, body, flat_linear_solve<X>(linear)));
      }};
}

}  // namespace lamina::detail
