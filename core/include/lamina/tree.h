/// @file
/// Trees: nested containers and structs whose leaves are tensors.
///
/// Nodes are tuple, pair, array, vector, map, unordered_map (in key order), optional, and types
/// registered with LAMINA_PYTREE or TreeNode. `none` is an empty tree. Integers, enums, strings,
/// Shape, Device and Static<T> ride along in the TreeSpec. Any other field, a double included, is a
/// compile error: it would be returned as its own gradient.
#pragma once

#include <lamina/detail/user_trees.h>

/// Makes a struct a tree. Put it inside the struct, after the fields that it lists. Fields that it
/// does not list are constants, which are copied along, and make `jit` trace at every call. A loop
/// refuses a change to one. A derivative, `vmap` and a file refuse one that holds a tensor.
#define LAMINA_PYTREE(Type, ...)                                          \
  auto lamina_fields() { return ::std::tie(__VA_ARGS__); }                \
  auto lamina_fields() const { return ::std::tie(__VA_ARGS__); }          \
  static constexpr ::std::pair<const char*, const char*> lamina_names() { \
    return {#Type, #__VA_ARGS__};                                         \
  }                                                                       \
  friend struct ::lamina::detail::RecordAccess

namespace lamina {

/// A value that a tree carries along as a constant. It is compared with `==` if it has one.
template <class T>
struct Static {
  /// Holds a value.
  Static(T initial = {}) : value(std::move(initial)) {}
  /// The value.
  operator const T&() const { return value; }

  T value;  ///< The value.
};

/// Specialise this to make a type that you cannot edit a tree, by converting it to and from one:
///
///     template <> struct lamina::TreeNode<Pose> {
///       static std::pair<Tensor, Tensor> flatten(const Pose& p) { return {p.turn(), p.shift()}; }
///       static Pose unflatten(std::pair<Tensor, Tensor> p) { return {p.first, p.second}; }
///     };
template <class T>
struct TreeNode {};

/// A tree's leaves and its structure.
template <class Tree>
FlatTree tree_flatten(const Tree& tree) {
  FlatTree flat;
  flat.spec = detail::flatten_into(tree, flat.leaves);
  return flat;
}

/// The tree with that structure and these leaves.
template <class Tree>
Tree tree_unflatten(const TreeSpec& spec, std::span<const Tensor> leaves) {
  detail::expect_leaf_count(spec, leaves.size());
  auto next = [leaf = leaves.begin()]() mutable { return *leaf++; };
  return detail::build_tree<Tree, Tensor>(spec, next);
}

}  // namespace lamina
