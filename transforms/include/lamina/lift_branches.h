/// @file
/// lift_branches: C++'s own `if`, on batched and traced values.
#pragma once

#include <lamina/detail/body_arguments.h>

namespace lamina {

/// The options of `lift_branches`.
struct BranchOptions {
  int max_paths = 64;  ///< More paths than this through the function are a TransformError.
};

namespace detail {

// Either the function is run once, or its paths are run and their joined output finishes the call.
struct LiftedCall {
  FunctionRef<void()> run_once;
  FunctionRef<FlatTree()> run_path;
  FunctionRef<void(const FlatTree&)> finish;
  int max_paths;
  bool has_tensors;  // as an argument or as its result
};
void run_lifted(const LiftedCall& call);

// A leaf, or an array or a vector of them.
template <class T>
inline constexpr bool is_plain_tree = std::same_as<WithLeaves<T, char>, char>;
template <class T, std::size_t N>
inline constexpr bool is_plain_tree<std::array<T, N>> = is_plain_tree<T>;
template <class T>
inline constexpr bool is_plain_tree<std::vector<T>> = is_plain_tree<T>;

// As a body takes it: a tree is made anew. A mere copy keeps Reals on their scalar tape.
template <class T>
decltype(auto) as_passed(T& argument) {
  using Plain = std::remove_const_t<T>;
  if constexpr (!Tree<Plain>) return argument;
  else if constexpr (is_plain_tree<Plain>) return Plain(argument);
  else return rebuild<Plain>(tree_flatten(argument));
}

}  // namespace detail

/// The same function, but it may branch on batched or traced values with a plain `if`. It runs once
/// for each path, and the paths are joined with `cond` or selects. So it must do the same each
/// time, must not write to what it captures, and must return the same structure, shapes and dtypes
/// on every path. What a path throws is thrown when some input takes that path.
template <class F>
auto lift_branches(F f, BranchOptions options = {}) {
  const bool captures = detail::has_captures(f);
  return detail::Transformed{
      captures, [held = detail::Held<F>{std::move(f)}, options]<class... Args>(Args&&... args) {
        using Result =
            detail::Lift<decltype(detail::BodyArguments<std::remove_reference_t<Args>...>(args...)
                                      .call(held.function, {}))>;
        const auto run = [&] {
          return [&](auto&&... passed) -> Result {
            return Result(held.function(passed...));
          }(detail::as_passed(args)...);
        };
        std::optional<Result> result;
        detail::run_lifted(
            {[&] { result.emplace(run()); }, [&] { return tree_flatten(run()); },
             [&](const FlatTree& joined) { result.emplace(detail::rebuild<Result>(joined)); },
             options.max_paths,
             (std::same_as<Result, Tensor> || ... || std::same_as<std::decay_t<Args>, Tensor>)});
        return Result(std::move(*result));
      }};
}

}  // namespace lamina
