// A graph as code, and for Graphviz.
#include <ostream>

#include "inspection/view.h"
#include "support/messages.h"

namespace lamina {

using namespace detail;

namespace {

template <class Items, class Print>
std::string listed(const Items& items, const Print& print) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + print(item);
  return text;
}

std::string type_text(const Value& value) {
  return concat(value.dtype, value.shape,
                value.device.is_cpu() ? "" : concat(" on ", value.device));
}

std::string declaration(const Value& value) {
  return concat("%", value.id, ": ", type_text(value));
}

// Empty unless the value is a number, which is written where it is used.
std::string number_text(const Graph& graph, const Value& value) {
  const std::optional<Tensor> constant = graph.constant(value);
  if (!constant || wrapper_of(*constant) || node_of(*constant).borrowed || constant->dim() > 0 ||
      !value.device.is_cpu())
    return "";
  return is_floating(value.dtype) ? shortest_text(constant->item()) : to_string(*constant);
}

std::string operand_text(const Graph& graph, const Value& value) {
  const std::string number = number_text(graph, value);
  return number.empty() ? concat("%", value.id) : number;
}

std::string attributes_text(const Node& node) {
  return listed(node.attributes(), [](const auto& entry) {
    const auto& [name, numbers] = entry;
    if (name == "dtype") return concat(name, "=", dtype_attribute(numbers[0]));
    if (name == "device") return concat(name, "=", device_attribute(numbers[0]));
    return numbers.size() == 1 ? concat(name, "=", numbers[0]) : concat(name, "=", Shape(numbers));
  });
}

std::vector<Value> constants_of(const Graph& graph) {
  const GraphView& view = GraphView::of(graph);
  Flags is_used(view.program().constants().size());
  const auto note = [&](ValueIds ids) {
    for (const ValueId id : ids)
      if (is_constant(id)) is_used[id - first_constant] = true;
  };
  for (const Instruction& call : view.program().instructions()) note(view.program().operands(call));
  note(view.program().outputs);
  std::vector<Value> values;
  for (ValueId i = 0; i < is_used.size(); ++i)
    if (const Value value = view.value(first_constant + i);
        is_used[i] && number_text(graph, value).empty())
      values.push_back(value);
  return values;
}

void print_code(const Graph& graph, const std::string& indent, std::string& text) {
  const auto operands = [&](std::span<const Value> values) {
    return listed(values, [&](const Value& value) { return operand_text(graph, value); });
  };
  const std::string inner = indent + "  ";
  text += concat(indent, "graph(", listed(graph.inputs(), declaration), ") {\n");
  for (const std::string& guard : graph.guards()) text += concat(inner, "guard ", guard, "\n");
  for (const Value& value : constants_of(graph))
    text += concat(inner, declaration(value), " = constant\n");
  for (const Node& node : graph.nodes()) {
    const std::string attributes = attributes_text(node), source = node.source();
    text += concat(inner, listed(node.outputs(), declaration), node.outputs().empty() ? "" : " = ",
                   node.op(), "(", operands(node.inputs()),
                   attributes.empty() || node.inputs().empty() ? "" : ", ", attributes, ")",
                   source.empty() ? "" : "  // ", source, "\n");
    for (const Graph& body : node.subgraphs()) print_code(body, inner + "  ", text);
  }
  text += concat(inner, "return ", operands(graph.outputs()), "\n", indent, "}\n");
}

std::string quoted(const std::string& label) {
  std::string text = "\"";
  for (const char letter : label) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter == '\n' ? "\\n" : std::string(1, letter);
  }
  return text + '"';
}

// The names of its boxes start with `prefix`.
void print_dot(const Graph& graph, const std::string& prefix, std::string& text) {
  std::map<int, std::string> box_of;
  const auto add_box = [&](const std::string& name, const std::string& label, const char* style) {
    text += concat("  ", prefix, name, " [label=", quoted(label), style, "];\n");
    return prefix + name;
  };
  const auto add_edges = [&](std::span<const Value> values, const std::string& to) {
    for (const Value& value : values)
      if (const auto from = box_of.find(value.id); from != box_of.end())
        text +=
            concat("  ", from->second, " -> ", to, " [label=", quoted(type_text(value)), "];\n");
  };
  const auto operands = [&](std::span<const Value> values) {
    return listed(values, [&](const Value& value) { return operand_text(graph, value); });
  };
  for (const Value& value : graph.inputs())
    box_of[value.id] =
        add_box(concat("v", value.id), concat("input %", value.id), ", shape=ellipse");
  for (const Value& value : constants_of(graph))
    box_of[value.id] =
        add_box(concat("v", value.id), concat("constant %", value.id), ", style=dashed");
  for (const Node& node : graph.nodes()) {
    std::string label = concat(node.op(), "(", operands(node.inputs()), ")");
    for (const std::string& line : {attributes_text(node), node.source()})
      if (!line.empty()) label += "\n" + line;
    const std::string box = add_box(concat("n", &node - graph.nodes().data()), label, "");
    add_edges(node.inputs(), box);
    for (const Value& value : node.outputs()) box_of[value.id] = box;
    for (const Graph& body : node.subgraphs()) {
      const std::string inner = concat(box, "_", &body - node.subgraphs().data(), "_");
      text += concat("  subgraph cluster_", inner, " {\n");
      print_dot(body, inner, text);
      text += concat("  }\n  ", inner, "return -> ", box, " [style=dotted];\n");
    }
  }
  add_edges(graph.outputs(),
            add_box("return", "return " + operands(graph.outputs()), ", shape=ellipse"));
}

}  // namespace

std::string Graph::to_string() const {
  std::string text;
  print_code(*this, "", text);
  return text;
}

std::string Graph::to_dot() const {
  std::string text = "digraph lamina {\n  node [shape=box];\n";
  print_dot(*this, "", text);
  return text + "}\n";
}

std::ostream& operator<<(std::ostream& stream, const Graph& graph) {
  return stream << graph.to_string();
}

}  // namespace lamina
