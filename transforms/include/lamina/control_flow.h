/// @file
/// Branches and loops that every transform can see through.
///
/// Their functions are traced, not run: each is called once, cannot read its arguments' values, and
/// must not write to what it captures. It may capture any tensor. Code that needs none of vmap,
/// make_graph and jit can use C++'s own `if` and `for` instead.
#pragma once

#include <lamina/detail/body_arguments.h>

#include <variant>

namespace lamina {

namespace detail {
struct PredicateAccess;
}

/// What `cond` branches on.
class Predicate {
 public:
  /// A C++ bool, for which `cond` is a plain `if`.
  Predicate(bool holds) : choice_(std::in_place_type<bool>, holds) {}
  /// A comparison of sizes. It records no guard.
  Predicate(SizeCondition condition) : choice_(std::in_place_type<SizeCondition>, condition) {}
  /// One element of any real dtype, which is true unless it is zero.
  Predicate(const Tensor& element) : choice_(std::in_place_type<Tensor>, element) {}

 private:
  friend struct detail::PredicateAccess;

  std::variant<bool, SizeCondition, Tensor> choice_;
};

/// The options of `fori_loop` and `while_loop`.
struct LoopOptions {
  /// Reverse mode keeps about this many carries, and recomputes the steps between them. The square
  /// root of the number of steps takes the least memory.
  std::optional<std::int64_t> checkpoints = {};
};

/// The options of `scan`.
struct ScanOptions {
  bool reverse = false;                          ///< Go from the last slice to the first.
  std::optional<std::int64_t> checkpoints = {};  ///< As in LoopOptions.
};

namespace detail {

struct PredicateAccess {
  // Null if it holds another type.
  template <class T>
  static const T* get_if(const Predicate& predicate) {
    return std::get_if<T>(&predicate.choice_);
  }
};

struct FlatStep {
  FlatTree carry, slice;
};

FlatTree flat_cond(const Predicate& predicate, const FlatTree& operands, FlatBody on_true,
                   FlatBody on_false);
FlatTree flat_map(const FlatTree& xs, const FlatTree& shared,
                  FunctionRef<FlatTree(Leaves x, Leaves shared)> body);
FlatStep flat_scan(const FlatTree& carry, const FlatTree& xs,
                   FunctionRef<FlatStep(Leaves carry, Leaves x)> body, const ScanOptions& options);
FlatTree flat_fori_loop(const Tensor& steps, const FlatTree& carry,
                        FunctionRef<FlatTree(Tensor index, Leaves carry)> body,
                        const LoopOptions& options);
FlatTree flat_while_loop(const FlatTree& carry, FunctionRef<Tensor(Leaves)> condition,
                         FlatBody body, const LoopOptions& options);

template <class Carry, class Result>
FlatTree flatten_carry(const Result& result) {
  static_assert(std::is_convertible_v<Result, Carry>,
                "lamina: a loop's body must return a carry of the type that it takes.");
  return tree_flatten<Carry>(result);
}

}  // namespace detail

/// `true_fn(operands...)` if the predicate holds, and otherwise `false_fn(operands...)`. The two
/// must agree in structure, static values, shapes and dtypes. Under vmap, a lane meets no error,
/// endless loop or NaN in the branch that it does not take.
template <class TrueFn, class FalseFn, class... Operands>
[[gnu::noinline]] auto cond(const Predicate& predicate, TrueFn true_fn, FalseFn false_fn,
                            const Operands&... operands) {
  const detail::CallSite site;
  const detail::BodyArguments<const Operands...> arguments(operands...);
  using Returned = detail::Lift<decltype(arguments.call(true_fn, {}))>;
  static_assert(std::same_as<Returned, detail::Lift<decltype(arguments.call(false_fn, {}))>>,
                "lamina: cond's branches must return the same type.");
  if (const bool* holds = detail::PredicateAccess::get_if<bool>(predicate)) {
    if (*holds) return Returned(arguments.call(true_fn, arguments.flat().leaves));
    return Returned(arguments.call(false_fn, arguments.flat().leaves));
  }
  return detail::rebuild<Returned>(detail::flat_cond(
      predicate, arguments.flat(),
      [&](detail::Leaves leaves) {
        return detail::flatten_result(arguments.call(true_fn, leaves));
      },
      [&](detail::Leaves leaves) {
        return detail::flatten_result(arguments.call(false_fn, leaves));
      }));
}

/// Stacks `f(x, shared...)` for each slice x of the tree `xs` along dim 0, of which there must be
/// at least one. Unlike vmap it takes them in turn, so it needs the memory of only one.
template <class F, class Xs, class... Shared>
[[gnu::noinline]] auto map(F f, const Xs& xs, const Shared&... shared) {
  const detail::CallSite site;
  const detail::BodyArguments<const Shared...> arguments(shared...);
  const FlatTree stacks = tree_flatten(xs);
  const auto call = [&](detail::Leaves leaves, detail::Leaves others) {
    Xs x = tree_unflatten<Xs>(stacks.spec, leaves);
    return arguments.call(f, others, x);
  };
  return detail::rebuild<detail::Lift<decltype(call({}, {}))>>(
      detail::flat_map(stacks, arguments.flat(), [&](detail::Leaves leaves, detail::Leaves others) {
        return detail::flatten_result(call(leaves, others));
      }));
}

/// Calls `f(carry, x)`, which returns {carry, y}, for each slice x of the tree `xs` along dim 0.
/// Returns the pair {last carry, stacked ys}.
template <class F, class Carry, class Xs>
[[gnu::noinline]] auto scan(F f, const Carry& initial, const Xs& xs,
                            const ScanOptions& options = {}) {
  const detail::CallSite site;
  using State = detail::Lift<Carry>;
  static_assert(std::is_invocable_v<F&, State&, Xs&>, "lamina: scan's function takes (carry, x).");
  using Result = std::decay_t<std::invoke_result_t<F&, State&, Xs&>>;
  static_assert(detail::Pair<Result>, "lamina: scan's function must return std::pair{carry, y}.");
  if constexpr (detail::Pair<Result>) {  // or hundreds of lines would follow that sentence
    const FlatTree first = tree_flatten(detail::lift(initial)), stacks = tree_flatten(xs);
    const auto body = [&](detail::Leaves carried, detail::Leaves sliced) {
      State carry = tree_unflatten<State>(first.spec, carried);
      Xs x = tree_unflatten<Xs>(stacks.spec, sliced);
      const Result result = f(carry, x);
      return detail::FlatStep{detail::flatten_carry<State>(std::get<0>(result)),
                              detail::flatten_result(std::get<1>(result))};
    };
    const detail::FlatStep last = detail::flat_scan(first, stacks, body, options);
    return std::pair{detail::rebuild<State>(last.carry),
                     detail::rebuild<detail::Lift<std::tuple_element_t<1, Result>>>(last.slice)};
  }
}

/// Does `carry = body(i, carry)` for i = 0, ..., steps - 1, and returns the carry. `steps` is an
/// integer or a 0-d integer tensor, and `i` is a 0-d int64 tensor.
template <class F, class Carry>
[[gnu::noinline]] detail::Lift<Carry> fori_loop(const Tensor& steps, F body, const Carry& initial,
                                                const LoopOptions& options = {}) {
  const detail::CallSite site;
  using State = detail::Lift<Carry>;
  static_assert(std::is_invocable_v<F&, Tensor&, State&>,
                "lamina: fori_loop's body takes (Tensor i, carry).");
  const FlatTree first = tree_flatten(detail::lift(initial));
  const auto step = [&](Tensor index, detail::Leaves leaves) {
    State carry = tree_unflatten<State>(first.spec, leaves);
    return detail::flatten_carry<State>(body(index, carry));
  };
  return detail::rebuild<State>(detail::flat_fori_loop(steps, first, step, options));
}

/// Does `carry = body(carry)` while `condition(carry)` holds, and returns the carry. It takes every
/// transform, reverse mode included.
template <class Condition, class F, class Carry>
[[gnu::noinline]] detail::Lift<Carry> while_loop(Condition condition, F body, const Carry& initial,
                                                 const LoopOptions& options = {}) {
  const detail::CallSite site;
  using State = detail::Lift<Carry>;
  static_assert(std::is_invocable_r_v<Tensor, Condition&, State&>,
                "lamina: while_loop's condition takes the carry, and returns a Tensor.");
  static_assert(std::is_invocable_v<F&, State&>, "lamina: while_loop's body takes the carry.");
  const FlatTree first = tree_flatten(detail::lift(initial));
  const auto test = [&](detail::Leaves leaves) -> Tensor {
    State carry = tree_unflatten<State>(first.spec, leaves);
    return condition(carry);
  };
  const auto step = [&](detail::Leaves leaves) {
    State carry = tree_unflatten<State>(first.spec, leaves);
    return detail::flatten_carry<State>(body(carry));
  };
  return detail::rebuild<State>(detail::flat_while_loop(first, test, step, options));
}

}  // namespace lamina
