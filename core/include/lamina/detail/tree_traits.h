// How each kind of C++ type is taken apart and rebuilt. A specialisation of TreeTraits<T> has:
//   flatten(value, leaves)   appends the value's tensors and returns its structure;
//   With<Leaf>               T with each tensor replaced by a Leaf, as a Jacobian needs;
//   build<Leaf>(spec, next)  makes a With<Leaf>, calling next() for each leaf, and
//                            next.replace(node, value), if there is one, for each static value.
#pragma once

#include <lamina/detail/spec_node.h>
#include <lamina/detail/unlisted_fields.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>

namespace lamina {

template <class T>
struct Static;

namespace detail {

template <class>
inline constexpr bool never = false;

template <class T>
struct TreeTraits {
  static constexpr bool is_tree = false;

  static TreeSpec flatten(const T&, std::vector<Tensor>&) {
    static_assert(!std::floating_point<T>,
                  "lamina: a floating-point number cannot be part of a tree. Make it a Tensor to "
                  "differentiate or map it, or a lamina::Static<double> to keep it constant.");
    static_assert(std::floating_point<T>,
                  "lamina: this type is not a tree. Register it with LAMINA_PYTREE or "
                  "lamina::TreeNode, or wrap it in lamina::Static to keep it constant.");
    return {};
  }
  template <class Leaf>
  using With = T;
  template <class Leaf, class Next>
  static std::decay_t<T> build(const TreeSpec&, Next&);
};

template <class T>
concept Tree = TreeTraits<T>::is_tree;

template <class T, class Leaf>
using WithLeaves = typename TreeTraits<T>::template With<Leaf>;

template <class T>
TreeSpec flatten_into(const T& value, std::vector<Tensor>& leaves) {
  return TreeTraits<T>::flatten(value, leaves);
}

template <class T, class Leaf, class Next>
WithLeaves<T, Leaf> build_tree(const TreeSpec& spec, Next& next) {
  return TreeTraits<T>::template build<Leaf>(spec, next);
}

template <>
struct TreeTraits<Tensor> {
  static constexpr bool is_tree = true;

  static TreeSpec flatten(const Tensor& leaf, std::vector<Tensor>& leaves) {
    leaves.push_back(leaf);
    return {};
  }
  template <class Leaf>
  using With = Leaf;
  template <class Leaf, class Next>
  static Leaf build(const TreeSpec& spec, Next& next) {
    expect_leaf(spec);
    return next();
  }
};

// ---- values that ride along in the structure

template <class T>
inline constexpr bool is_static = false;
template <class T>
inline constexpr bool is_static<Static<T>> = true;

template <class T>
concept Printable = std::same_as<T, Shape> || std::same_as<T, Device> || std::same_as<T, DType>;

template <class T>
concept StaticValue = std::integral<T> || std::is_enum_v<T> || std::same_as<T, std::string> ||
                      Printable<T> || is_static<T>;

std::string shortest_text(double value);

template <class T>
std::string static_text(const T& value) {
  if constexpr (is_static<T>) return static_text(value.value);
  else if constexpr (Printable<T>) return to_string(value);
  else if constexpr (std::same_as<T, bool>) return value ? "true" : "false";
  else if constexpr (std::integral<T>) return std::to_string(value);
  else if constexpr (std::is_enum_v<T>) return std::to_string(static_cast<std::int64_t>(value));
  else if constexpr (std::floating_point<T>) return shortest_text(static_cast<double>(value));
  else if constexpr (std::convertible_to<T, std::string_view>) return std::string(value);
  else return "?";
}

template <class T>
bool same_static(const T& a, const T& b) {
  if constexpr (is_static<T>) return same_static(a.value, b.value);
  // NOLINTNEXTLINE(misc-redundant-expression): a test for NaN that needs no <cmath>
  else if constexpr (std::floating_point<T>) return a == b || (a != a && b != b);
  else if constexpr (std::equality_comparable<T>) return a == b;
  else return true;
}

template <class T>
constexpr Cargo cargo_of() {
  if constexpr (is_static<T>) return cargo_of<decltype(T::value)>();
  else if constexpr (StaticValue<T>) return Cargo::discrete;
  else return std::equality_comparable<T> ? Cargo::comparable : Cargo::incomparable;
}

template <StaticValue T>
struct TreeTraits<T> {
  static constexpr bool is_tree = true;

