// What the transforms' templates share: choosing arguments, flattening them, and calling the user's
// function on new leaves.
#pragma once

#include <lamina/detail/captures.h>
#include <lamina/detail/function_ref.h>
#include <lamina/tree.h>

namespace lamina::detail {

using Leaves = std::span<const Tensor>;
// The user's function, as compiled code sees it.
using FlatBody = FunctionRef<FlatTree(Leaves)>;

template <class T>
T rebuild(const FlatTree& flat) {
  return tree_unflatten<T>(flat.spec, flat.leaves);
}

template <class T>
struct LiftOf {
  using type = std::conditional_t<std::floating_point<T> || Complex<T>, Tensor, T>;
};
template <class... T>
struct LiftOf<std::tuple<T...>> {
  using type = std::tuple<typename LiftOf<T>::type...>;
};
template <class A, class B>
struct LiftOf<std::pair<A, B>> {
  using type = std::pair<typename LiftOf<A>::type, typename LiftOf<B>::type>;
};
// A floating-point number given as a primal or a carry becomes a tensor.
template <class T>
using Lift = typename LiftOf<std::decay_t<T>>::type;

template <class T>
decltype(auto) lift(const T& value) {
  if constexpr (std::same_as<Lift<T>, T>) return value;
  else return Lift<T>(value);
}

template <class... T>
struct OneOrTupleOf {
  using type = std::tuple<T...>;
};
template <class T>
struct OneOrTupleOf<T> {
  using type = T;
};
// One selected argument is itself, and several are a std::tuple.
template <class... T>
using OneOrTuple = typename OneOrTupleOf<T...>::type;

template <class T>
inline constexpr bool is_tuple = false;
template <class... T>
inline constexpr bool is_tuple<std::tuple<T...>> = true;

template <class T>
concept Pair = std::tuple_size<T>::value == 2;

// The selected arguments of a call, flattened as a OneOrTuple.
struct Arguments : FlatTree {
  std::span<const int> argnums;
};

// Calls f on a function's arguments, of which those at Argnums are flattened and can be replaced.
template <class Tuple, int... Argnums>
class Selection {
  static constexpr int count = sizeof...(Argnums);
  static constexpr std::array<int, sizeof...(Argnums)> argnums = {Argnums...};

  static constexpr int rank_of(int argument) {
    for (int i = 0; i < count; ++i)
      if (argnums[static_cast<std::size_t>(i)] == argument) return i;
    return -1;
  }
  static_assert(((Argnums >= 0 && Argnums < static_cast<int>(std::tuple_size_v<Tuple>)) && ...),
                "lamina: an argument number is out of range for this call.");
  static_assert(((0 + ... + rank_of(Argnums)) == count * (count - 1) / 2),
                "lamina: an argument number is repeated.");

  template <int N>
  using Argument = Lift<std::tuple_element_t<static_cast<std::size_t>(N), Tuple>>;

 public:
  using Tree = OneOrTuple<Argument<Argnums>...>;
  static constexpr bool has_integer = (std::integral<Argument<Argnums>> || ...);

  explicit Selection(Tuple all) : all_(std::move(all)) {
    flat_.spec = flatten_into(Tree(lift(std::get<Argnums>(all_))...), flat_.leaves);
    flat_.argnums = argnums;
  }

  const Arguments& flat() const { return flat_; }
  Tree rebuild(Leaves leaves) const { return tree_unflatten<Tree>(flat_.spec, leaves); }

  template <class F>
  auto call(F& f, Leaves leaves) const {
    Tree selected = rebuild(leaves);
    return call(f, selected, std::make_index_sequence<std::tuple_size_v<Tuple>>());
  }

 private:
  template <int Nth>
  auto& pick(Tree& selected) const {
    if constexpr (rank_of(Nth) < 0) return std::get<Nth>(all_);
    else if constexpr (count == 1) return selected;
    else return std::get<rank_of(Nth)>(selected);
  }
  template <class F, std::size_t... Nth>
  auto call(F& f, Tree& selected, std::index_sequence<Nth...>) const {
    static_assert(std::is_invocable_v<F&, decltype(pick<Nth>(selected))...>,
                  "lamina: the function cannot be called with these arguments. Check their number, "
                  "and take a Tensor, not a double, for each that is differentiated.");
    return f(pick<Nth>(selected)...);
  }

