// The structure of a tree, without its leaves.
#pragma once

#include <lamina/tensor.h>

#include <typeinfo>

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

namespace detail {

enum class NodeKind : std::uint8_t { tuple, list, map, optional, record, converted, value };

// What a structure carries besides tensors, from the most to the least that can be known about it.
enum class Cargo : std::uint8_t { discrete, comparable, incomparable, symbolic };

// One inner node of a TreeSpec. A node that carries a C++ value derives from it.
struct SpecNode {
  SpecNode(NodeKind node_kind, const std::type_info& node_type)
      : kind(node_kind), type(&node_type) {}
  SpecNode(const SpecNode&) = delete;
  SpecNode& operator=(const SpecNode&) = delete;
  virtual ~SpecNode() = default;

  // Whether the keys or the static value equal those of another node of the same type.
  virtual bool carries_same(const SpecNode& /*other*/) const { return true; }
  virtual Cargo cargo() const { return Cargo::discrete; }
  // A record's name, or a static value as text.
  virtual std::string label() const { return {}; }
  virtual std::string child_name(std::size_t position) const { return std::to_string(position); }

  static TreeSpec seal(std::shared_ptr<SpecNode> node);
  // Null for a leaf.
  static const SpecNode* of(const TreeSpec& spec) { return spec.node_.get(); }
  // The node, which must have been made from a value of that type.
  static const SpecNode& expect(const TreeSpec& spec, const std::type_info& type);

  NodeKind kind;
  const std::type_info* type;
  std::vector<TreeSpec> children;
  std::size_t num_leaves = 0;
};

void expect_leaf(const TreeSpec& spec);
void expect_leaf_count(const TreeSpec& spec, std::size_t count);
// The name at that position in "a, b, c".
std::string field_name(const char* names, std::size_t position);
// Each leaf's path: "layers.0.weight", or "" for a lone tensor.
std::vector<std::string> leaf_paths(const TreeSpec& spec);

}  // namespace detail
}  // namespace lamina