  struct Node : SpecNode {
    explicit Node(T carried) : SpecNode(NodeKind::value, typeid(T)), value(std::move(carried)) {}
    bool carries_same(const SpecNode& other) const override {
      return same_static(value, static_cast<const Node&>(other).value);
    }
    bool hides_same([[maybe_unused]] const SpecNode& other) const override {
      if constexpr (cargo_of<T>() == Cargo::incomparable && std::is_trivially_copyable_v<T>)
        return same_value(value.value, static_cast<const Node&>(other).value.value);
      else return true;
    }
    Cargo cargo() const override {
      if constexpr (std::same_as<T, Shape>)
        if (std::ranges::any_of(value, &Dim::is_symbolic)) return Cargo::symbolic;
      return cargo_of<T>();
    }
    std::string label() const override { return static_text(value); }
    T value;
  };

  static TreeSpec flatten(const T& value, std::vector<Tensor>&) {
    return SpecNode::seal(std::make_shared<Node>(value));
  }
  template <class Leaf>
  using With = T;
  template <class Leaf, class Next>
  static T build(const TreeSpec& spec, [[maybe_unused]] Next& next) {
    const auto& node = static_cast<const Node&>(SpecNode::expect(spec, typeid(T)));
    if constexpr (requires { next.replace(node, node.value); })
      return next.replace(node, node.value);
    else return node.value;
  }
};

// ---- standard containers

template <class Tuple>
void flatten_elements(const Tuple& tuple, SpecNode& node, std::vector<Tensor>& leaves) {
  node.children.reserve(std::tuple_size_v<Tuple>);
  std::apply(
      [&](const auto&... each) { (node.children.push_back(flatten_into(each, leaves)), ...); },
      tuple);
}

// Braces build the elements in order, which a function call would not.
template <class Result, class Leaf, class Source, class Next, std::size_t... Nth>
Result build_elements([[maybe_unused]] const SpecNode& node, [[maybe_unused]] Next& next,
                      std::index_sequence<Nth...>) {
  return Result{build_tree<std::tuple_element_t<Nth, Source>, Leaf>(node.children[Nth], next)...};
}

template <class Source, class Traits, NodeKind kind>
struct FixedTraits {
  static TreeSpec flatten(const Source& tuple, std::vector<Tensor>& leaves) {
    auto node = std::make_shared<SpecNode>(kind, typeid(Source));
    flatten_elements(tuple, *node, leaves);
    return SpecNode::seal(std::move(node));
  }
  template <class Leaf, class Next, class Self = Traits>
  static typename Self::template With<Leaf> build(const TreeSpec& spec, Next& next) {
    return build_elements<typename Self::template With<Leaf>, Leaf, Source>(
        SpecNode::expect(spec, typeid(Source)), next,
        std::make_index_sequence<std::tuple_size_v<Source>>());
  }
};

template <class... T>
struct TreeTraits<std::tuple<T...>>
    : FixedTraits<std::tuple<T...>, TreeTraits<std::tuple<T...>>, NodeKind::tuple> {
  static constexpr bool is_tree = (Tree<T> && ...);
  template <class Leaf>
  using With = std::tuple<WithLeaves<T, Leaf>...>;
};

template <>
struct TreeTraits<NoneType> {
  static constexpr bool is_tree = true;

  static TreeSpec flatten(NoneType, std::vector<Tensor>&) {
    return SpecNode::seal(std::make_shared<SpecNode>(NodeKind::optional, typeid(NoneType)));
  }
  template <class Leaf>
  using With = NoneType;
  template <class Leaf, class Next>
  static NoneType build(const TreeSpec& spec, Next&) {
    SpecNode::expect(spec, typeid(NoneType));
    return none;
  }
};

template <class A, class B>
struct TreeTraits<std::pair<A, B>>
    : FixedTraits<std::pair<A, B>, TreeTraits<std::pair<A, B>>, NodeKind::tuple> {
  static constexpr bool is_tree = Tree<A> && Tree<B>;
  template <class Leaf>
  using With = std::pair<WithLeaves<A, Leaf>, WithLeaves<B, Leaf>>;
};

template <class T, std::size_t N>
struct TreeTraits<std::array<T, N>>
    : FixedTraits<std::array<T, N>, TreeTraits<std::array<T, N>>, NodeKind::list> {
  static constexpr bool is_tree = Tree<T>;
  template <class Leaf>
  using With = std::array<WithLeaves<T, Leaf>, N>;
};

template <class T>
struct TreeTraits<std::vector<T>> {
  static constexpr bool is_tree = Tree<T>;

