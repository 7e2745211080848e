/// @file
/// The structure of a tree, without its leaves.
#pragma once

#include <lamina/tensor.h>

namespace lamina {

namespace detail {
struct SpecNode;
}

/// A tree's structure: its containers, keys and static values. Copies are O(1).
class TreeSpec {
 public:
  /// The structure of a lone tensor.
  TreeSpec() = default;

  /// How many tensors the tree holds.
  std::size_t num_leaves() const;
  /// Whether the types, keys and static values are all the same.
  friend bool operator==(const TreeSpec& a, const TreeSpec& b);

 private:
  friend struct detail::SpecNode;

  std::shared_ptr<const detail::SpecNode> node_;
};

/// The structure with `*` for each leaf: "Layer{weight: *, sizes: [2, 3]}".
std::string to_string(const TreeSpec& spec);
/// Prints the structure.
std::ostream& operator<<(std::ostream& stream, const TreeSpec& spec);

/// A tree taken apart.
struct FlatTree {
  std::vector<Tensor> leaves;  ///< The tensors, depth first.
  TreeSpec spec;               ///< Everything else.
};

}  // namespace lamina
