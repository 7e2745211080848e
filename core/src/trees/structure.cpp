#include "trees/structure.h"

#include <lamina/tree_functions.h>

#include <ostream>

#include "support/messages.h"

namespace lamina {
namespace detail {
namespace {

std::optional<std::string> difference(const TreeSpec& a, const TreeSpec& b, bool with_statics,
                                      const std::string& path) {
  const SpecNode *left = SpecNode::of(a), *right = SpecNode::of(b);
  if (left == right) return std::nullopt;
  const bool alike =
      left && right && *left->type == *right->type &&
      left->children.size() == right->children.size() &&
      ((left->kind == NodeKind::value && !with_statics) || left->carries_same(*right));
  if (!alike) return concat(at_path("", path), ": ", to_string(a), " against ", to_string(b), ".");
  for (std::size_t i = 0; i < left->children.size(); ++i) {
    if (!SpecNode::of(left->children[i]) && !SpecNode::of(right->children[i])) continue;
    if (auto found = difference(left->children[i], right->children[i], with_statics,
                                child_path(path, *left, i)))
      return found;
  }
  return std::nullopt;
}

void collect_paths(const TreeSpec& spec, const std::string& path, std::vector<std::string>& paths) {
  const SpecNode* node = SpecNode::of(spec);
  if (!node) return paths.push_back(path);
  for (std::size_t i = 0; i < node->children.size(); ++i)
    collect_paths(node->children[i], child_path(path, *node, i), paths);
}

std::string children_text(const SpecNode& node, bool named) {
  std::string text;
  for (std::size_t i = 0; i < node.children.size(); ++i)
    text += concat(i > 0 ? ", " : "", named ? node.child_name(i) + ": " : "",
                   to_string(node.children[i]));
  return text;
}

}  // namespace

TreeSpec SpecNode::seal(std::shared_ptr<SpecNode> node) {
  for (const TreeSpec& child : node->children) node->num_leaves += child.num_leaves();
  TreeSpec spec;
  spec.node_ = std::move(node);
  return spec;
}

const SpecNode& SpecNode::expect(const TreeSpec& spec, const std::type_info& type) {
  if (!spec.node_ || *spec.node_->type != type)
    fail_in<ValueError>("tree_unflatten", "the structure ", to_string(spec),
                        " came from another C++ type than the one asked for.");
  return *spec.node_;
}

void expect_leaf(const TreeSpec& spec) {
  if (SpecNode::of(spec)) SpecNode::expect(spec, typeid(Tensor));
}

void expect_leaf_count(const TreeSpec& spec, std::size_t count) {
  if (spec.num_leaves() != count)
    fail_in<ValueError>("tree_unflatten", "the structure ", to_string(spec), " has ",
                        spec.num_leaves(), " leaves, but ", count, " were given.");
}

void expect_same_structure(const char* caller, const TreeSpec& first, const TreeSpec& other) {
  if (const auto found = difference(first, other, true, ""))
    fail_in<ValueError>(caller, "the trees differ in structure", *found);
}

std::string field_name(const char* names, std::size_t position) {
  std::string name;
  for (const char letter : std::string_view(names)) {
    if (letter == ',' && position-- == 0) break;
    if (letter == ',') name.clear();
    else if (letter != ' ') name += letter;
  }
  return name;
}

std::vector<std::string> leaf_paths(const TreeSpec& spec) {
  std::vector<std::string> paths;
  collect_paths(spec, "", paths);
  return paths;
}

std::optional<std::string> layout_difference(const TreeSpec& a, const TreeSpec& b) {
  return difference(a, b, false, "");
}

std::optional<std::string> structure_difference(const TreeSpec& a, const TreeSpec& b) {
  return difference(a, b, true, "");
}

std::optional<std::string> unlisted_difference(const TreeSpec& a, const TreeSpec& b) {
  const SpecNode *left = SpecNode::of(a), *right = SpecNode::of(b);
  if (left == right) return std::nullopt;
  if (!left->hides_same(*right))
    return left->kind == NodeKind::value
               ? " in what a Static holds."
               : concat(" in a field of ", left->label(),
                        " that LAMINA_PYTREE does not list, or that field cannot be compared. List "
                        "it: as a Tensor if it changes, and otherwise as a Static.");
  for (std::size_t i = 0; i < left->children.size(); ++i)
    if (auto found = unlisted_difference(left->children[i], right->children[i])) return found;
  return std::nullopt;
}

void require_listed_tensors(const char* caller, const TreeSpec& spec) {
  const SpecNode* node = SpecNode::of(spec);
  if (!node) return;
  if (node->hides_tensor())
    fail_in<ValueError>(caller, node->label(),
                        " holds a tensor in a field that LAMINA_PYTREE does not list. Add the "
                        "field to the list, or keep the tensor outside the struct.");
  for (const TreeSpec& child : node->children) require_listed_tensors(caller, child);
}

Cargo cargo_in(const TreeSpec& spec) {
  const SpecNode* node = SpecNode::of(spec);
  if (!node) return Cargo::discrete;
  Cargo cargo = node->cargo();
  for (const TreeSpec& child : node->children) cargo = std::max(cargo, cargo_in(child));
  return cargo;
}

std::string child_path(const std::string& path, const SpecNode& node, std::size_t position) {
  if (node.kind == NodeKind::optional || node.kind == NodeKind::converted) return path;
  return (path.empty() ? path : path + ".") + node.child_name(position);
}

std::string at_path(const std::string& whole, const std::string& path) {
  return path.empty() ? whole : whole + " at " + path;
}

std::string describe_leaf(const std::string& whole, const TreeSpec& spec, std::size_t leaf) {
  return at_path(whole, leaf_paths(spec)[leaf]);
}

std::string describe_leaf(const Arguments& arguments, std::size_t leaf) {
  const std::span<const TreeSpec> each = arguments.argnums.size() == 1
                                             ? std::span(&arguments.spec, 1)
                                             : std::span(SpecNode::of(arguments.spec)->children);
  std::size_t argument = 0;
  while (leaf >= each[argument].num_leaves()) leaf -= each[argument++].num_leaves();
  return describe_leaf(concat("argument ", arguments.argnums[argument]), each[argument], leaf);
}

void throw_undefined_leaf(const char* caller, const std::string& name) {
  fail_in<ValueError>(caller, name, " is an undefined tensor. Give it a value.");
}

void require_defined(const char* caller, const char* whole, const FlatTree& tree) {
  for (std::size_t i = 0; i < tree.leaves.size(); ++i)
    if (!tree.leaves[i].defined()) throw_undefined_leaf(caller, describe_leaf(whole, tree.spec, i));
}

}  // namespace detail

std::size_t TreeSpec::num_leaves() const { return node_ ? node_->num_leaves : 1; }

bool operator==(const TreeSpec& a, const TreeSpec& b) {
  const detail::SpecNode *left = detail::SpecNode::of(a), *right = detail::SpecNode::of(b);
  return left == right || (left && right && *left->type == *right->type &&
                           left->carries_same(*right) && left->children == right->children);
}

std::string to_string(const TreeSpec& spec) {
  using detail::NodeKind;
  const detail::SpecNode* node = detail::SpecNode::of(spec);
  if (!node) return "*";
  switch (node->kind) {
    case NodeKind::tuple: return detail::concat("(", detail::children_text(*node, false), ")");
    case NodeKind::list: return detail::concat("[", detail::children_text(*node, false), "]");
    case NodeKind::map:
    case NodeKind::record:
      return detail::concat(node->label(), "{", detail::children_text(*node, true), "}");
    case NodeKind::optional:
    case NodeKind::converted:
      return node->children.empty() ? "none" : detail::children_text(*node, false);
    default: return node->label();
  }
}

std::ostream& operator<<(std::ostream& stream, const TreeSpec& spec) {
  return stream << to_string(spec);
}

}  // namespace lamina