  Tuple all_;  // of references
  Arguments flat_;
};

// With no Argnums, the first argument is selected.
template <int... Argnums, class... Args>
auto select_arguments(Args&... args) {
  if constexpr (sizeof...(Argnums) == 0)
    return Selection<std::tuple<Args&...>, 0>(std::tie(args...));
  else return Selection<std::tuple<Args&...>, Argnums...>(std::tie(args...));
}

template <class... Args>
auto select_all(Args&... args) {
  return [&]<int... Nth>(std::integer_sequence<int, Nth...>) {
    return select_arguments<Nth...>(args...);
  }(std::make_integer_sequence<int, sizeof...(Args)>());
}

// The user's function inside a transformed one, which is const even if the user's is `mutable`.
template <class F>
struct Held {
  mutable F function;
};

// Calls the private constructor of a class that only a transform makes.
struct Maker {
  template <class T, class... Args>
  static T make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }
};

// The tensor without the wrappers of derivative levels that have closed.
Tensor without_closed_levels(const Tensor& tensor);

// Splits what the user's function returns into the output, and the aux that goes around a
// transform.
template <class Result, bool with_aux>
struct Outcome {
  static_assert(!std::is_void_v<Result>,
                "lamina: the function must return a Tensor or a tree of them.");
  using Returned = Result;
  using Output = Lift<Result>;

  static FlatTree take(const Result& result) { return tree_flatten(lift(result)); }
  template <class A, class B>
  static std::pair<A, B> finish(A first, B second) {
    return {std::move(first), std::move(second)};
  }
  template <class A>
  static A finish(A only) {
    return only;
  }
};

template <class Result>
struct Outcome<Result, true> {
  static_assert(Pair<Result>,
                "lamina: with has_aux, the function must return std::pair{output, aux}.");
  using Returned = std::decay_t<std::tuple_element_t<0, Result>>;
  using Output = Lift<Returned>;
  using Aux = std::decay_t<std::tuple_element_t<1, Result>>;

  FlatTree take(Result result) {
    aux.emplace(std::move(std::get<1>(result)));
    return tree_flatten(lift(std::get<0>(result)));
  }
  template <class A, class B>
  std::tuple<A, B, Aux> finish(A first, B second) {
    return {std::move(first), std::move(second), settled_aux()};
  }
  template <class A>
  std::pair<A, Aux> finish(A only) {
    return {std::move(only), settled_aux()};
  }
  Aux settled_aux() {
    if constexpr (Tree<Aux>) {
      FlatTree flat = tree_flatten(*aux);
      for (Tensor& leaf : flat.leaves) leaf = without_closed_levels(leaf);
      return tree_unflatten<Aux>(flat.spec, flat.leaves);
    } else {
      return std::move(*aux);
    }
  }

  std::optional<Aux> aux;
};

// The user's function and its arguments, as a FlatBody of the arguments to differentiate.
template <bool with_aux, class F, class Selected>
class FlatCall {
  static_assert(
      !Selected::has_integer,
      "lamina: an integer cannot be differentiated. Write 2.0, not 2, or select the other "
      "arguments by number.");
  using Result = decltype(std::declval<const Selected&>().call(std::declval<F&>(), Leaves()));

 public:
  using Input = typename Selected::Tree;
  using Output = typename Outcome<Result, with_aux>::Output;
  static_assert(std::same_as<Output, typename Outcome<Result, with_aux>::Returned>,
                "lamina: the function returns a C++ number, which carries no derivative. Return "
                "the Tensor, without item().");

  FlatCall(F& f, Selected selected) : f_(f), selected_(std::move(selected)) {}

  FlatTree operator()(Leaves leaves) const { return outcome_.take(selected_.call(f_, leaves)); }
  const Arguments& arguments() const { return selected_.flat(); }
  Input input(Leaves leaves) const { return selected_.rebuild(leaves); }
  // The results as one value, a pair or a tuple, with aux last.
  template <class... Results>
  auto finish(Results... results) const {
    return outcome_.finish(std::move(results)...);
  }

 private:
  F& f_;
  Selected selected_;
  mutable Outcome<Result, with_aux> outcome_;
};

template <bool with_aux, class F, class Selected>
FlatCall<with_aux, F, Selected> flat_call(F& f, Selected selected) {
  return {f, std::move(selected)};
}

// Calls f on a std::tuple of arguments with these leaves.
template <class Tuple, class F>
FlatTree call_with_leaves(F& f, const TreeSpec& spec, Leaves leaves) {
  Tuple arguments = tree_unflatten<Tuple>(spec, leaves);
  return Outcome<std::decay_t<decltype(std::apply(f, arguments))>, false>::take(
      std::apply(f, arguments));
}

}  // namespace lamina::detail
