// Flattens a call of a sparse derivative.
#pragma once

#include <lamina/detail/staging.h>

namespace lamina {
struct SparseMatrix;
}

namespace lamina::detail {

enum class SparseKind : std::uint8_t { jacobian, hessian, lower_hessian };

struct SparseCall {
  const FlatTree& arguments;  // a std::tuple of them all
  int argnum;
  FlatBody body;
};

class SparseFunction;
std::shared_ptr<const SparseFunction> stage_sparse(SparseKind kind, bool is_checked);
SparseMatrix sparse_values(const SparseFunction& function, const SparseCall& given);
SparseMatrix sparse_pattern(const SparseFunction& function, const SparseCall& given);

// An argument that is not a tree. It cannot be compared, so each call traces the function again.
template <class T>
struct Unseen {
  const T* address;
};

template <bool lifts, class T>
inline constexpr bool is_traced = Tree<std::conditional_t<lifts, Lift<T>, T>>;

template <bool traced, class T>
auto as_sparse_argument(const T& value) {
  if constexpr (traced) return Lift<T>(value);
  else return Static<Unseen<T>>({&value});
}
template <class T>
T& from_sparse_argument(T& argument) {
  return argument;
}
template <class T>
const T& from_sparse_argument(Static<Unseen<T>>& argument) {
  return *argument.value.address;
}

template <int Argnum, class Use, class F, class... Args>
auto with_sparse_call(Use use, const SparseFunction& function, F& f, const Args&... args) {
  static_assert(Argnum >= 0 && Argnum < static_cast<int>(sizeof...(Args)),
                "lamina: an argument number is out of range for this call.");
  using Selected = Lift<std::tuple_element_t<std::size_t{Argnum}, std::tuple<const Args&...>>>;
  static_assert(Tree<Selected> && !std::integral<Selected>,
                "lamina: the argument to differentiate must be a Tensor or a tree of them.");
  // Numbers are run-time values, unless f insists on getting them as C++ numbers.
  constexpr bool lifts =
      std::is_invocable_v<F&, std::conditional_t<Tree<Lift<Args>>, Lift<Args>, const Args>&...>;
  const auto given = [&]<int... Nth>(std::integer_sequence<int, Nth...>) {
    return std::make_tuple(as_sparse_argument<(Nth == Argnum || is_traced<lifts, Args>)>(args)...);
  }(std::make_integer_sequence<int, sizeof...(Args)>());
  const FlatTree arguments = tree_flatten(given);
  const auto unwrapping = [&](auto&... each) {
    using Result = std::decay_t<decltype(f(from_sparse_argument(each)...))>;
    static_assert(std::same_as<Result, Lift<Result>>,
                  "lamina: the function returns a C++ number, which carries no derivative. Return "
                  "the Tensor, without item().");
    return f(from_sparse_argument(each)...);
  };
  const auto body = [&](Leaves leaves) {
    return call_with_leaves<std::decay_t<decltype(given)>>(unwrapping, arguments.spec, leaves);
  };
  return use(function, SparseCall{arguments, Argnum, body});
}

}  // namespace lamina::detail
