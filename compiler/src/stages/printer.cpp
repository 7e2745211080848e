// Stages as text, and their verifier, which quotes it.
#include <stdexcept>

#include "stages/stages.h"
#include "support/messages.h"

namespace lamina::detail::compiler {
namespace {

std::string axis_name(int axis) {
  return axis < 18 ? std::string(1, static_cast<char>('i' + axis)) : concat("i", axis);
}

std::string position_text(const Position& position) {
  std::string text;
  for (const Term& term : position.terms) {
    if (!term.is_affine()) continue;
    text += concat(text.empty() ? "" : " + ", is_one(term.step) ? "" : concat(term.step, " "),
                   axis_name(term.axis));
  }
  if (text.empty()) return identical(position.spread, 0) ? concat(position.start) : "*";
  if (identical(position.start, 0)) return text;
  return known(position.start < 0) ? concat(text, " - ", -position.start)
                                   : concat(text, " + ", position.start);
}

std::string element_text(ValueId id, const IndexMap& at) {
  std::string text;
  for (const Position& position : at) text += (text.empty() ? "" : ", ") + position_text(position);
  return at.empty() ? value_name(id) : concat(value_name(id), "[", text, "]");
}

std::string stage_text(const Stages& stages, const Instruction& call) {
  const Stage& stage = stages.of(call);
  const ValueIds operands = stages.program.operands(call);
  const bool is_opaque = stage.kind == Stage::Kind::opaque;
  std::string results, reads, reduced;
  for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id) {
    const Shape& shape = stages.program.type(id).shape;
    IndexMap at(is_opaque ? 0 : shape.size());
    for (int axis = 0; axis < std::ssize(at); ++axis)
      if (!is_one(shape[axis])) at[axis] = Position::along(stage.axis_for(axis));
    results += (results.empty() ? "" : ", ") + element_text(id, at);
  }
  for (std::size_t i = 0; i < operands.size(); ++i)
    reads += concat(i == 0                               ? ""
                    : stage.kind == Stage::Kind::product ? " * "
                                                         : ", ",
                    element_text(operands[i], is_opaque ? IndexMap() : stage.reads[i]));
  for (const int axis : stage.reduced) reduced += (reduced.empty() ? "" : ", ") + axis_name(axis);
  const char* name = stage.kind == Stage::Kind::product ? "sum" : stages.program.name(call);
  return concat(results, results.empty() ? "" : " = ",
                reduced.empty() ? concat(name, "(", reads, ")")
                                : concat(name, " over ", reduced, " of ", reads));
}

std::string stages_text(const Stages& stages, const std::string& indent) {
  std::string text;
  for (const Instruction& call : stages.program.instructions()) {
    text += concat(indent, stage_text(stages, call), "\n");
    if (!stages.bodies().contains(&call)) continue;
    for (const Stages& body : stages.bodies_of(call))
      text += concat(indent, "  body:\n", stages_text(body, indent + "    "));
  }
  return text;
}

bool may_be_within(const Position& position, const Shape& axes, Dim extent) {
  Dim lowest = position.start, highest = position.start + position.spread;
  for (const Term& term : position.terms) {
    if (term.axis < 0 || term.axis >= rank_of(axes)) return false;
    Dim& bound = known(term.step < 0) ? lowest : highest;
    bound = bound + term.step * (axes[term.axis] - 1);
  }
  return position.is_partial || !known(axes.numel() > 0) || !known(extent > 0) ||
         (!known(lowest < 0) && !known(highest >= extent));
}

}  // namespace

std::string value_name(ValueId id) {
  return is_constant(id) ? concat("c", id - first_constant) : concat("%", id);
}

std::string to_string(const Stages& stages) { return stages_text(stages, ""); }

void verify(const Stages& stages) {
  for (const Instruction& call : stages.program.instructions()) {
    const Stage& stage = stages.of(call);
    const ValueIds operands = stages.program.operands(call);
    for (std::size_t i = 0; stage.kind != Stage::Kind::opaque && i < operands.size(); ++i) {
      const Shape& shape = stages.program.type(operands[i]).shape;
      bool holds = stage.reads[i].size() == shape.size();
      for (int axis = 0; holds && axis < rank_of(shape); ++axis)
        holds = may_be_within(stage.reads[i][axis], stage.extents, shape[axis]);
      if (!holds)
        throw std::logic_error(concat("lamina: a fault in jit's compiler: `",
                                      stage_text(stages, call), "` reads outside ", shape));
    }
  }
  for (const auto& [call, bodies] : stages.bodies())
    for (const Stages& body : bodies) verify(body);
}

}  // namespace lamina::detail::compiler
