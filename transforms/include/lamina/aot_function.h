/// @file
/// aot_function: runs a function, and its derivatives, through a compiler of your own.
#pragma once

#include <lamina/detail/staging.h>
#include <lamina/graph.h>

namespace lamina {

/// What the forward graph hands the backward graph.
enum class Partition {
  save,      ///< Every value that a derivative rule reads.
  recompute  ///< The fewest bytes from which the rest follows without a product or a reduction.
};

/// Turns a graph into a function of plain tensors that does the same.
using Compiler = std::function<FlatFunction(const Graph&)>;

/// The options of `aot_function`.
struct AotOptions {
  Compiler forward_compiler = {};         ///< If it is empty, the graph runs as it is.
  Compiler backward_compiler = {};        ///< If it is empty, the forward compiler serves.
  Partition partition = Partition::save;  ///< How reverse mode is split between the two.
  bool frozen = false;  ///< Promises that nothing that f captures changes, as for `jit`.
};

namespace detail {
std::shared_ptr<const StagedFunction> stage_for_compilers(AotOptions options, bool is_checked);
}

/// The same function, traced and checked as by `jit`. Under reverse mode its graph is
/// split into a forward and a backward half, and each goes to its compiler when it is first needed.
/// Under jvp and vmap, the forward compiler gets the transformed graph.
template <class F>
auto aot_function(F f, AotOptions options = {}) {
  const bool is_checked = !options.frozen && detail::has_captures(f);
  return detail::Transformed{
      is_checked,
      [held = detail::Held<F>{std::move(f)},
       staged = detail::stage_for_compilers(std::move(options), is_checked)](const auto&... args) {
        return detail::run_staged(*staged, held.function, args...);
      }};
}

}  // namespace lamina
