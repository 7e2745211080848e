/// @file
/// A traced function, as a list of primitive calls that can be read, printed and run.
#pragma once

#include <lamina/tensor.h>

#include <functional>
#include <map>
#include <optional>
#include <string_view>

namespace lamina {

class Graph;
namespace detail {
class GraphView;
}

/// A function from a list of tensors to a list of tensors. A Graph is one.
using FlatFunction = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

/// An input of a graph, a constant in it, or the result of one of its nodes.
struct Value {
  int id;         ///< Unique within its graph. It is printed as `%id`.
  Shape shape;    ///< The extents, which are expressions in a symbolic graph.
  DType dtype;    ///< The type of the elements.
  Device device;  ///< Where the elements live.
};

/// One call in a graph, valid while the graph is. Which calls an operator becomes may change from
/// one release to the next.
class Node {
 public:
  /// The primitive's name, such as "sin", "matmul" or "cond".
  std::string_view op() const;
  /// The operands.
  std::span<const Value> inputs() const;
  /// The results. A primitive has one.
  std::span<const Value> outputs() const;
  /// What it takes besides tensors, such as "axes" or "shape".
  std::map<std::string, std::vector<Dim>> attributes() const;
  /// The branches of a cond, or the body of a loop or a call.
  std::span<const Graph> subgraphs() const;
  /// Where the user's code made it: "encoder/attention at model.cpp:12". The first part is the
  /// NameScope path, and the second needs debug information.
  std::string source() const;

 private:
  friend class detail::GraphView;
  Node(const detail::GraphView* graph, std::size_t position) : graph_(graph), position_(position) {}

  const detail::GraphView* graph_;
  std::size_t position_;
};

/// Calls in the order that they run, each reading only earlier values. Copies are O(1), and many
/// threads may use one at once.
class Graph {
 public:
  /// A graph with no inputs and no outputs.
  Graph();

  /// The calls.
  std::span<const Node> nodes() const;
  /// The leaves of the arguments and then, if it draws random numbers, the generator's key and
  /// counter.
  std::span<const Value> inputs() const;
  /// The leaves of the result.
  std::span<const Value> outputs() const;
  /// The tensor, if the value is one of this graph's constants.
  std::optional<Tensor> constant(const Value& value) const;
  /// What it assumes of its inputs' sizes ("s0 >= 2"), and of the values that were read while it
  /// was traced.
  std::vector<std::string> guards() const;
  /// The graph as code, with types, nested bodies and sources.
  std::string to_string() const;
  /// The graph in Graphviz's DOT language.
  std::string to_dot() const;
  /// Runs it, under any transform. It checks the inputs and the guards. If the generator's key and
  /// counter are left out, it takes them from the generator.
  std::vector<Tensor> operator()(std::span<const Tensor> inputs) const;

 private:
  friend class detail::GraphView;
  explicit Graph(std::shared_ptr<const detail::GraphView> view) : view_(std::move(view)) {}

  std::shared_ptr<const detail::GraphView> view_;
};

/// The same as `Graph::to_string`.
inline std::string to_string(const Graph& graph) { return graph.to_string(); }
/// Prints the graph as code.
std::ostream& operator<<(std::ostream& stream, const Graph& graph);

}  // namespace lamina
