#include "inspection/decomposition.h"

#include <algorithm>

#include "inspection/view.h"
#include "programs/execution.h"
#include "support/messages.h"
#include "tracing/trace_level.h"

namespace lamina::detail {
namespace {

using Table = std::map<std::string, Decomposition>;

void require_outputs(const Node& node, const Tensors& results) {
  const std::string subject = concat("the decomposition of ", node.op());
  if (results.size() != node.outputs().size())
    fail_in<TransformError>("make_graph", subject, " gives ", results.size(), " outputs, not ",
                            node.outputs().size(), ".");
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value& wanted = node.outputs()[i];
    if (!results[i].defined())
      throw_undefined_leaf("make_graph", concat("output ", i, " of ", subject));
    if (results[i].shape() != wanted.shape)
      fail_in<ShapeError>("make_graph", subject, " gives shape ", results[i].shape(), ", not ",
                          wanted.shape, ".");
    if (results[i].dtype() != wanted.dtype)
      fail_in<DTypeError>("make_graph", subject, " gives ", results[i].dtype(), ", not ",
                          wanted.dtype, ".");
    if (results[i].device() != wanted.device)
      fail_in<DeviceError>("make_graph", subject, " gives a tensor on ", results[i].device(),
                           ", not on ", wanted.device, ".");
  }
}

Tensors run_decomposed(const ProgramPtr& program, Tensors inputs, const Table& table);

// A decomposition's own nodes are decomposed in turn, but not by that entry, so this ends.
Tensors run_replacement(const Node& node, const Tensors& operands, Table table) {
  const Decomposition rule = std::move(table.extract(std::string(node.op())).mapped());
  const ProvenanceScope provenance;
  provenance.set(nullptr, here.site(), here.scope);
  Closure replacement = trace(types_of(operands), [&](Tensors inputs) {
    Tensors results = rule(node, inputs);
    require_outputs(node, results);
    return results;
  });
  return run_decomposed(shared(std::move(replacement.program)),
                        chained(operands, replacement.captures), table);
}

// The one call, in the sizes of this run. Its program's symbols may be those of an earlier trace.
Graph graph_of_call(const Program& program, const Instruction& call, const Execution& execution,
                    const Tensors& operands) {
  Program single;
  for (const Tensor& operand : operands) single.add_input(type_of(operand));
  Types types;
  for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id) {
    TensorType& type = types.emplace_back(program.type(id));
    type.shape = execution.sizes()(type.shape);
  }
  if (call.operation)
    single.add_operation(program.operation(call), single.inputs, types, program.origin(call));
  else
    single.add_call(call.primitive, single.inputs, execution.attributes(call), types[0],
                    program.origin(call));
  single.finish();
  return GraphView::graph_of(shared(std::move(single)));
}

Tensors run_decomposed(const ProgramPtr& program, Tensors inputs, const Table& table) {
  Execution execution(*program, std::move(inputs));
  for (const Instruction& instruction : program->instructions()) {
    const GraphOperation* holder = as_graph_operation(program->operation(instruction));
    if (const auto entry = table.find(program->name(instruction));
        entry != table.end() && entry->second) {
      execution.run_as(instruction, [&](Tensors operands) {
        const Graph graph = graph_of_call(*program, instruction, execution, operands);
        return run_replacement(graph.nodes()[0], operands, table);
      });
    } else if (holder) {
      execution.run_as(instruction, [&](const Tensors& operands) {
        return call_rewritten(*holder, operands, [&](const ProgramPtr& body, Tensors given) {
          return run_decomposed(body, std::move(given), table);
        });
      });
    } else {
      execution.run(instruction);
    }
  }
  return execution.outputs();
}

}  // namespace

Program decomposed(const ProgramPtr& program, const Table& table) {
  TraceLevel level({.closes = false});
  level.add_outputs(
      run_decomposed(program, level.add_inputs(program->types(program->inputs)), table));
  return level.finish().program;
}

}  // namespace lamina::detail
