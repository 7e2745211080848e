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
FlatTree flat_lift_branches(FunctionRef<FlatTree()> body, BranchOptions options);
}

/// The same function, but it may branch on batched or traced values with a plain `if`. It runs once
/// for each path, and the paths are joined with `cond`. So it must do the same each time, must not
/// write to what it captures, and must return the same structure, shapes and dtypes on every path.
/// What a path throws is thrown when some input takes that path.
template <class F>
auto lift_branches(F f, BranchOptions options = {}) {
  const bool captures = detail::has_captures(f);
  return detail::Transformed{
      captures, [held = detail::Held<F>{std::move(f)}, options]<class... Args>(Args&&... args) {
        const detail::BodyArguments<std::remove_reference_t<Args>...> arguments(args...);
        using Result = detail::Lift<decltype(arguments.call(held.function, {}))>;
        const auto run = [&] {
          return detail::flatten_result(arguments.call(held.function, arguments.flat().leaves));
        };
        return detail::rebuild<Result>(detail::flat_lift_branches(run, options));
      }};
}

}  // namespace lamina
