// How the types that LAMINA_PYTREE and TreeNode register are taken apart and rebuilt.
#pragma once

#include <lamina/detail/tree_traits.h>

namespace lamina {

template <class T>
struct TreeNode;

namespace detail {

template <class Leaf>
constexpr void require_tensor_leaves() {
  static_assert(
      std::same_as<Leaf, Tensor>,
      "lamina: a struct cannot hold a tree of Jacobian blocks in place of a tensor. For a Hessian "
      "in a struct, or a Jacobian of one in another, flatten it with lamina::ravel.");
}

// LAMINA_PYTREE befriends this, so the macro may stand in a private section.
struct RecordAccess {
  template <class T>
  static auto fields(T& record) -> decltype(record.lamina_fields()) {
    return record.lamina_fields();
  }
  template <class T>
  static constexpr std::pair<const char*, const char*> names() {
    return T::lamina_names();
  }
};

template <class T>
concept Record = requires(T& record) { RecordAccess::fields(record); };

struct Footprint {
  const void* address;
  std::size_t size, alignment;
};
template <class T>
Footprint footprint_of(const T& object) {
  return {std::addressof(object), sizeof(T), alignof(T)};  // NOLINT(bugprone-sizeof-expression)
}
// Whether the record has more room between its fields than padding explains.
bool has_gaps(Footprint record, std::vector<Footprint> fields, bool is_polymorphic);

// Initialises any one field of a T. A base's fields are then initialised one by one.
template <class T, class>
struct AnyField {
  template <class Field>
    requires(!std::is_base_of_v<Field, T>)
  operator Field() const;
};

// C++ cannot list a type's fields, but one that is left out takes room or another initialiser.
template <class T, class... Field>
bool has_unlisted_fields(const T& record, const Field&... listed) {
  if constexpr (std::is_aggregate_v<T>)
    if constexpr (
        requires {
          T{listed..., {}};
        } ||
        requires {
          T{AnyField<T, Field>()..., {}};
        })
      return true;
  return has_gaps(footprint_of(record), {footprint_of(listed)...}, std::is_polymorphic_v<T>);
}

template <Record T>
struct TreeTraits<T> {
  static constexpr bool is_tree = true;

  struct Node : SpecNode {
    explicit Node(T record) : SpecNode(NodeKind::record, typeid(T)), shell(std::move(record)) {
      std::apply([](auto&... field) { (empty_out(field), ...); }, RecordAccess::fields(shell));
    }
    template <class Field>
    static void empty_out(Field& field) {
      [[maybe_unused]] const Field dropped = std::move(field);
    }
    Cargo cargo() const override {
      const auto check = [&](const auto&... field) { return has_unlisted_fields(shell, field...); };
      return std::apply(check, RecordAccess::fields(shell)) ? Cargo::incomparable : Cargo::discrete;
    }
    std::string label() const override { return RecordAccess::names<T>().first; }
    std::string child_name(std::size_t position) const override {
      return field_name(RecordAccess::names<T>().second, position);
    }
    // Rebuilding starts from this, so T needs no default constructor and keeps unlisted fields.
    T shell;
  };

  static TreeSpec flatten(const T& record, std::vector<Tensor>& leaves) {
    auto node = std::make_shared<Node>(record);
    flatten_elements(RecordAccess::fields(record), *node, leaves);
    return SpecNode::seal(std::move(node));
  }
  template <class Leaf>
  using With = T;
  template <class Leaf, class Next>
  static T build(const TreeSpec& spec, Next& next) {
    require_tensor_leaves<Leaf>();
    const auto& node = static_cast<const Node&>(SpecNode::expect(spec, typeid(T)));
    T record = node.shell;
    const TreeSpec* child = node.children.data();
    std::apply([&]<class... Field>(
                   Field&... field) { ((field = build_tree<Field, Tensor>(*child++, next)), ...); },
               RecordAccess::fields(record));
    return record;
  }
};

template <class T>
concept Converted = !Record<T> && requires(const T& value) { TreeNode<T>::flatten(value); };

template <Converted T>
struct TreeTraits<T> {
  static constexpr bool is_tree = true;

  static TreeSpec flatten(const T& value, std::vector<Tensor>& leaves) {
    auto node = std::make_shared<SpecNode>(NodeKind::converted, typeid(T));
    node->children.push_back(flatten_into(TreeNode<T>::flatten(value), leaves));
    return SpecNode::seal(std::move(node));
  }
  template <class Leaf>
  using With = T;
  template <class Leaf, class Next>
  static T build(const TreeSpec& spec, Next& next) {
    require_tensor_leaves<Leaf>();
    using Parts = std::remove_cvref_t<decltype(TreeNode<T>::flatten(std::declval<const T&>()))>;
    const SpecNode& node = SpecNode::expect(spec, typeid(T));
    return TreeNode<T>::unflatten(build_tree<Parts, Tensor>(node.children[0], next));
  }
};

}  // namespace detail
}  // namespace lamina
