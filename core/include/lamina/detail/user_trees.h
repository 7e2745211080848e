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

// The bits of the fields that the record does not list.
template <class T, class... Field>
const BitMask<T>& unlisted_bits(const T& record, const Field&... listed) {
  static const BitMask<T> bits = [&] {
    BitMask<T> mask = field_bits(record);
    const Footprint virtual_table{std::addressof(record),
                                  std::is_polymorphic_v<T> ? sizeof(void*) : 0};
    for (const Footprint part : {virtual_table, footprint_of(listed)...})
      mark_bytes(mask, std::addressof(record), part, false);
    return mask;
  }();
  return bits;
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
    auto with_listed(const auto& use) const { return std::apply(use, RecordAccess::fields(shell)); }
    bool lists_all() const {
      return with_listed(
          [&](const auto&... listed) { return unlisted_bits(shell, listed...) == BitMask<T>(); });
    }

    Cargo cargo() const override { return lists_all() ? Cargo::discrete : Cargo::incomparable; }
    bool hides_same(const SpecNode& other) const override {
      const T& theirs = static_cast<const Node&>(other).shell;
      return lists_all() || with_listed([&](const auto&... listed) {
               if constexpr (field_count<T>() > sizeof...(listed))
                 return same_fields(shell, theirs, {footprint_of(listed)...});
               else return same_bits(shell, theirs, unlisted_bits(shell, listed...));
             });
    }
    // A listed field that cannot be moved from still holds its tensors.
    bool hides_tensor() const override {
      return !lists_all() && with_listed([&](const auto&... listed) {
        return tensor_count(shell) > (0 + ... + tensor_count(listed));
      });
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