  static TreeSpec flatten(const std::vector<T>& items, std::vector<Tensor>& leaves) {
    auto node = std::make_shared<SpecNode>(NodeKind::list, typeid(std::vector<T>));
    node->children.reserve(items.size());
    for (const auto& item : items) node->children.push_back(flatten_into<T>(item, leaves));
    return SpecNode::seal(std::move(node));
  }
  template <class Leaf>
  using With = std::vector<WithLeaves<T, Leaf>>;
  template <class Leaf, class Next>
  static With<Leaf> build(const TreeSpec& spec, Next& next) {
    const SpecNode& node = SpecNode::expect(spec, typeid(std::vector<T>));
    With<Leaf> items;
    items.reserve(node.children.size());
    for (const TreeSpec& child : node.children) items.push_back(build_tree<T, Leaf>(child, next));
    return items;
  }
};

template <class T>
struct TreeTraits<std::optional<T>> {
  static constexpr bool is_tree = Tree<T>;

  static TreeSpec flatten(const std::optional<T>& item, std::vector<Tensor>& leaves) {
    auto node = std::make_shared<SpecNode>(NodeKind::optional, typeid(std::optional<T>));
    if (item) node->children.push_back(flatten_into(*item, leaves));
    return SpecNode::seal(std::move(node));
  }
  template <class Leaf>
  using With = std::optional<WithLeaves<T, Leaf>>;
  template <class Leaf, class Next>
  static With<Leaf> build(const TreeSpec& spec, Next& next) {
    const SpecNode& node = SpecNode::expect(spec, typeid(std::optional<T>));
    if (node.children.empty()) return std::nullopt;
    return With<Leaf>(std::in_place, build_tree<T, Leaf>(node.children[0], next));
  }
};

template <class Map, class Traits>
struct MapTraits {
  using Key = typename Map::key_type;
  using Item = typename Map::mapped_type;
  static constexpr bool is_tree = Tree<Item>;

  struct Node : SpecNode {
    Node() : SpecNode(NodeKind::map, typeid(Map)) {}
    bool carries_same(const SpecNode& other) const override {
      return keys == static_cast<const Node&>(other).keys;
    }
    std::string child_name(std::size_t position) const override {
      const std::string name = static_text<Key>(keys[position]);
      return name == "?" && !std::same_as<Key, std::string> ? std::to_string(position) : name;
    }
    std::vector<Key> keys;
  };

  static TreeSpec flatten(const Map& map, std::vector<Tensor>& leaves) {
    auto node = std::make_shared<Node>();
    for (const auto& entry : map) node->keys.push_back(entry.first);
    if constexpr (!requires { typename Map::key_compare; })
      std::sort(node->keys.begin(), node->keys.end());
    for (const auto& key : node->keys) node->children.push_back(flatten_into(map.at(key), leaves));
    return SpecNode::seal(std::move(node));
  }
  template <class Leaf, class Next, class Self = Traits>
  static typename Self::template With<Leaf> build(const TreeSpec& spec, Next& next) {
    const auto& node = static_cast<const Node&>(SpecNode::expect(spec, typeid(Map)));
    typename Self::template With<Leaf> map;
    for (std::size_t i = 0; i < node.keys.size(); ++i)
      map.emplace(node.keys[i], build_tree<Item, Leaf>(node.children[i], next));
    return map;
  }
};

template <class K, class T, class Less>
struct TreeTraits<std::map<K, T, Less>>
    : MapTraits<std::map<K, T, Less>, TreeTraits<std::map<K, T, Less>>> {
  template <class Leaf>
  using With = std::map<K, WithLeaves<T, Leaf>, Less>;
};

template <class K, class T, class Hash, class Equal>
struct TreeTraits<std::unordered_map<K, T, Hash, Equal>>
    : MapTraits<std::unordered_map<K, T, Hash, Equal>,
                TreeTraits<std::unordered_map<K, T, Hash, Equal>>> {
  template <class Leaf>
  using With = std::unordered_map<K, WithLeaves<T, Leaf>, Hash, Equal>;
};

}  // namespace detail
}  // namespace lamina
