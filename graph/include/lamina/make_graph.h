/// @file
/// make_graph: traces a function into a Graph.
#pragma once

#include <lamina/detail/arguments.h>
#include <lamina/graph.h>

namespace lamina {

/// What a trace knows of the arguments.
enum class TraceMode {
  real,     ///< Their values. It computes as it goes, and a value that is read becomes a guard.
  fake,     ///< Their shapes and dtypes. It computes and allocates nothing.
  symbolic  ///< As `fake`, with a symbol for each extent. What is asked of one becomes a guard.
};

/// Computes a node's outputs from its inputs, with other operators.
using Decomposition = std::function<std::vector<Tensor>(const Node&, std::span<const Tensor>)>;

/// The options of `make_graph`.
struct TraceOptions {
  TraceMode mode = TraceMode::fake;  ///< What the trace knows.
  /// Replacements for nodes, by `Node::op`. They apply in nested bodies and to each other's nodes.
  std::map<std::string, Decomposition> decompositions = {};
};

namespace detail {

struct FlatTraced {
  Graph graph;
  TreeSpec arguments, output;

  std::vector<Tensor> operator()(const FlatTree& given) const;
};

FlatTraced flat_make_graph(const FlatTree& arguments, FlatBody body, const TraceOptions& options);

// A floating-point number is an input of the graph, unless the function takes it as a number.
template <bool takes_tensors, class T>
using TracedArgument = std::conditional_t<takes_tensors, Lift<T>,
                                          std::conditional_t<std::floating_point<T>, Static<T>, T>>;

}  // namespace detail

/// A traced function. It takes trees like those that it was traced with, under any transform.
template <class Out, class... Args>
class Traced {
 public:
  /// Runs the graph. Arguments that it was not traced for, and a guard that fails, are errors.
  Out operator()(Args... args) const {
    return tree_unflatten<Out>(flat_.output,
                               flat_(tree_flatten(std::tuple<Args...>(std::move(args)...))));
  }
  /// The graph, over the leaves of the arguments and of the result.
  const Graph& graph() const { return flat_.graph; }

 private:
  friend struct detail::Maker;
  friend struct detail::CaptureAccess;

  static bool lamina_has_captures() { return false; }

  explicit Traced(detail::FlatTraced flat) : flat_(std::move(flat)) {}

  detail::FlatTraced flat_;
};

/// The function that traces f on its arguments, and returns a `Traced`. Each argument is a tree or
/// a floating-point number. Tensors that f captures become constants.
template <class F>
auto make_graph(F f, TraceOptions options = {}) {
  return [held = detail::Held<F>{std::move(f)},
          options = std::move(options)]<class... Args>(const Args&... args) {
    constexpr bool takes_tensors = std::is_invocable_v<F&, detail::Lift<Args>&...>;
    static_assert(std::is_invocable_v<F&, detail::TracedArgument<takes_tensors, Args>&...>,
                  "lamina: make_graph's function cannot be called with these arguments.");
    using Arguments = std::tuple<detail::TracedArgument<takes_tensors, Args>...>;
    using Out =
        detail::Lift<std::invoke_result_t<F&, detail::TracedArgument<takes_tensors, Args>&...>>;
    const FlatTree arguments =
        tree_flatten(Arguments(detail::TracedArgument<takes_tensors, Args>(args)...));
    const auto body = [&](detail::Leaves leaves) {
      return detail::call_with_leaves<Arguments>(held.function, arguments.spec, leaves);
    };
    return detail::Maker::make<Traced<Out, detail::TracedArgument<takes_tensors, Args>...>>(
        detail::flat_make_graph(arguments, body, options));
  };
}

}  // namespace lamina
