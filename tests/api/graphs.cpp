// Graphs, aot_function and jit.
#include "use.h"

void use_graphs(const lm::Decomposition& decomposition) {
  are<lm::TraceMode>(lm::TraceMode::real, lm::TraceMode::fake, lm::TraceMode::symbolic);
  const lm::TraceOptions options{.mode = lm::TraceMode::real,
                                 .decompositions = {{"sin", decomposition}}};
  const lm::Traced<Tensor, Tensor> traced = lm::make_graph(unary, options)(x);
  are<Tensor>(traced(x), lm::make_graph(unary)(x)(x));

  const lm::Graph& graph = traced.graph();
  const lm::Node& node = graph.nodes()[0];
  const lm::Value value{.id = i, .shape = shape, .dtype = dtype, .device = device};
  are<std::span<const lm::Value>>(graph.inputs(), graph.outputs(), node.inputs(), node.outputs());
  are<std::optional<Tensor>>(graph.constant(value));
  are<std::vector<std::string>>(graph.guards());
  are<std::string>(graph.to_string(), to_string(graph), graph.to_dot(), node.source());
  are<Tensors>(graph(xs), lm::FlatFunction(lm::Graph())(xs), decomposition(node, xs));
  are<std::string_view>(node.op());
  are<std::map<std::string, std::vector<lm::Dim>>>(node.attributes());
  are<std::span<const lm::Graph>>(node.subgraphs());
  std::cout << graph;
}

void use_compilers() {
  const lm::Compiler compiler = [](const lm::Graph& graph) { return graph; };
  const lm::AotOptions options{.forward_compiler = compiler,
                               .backward_compiler = compiler,
                               .partition = lm::Partition::save,
                               .frozen = true};
  are<lm::Partition>(lm::Partition::recompute);
  are<Tensor>(lm::aot_function(unary)(x), lm::aot_function(unary, options)(x));
}

void use_jit(const std::vector<lm::Output>& outputs) {
  const lm::Jitted jitted =
      lm::jit(unary, lm::JitOptions{.dynamic_shapes = true, .strict = true, .frozen = true});
  lm::Compiled<Tensor(Tensor)> held;
  held = lm::jit(unary);
  are<Tensor>(jitted(x), held(1.0), lm::Jitted(unary)(x));
  jitted.call_into({outputs[0]}, x);
  jitted.call_into(outputs, x);
  jitted.export_c("folder", "name", x);
  are<std::string>(jitted.source(x), jitted.plan(x));
  const auto [traces, compilations] = jitted.stats();
  are<lm::JitStats>(lm::JitStats{.traces = traces, .compilations = compilations});
}
