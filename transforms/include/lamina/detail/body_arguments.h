// What the templates of cond, the loops and checkpoint share.
#pragma once

#include <lamina/detail/arguments.h>
#include <lamina/name_scope.h>

namespace lamina::detail {

// A body's arguments. Those that are trees are traced, and the rest are passed as they are.
template <class... Args>
class BodyArguments {
 public:
  explicit BodyArguments(Args&... args) : all_(args...) {
    auto node = std::make_shared<SpecNode>(NodeKind::tuple, typeid(BodyArguments));
    (node->children.push_back(flatten(args)), ...);
    flat_.spec = SpecNode::seal(std::move(node));
  }

  const FlatTree& flat() const { return flat_; }

  // Calls f on `front`, and then on the arguments with these leaves.
  template <class F, class... Front>
  auto call(F& f, Leaves leaves, Front&... front) const {
    [[maybe_unused]] auto next = [leaf = leaves.begin()]() mutable { return *leaf++; };
    return [&]<std::size_t... Nth>(std::index_sequence<Nth...>) {
      [[maybe_unused]] std::tuple<Passed<Args>...> passed{rebuild<Nth, Args>(next)...};
      static_assert(std::is_invocable_v<F&, Front&..., Passed<Args>&...>,
                    "lamina: the function cannot be called with these arguments. Check their "
                    "number and types: a Tensor becomes a Real only by Real(tensor).");
      return f(front..., std::get<Nth>(passed)...);
    }(std::index_sequence_for<Args...>());
  }

 private:
  template <class T>
  using Passed = std::conditional_t<Tree<std::remove_const_t<T>>, std::remove_const_t<T>, T&>;

  template <class T>
  TreeSpec flatten(const T& argument) {
    if constexpr (Tree<T>) return flatten_into(argument, flat_.leaves);
    else return flatten_into(std::tuple(), flat_.leaves);
  }
  template <std::size_t Nth, class T, class Next>
  Passed<T> rebuild(Next& next) const {
    if constexpr (std::is_reference_v<Passed<T>>) return std::get<Nth>(all_);
    else return build_tree<Passed<T>, Tensor>(SpecNode::of(flat_.spec)->children[Nth], next);
  }

  std::tuple<Args&...> all_;
  FlatTree flat_;
};

// What a body returned, taken apart.
template <class Result>
FlatTree flatten_result(const Result& result) {
  return Outcome<Result, false>::take(result);
}

}  // namespace lamina::detail
