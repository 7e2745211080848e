/// @file
/// vmap: runs a function written for one example on a whole batch at once.
#pragma once

#include <lamina/detail/mapped_call.h>

namespace lamina {

namespace detail {
struct DimTreeAccess;
struct NamedOnly {};
}  // namespace detail

/// A prefix of a tree, with children by position: `0`, `{0, none}`, `{{0, 1}, none}`. A dimension
/// or `none` stands for every leaf below it.
class DimTree {
 public:
  /// That dimension. A negative one counts from the end.
  DimTree(int dim) : dim_(dim) {}
  /// Not mapped.
  DimTree(NoneType) {}
  /// One entry for each child.
  DimTree(std::initializer_list<DimTree> children) : children_(children), is_list_(true) {}
  /// One entry for each child, chosen at run time.
  DimTree(std::vector<DimTree> children) : children_(std::move(children)), is_list_(true) {}

 private:
  friend struct detail::DimTreeAccess;

  std::optional<int> dim_;
  std::vector<DimTree> children_;
  bool is_list_ = false;
};

/// What a random draw inside vmap does.
enum class Randomness {
  error,      ///< It is a TransformError.
  different,  ///< Each lane gets its own numbers.
  same        ///< All lanes get the same numbers.
};

/// The options of `vmap`, given by name: `{.in_dims = {0, none}}`.
struct VmapOptions {
  /// Not an option. It keeps `vmap(f, {none, 0})` from compiling.
  detail::NamedOnly use_designated_initializers = {};
  DimTree in_dims = 0;                        ///< Each argument's mapped dimension.
  DimTree out_dims = 0;                       ///< Where each output gets the mapped dimension.
  Randomness randomness = Randomness::error;  ///< What a random draw does.
  /// At most this many lanes at once, to save memory.
  std::optional<std::int64_t> chunk_size = {};
};

/// The function that maps f over a dimension of its arguments. f runs once, on tensors that stand
/// for every lane. An argument with no tensor in it needs `none` in `in_dims`.
template <class F>
auto vmap(F f, VmapOptions options = {}) {
  const bool captures = detail::has_captures(f);
  return detail::Transformed{
      captures,
      [held = detail::Held<F>{std::move(f)}, options = std::move(options)](auto&&... args) {
        return detail::run_vmap(held.function, options, std::make_index_sequence<sizeof...(args)>(),
                                args...);
      }};
}

}  // namespace lamina
