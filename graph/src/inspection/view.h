// What a public Graph points to. The lists of Values are many times the program's size, so they are
// made only when someone looks.
#pragma once

#include <lamina/graph.h>

#include <mutex>

#include "operations/graph_operation.h"
#include "random/generator.h"
#include "trees/structure.h"

namespace lamina::detail {

class GraphView {
 public:
  struct Listing {
    std::vector<Node> nodes;
    std::vector<Value> operands, values, inputs, outputs;
    std::map<std::size_t, std::vector<Graph>> subgraphs;  // by the position of their node
  };

  // `scope` is that of the node which holds it, if any.
  GraphView(ProgramPtr program, RandomUse random, ScopePath scope)
      : program_(std::move(program)), random_(random), scope_(std::move(scope)) {}

  static Graph graph_of(ProgramPtr program, RandomUse random = {}, ScopePath scope = nullptr);
  static const GraphView& of(const Graph& graph) { return *graph.view_; }

  const Program& program() const { return *program_; }
  const Listing& listing() const;
  Value value(ValueId id) const;
  std::string source(std::size_t position) const;
  Tensors run(const char* caller, Leaves inputs, LeafName name) const;

 private:
  ProgramPtr program_;
  RandomUse random_;
  ScopePath scope_;
  mutable std::once_flag listed_, resolved_;
  mutable Listing listing_;
};

NamedAttributes named_attributes(const Program& program, const Instruction& call);

}  // namespace lamina::detail
