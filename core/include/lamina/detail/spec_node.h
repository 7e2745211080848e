// What a TreeSpec is made of.
#pragma once

#include <lamina/tree_spec.h>

#include <typeinfo>

namespace lamina::detail {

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
  // The same for what `carries_same` cannot see, such as a record's unlisted fields. It may answer
  // no if it cannot tell.
  virtual bool hides_same(const SpecNode& /*other*/) const { return true; }
  virtual bool hides_tensor() const { return false; }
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

}  // namespace lamina::detail
