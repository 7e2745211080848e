// make_graph on flat leaves.
#include <lamina/make_graph.h>

#include "inspection/decomposition.h"
#include "inspection/view.h"
#include "programs/signature.h"
#include "support/messages.h"
#include "tracing/user_function.h"
#include "trees/structure.h"

namespace lamina::detail {

FlatTraced flat_make_graph(const FlatTree& arguments, FlatBody body, const TraceOptions& options) {
  TraceLevel level({.closes = false, .computes_values = options.mode == TraceMode::real});
  TracedFunction traced =
      trace_function("make_graph", level, arguments, options.mode == TraceMode::symbolic, body);
  Program program = std::move(traced.closure.program);
  if (!options.decompositions.empty()) {
    const Types declared = program.types(program.inputs);
    program = decomposed(shared(std::move(program)), options.decompositions);
    for (std::size_t i = 0; i < declared.size(); ++i)
      program.set_type(program.inputs[i], declared[i]);
    program.guards = level.guards();
    program.finish();
  }
  return {GraphView::graph_of(shared(std::move(program)), traced.random), arguments.spec,
          traced.output};
}

std::vector<Tensor> FlatTraced::operator()(const FlatTree& given) const {
  const char* caller = "graph";
  if (const auto difference = structure_difference(given.spec, arguments))
    fail_in<TransformError>(caller, "the arguments differ from those that it was traced with",
                            *difference, " Trace it again.");
  if (const auto difference = unlisted_difference(given.spec, arguments))
    fail_in<TransformError>(caller, "the arguments differ from those that it was traced with",
                            *difference);
  return GraphView::of(graph).run(
      caller, given.leaves, [&](std::size_t leaf) { return describe_argument(arguments, leaf); });
}

}  // namespace lamina::detail
