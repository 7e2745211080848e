// Graph and Node, but for their printing.
#include "inspection/view.h"

#include <sstream>

#include "levels/check.h"
#include "programs/execution.h"
#include "programs/signature.h"
#include "support/messages.h"

namespace lamina {
namespace detail {

Graph GraphView::graph_of(ProgramPtr program, RandomUse random, ScopePath scope) {
  return Graph(std::make_shared<const GraphView>(std::move(program), random, std::move(scope)));
}

Value GraphView::value(ValueId id) const {
  const TensorType& type = program_->type(id);
  const std::size_t number = is_constant(id) ? program_->value_count() + (id - first_constant) : id;
  return {static_cast<int>(number), type.shape, type.dtype, type.device};
}

const GraphView::Listing& GraphView::listing() const {
  std::call_once(listed_, [&] {
    Listing made;
    for (ValueId id = 0; id < program_->value_count(); ++id) made.values.push_back(value(id));
    for (const ValueId id : program_->inputs) made.inputs.push_back(value(id));
    for (const ValueId id : program_->outputs) made.outputs.push_back(value(id));
    for (const Instruction& call : program_->instructions()) {
      for (const ValueId id : program_->operands(call)) made.operands.push_back(value(id));
      if (const GraphOperation* holder = as_graph_operation(program_->operation(call)))
        for (const ProgramPtr& body : holder->bodies())
          made.subgraphs[made.nodes.size()].push_back(
              graph_of(body, {}, joined_paths(scope_, program_->origin(call).scope)));
      made.nodes.push_back(Node(this, made.nodes.size()));
    }
    listing_ = std::move(made);
  });
  return listing_;
}

std::string GraphView::source(std::size_t position) const {
  // Asking for all of the lines at once is no slower than asking for one.
  std::call_once(resolved_, [&] {
    std::vector<Site> sites;
    for (const Instruction& call : program_->instructions()) sites.push_back(call.site);
    source_lines(sites);
  });
  const Instruction& call = program_->instructions()[position];
  return describe_source(joined_paths(scope_, program_->origin(call).scope),
                         source_lines({&call.site, 1})[0]);
}

Tensors GraphView::run(const char* caller, Leaves inputs, LeafName name) const {
  const std::size_t total = program_->inputs.size(), own = total - (random_.draws ? 2 : 0);
  if (inputs.size() != own && inputs.size() != total)
    fail_in<ValueError>(caller, "it takes ", own, " inputs, but ", inputs.size(), " were given.");
  Tensors fitted;
  for (const Tensor& input : inputs) {
    if (!input.defined()) throw_undefined_leaf(caller, name(fitted.size()));
    const TensorType& type = program_->type(program_->inputs[fitted.size()]);
    const bool adapts = is_weak(input) && kind_of(input.dtype()) <= kind_of(type.dtype);
    const Dim conversion[] = {to_attribute(type.dtype), type.weak};
    fitted.push_back(adapts ? bind(Primitive::convert, {input}, conversion).to(type.device)
                            : without_closed_levels(input));
  }
  require_fit(caller, *program_, fitted, name);
  if (fitted.size() == own) random_.supply(fitted);
  return owned(detail::run(*program_, std::move(fitted)));
}

NamedAttributes named_attributes(const Program& program, const Instruction& call) {
  if (call.operation) {
    const GraphOperation* holder = as_graph_operation(program.operation(call));
    return holder ? holder->attributes() : NamedAttributes();
  }
  NamedAttributes named;
  DimSpan rest = program.attributes(call);
  std::vector<std::vector<Dim>*> lists;
  const char* declared = info_of(call.primitive).attribute_names;
  // These have an attribute only in some calls.
  if (call.primitive == Primitive::where && !rest.empty()) declared = "short_mask";
  if (call.primitive == Primitive::detach && !rest.empty()) declared = "safeguard";
  if (call.primitive == Primitive::hypot && !rest.empty()) declared = "kink";
  std::istringstream names(declared);
  for (std::string name; names >> name;) {
    if (name.ends_with("...")) {
      lists.push_back(&named[name.substr(0, name.size() - 3)]);
    } else {
      named[name] = {rest[0]};
      rest = rest.subspan(1);
    }
  }
  for (std::size_t i = 0; i < rest.size(); ++i) lists[i % lists.size()]->push_back(rest[i]);
  return named;
}

}  // namespace detail

using namespace detail;

std::string_view Node::op() const {
  return graph_->program().name(graph_->program().instructions()[position_]);
}

std::span<const Value> Node::inputs() const {
  const Instruction& call = graph_->program().instructions()[position_];
  return std::span(graph_->listing().operands).subspan(call.first_operand, call.operand_count);
}

std::span<const Value> Node::outputs() const {
  const Instruction& call = graph_->program().instructions()[position_];
  return std::span(graph_->listing().values).subspan(call.first_result, call.result_count);
}

std::map<std::string, std::vector<Dim>> Node::attributes() const {
  return named_attributes(graph_->program(), graph_->program().instructions()[position_]);
}

std::span<const Graph> Node::subgraphs() const {
  const auto& all = graph_->listing().subgraphs;
  const auto found = all.find(position_);
  return found == all.end() ? std::span<const Graph>() : found->second;
}

std::string Node::source() const { return graph_->source(position_); }

Graph::Graph() : Graph(GraphView::graph_of(shared(Program()))) {}

std::span<const Node> Graph::nodes() const { return view_->listing().nodes; }
std::span<const Value> Graph::inputs() const { return view_->listing().inputs; }
std::span<const Value> Graph::outputs() const { return view_->listing().outputs; }

std::optional<Tensor> Graph::constant(const Value& value) const {
  const Leaves constants = view_->program().constants();
  const std::size_t index = static_cast<std::size_t>(value.id) - view_->program().value_count();
  return index < constants.size() ? std::optional(constants[index]) : std::nullopt;
}

std::vector<std::string> Graph::guards() const {
  const Program& program = view_->program();
  std::vector<std::string> texts;
  texts.reserve(program.guards.size());
  for (const SizeCondition guard : program.guards) texts.push_back(lamina::to_string(guard));
  for (const Instruction& call : program.instructions())
    if (const auto* check = dynamic_cast<const Check*>(program.operation(call).get());
        check && !check->guard().empty())
      texts.push_back(check->guard());
  return texts;
}

std::vector<Tensor> Graph::operator()(std::span<const Tensor> inputs) const {
  return view_->run("graph", inputs, [](std::size_t i) { return concat("input ", i); });
}

}  // namespace lamina
