#include "programs/extraction.h"

#include <algorithm>
#include <map>

#include "operations/graph_operation.h"
#include "support/backwards.h"

namespace lamina::detail {
namespace {

constexpr ValueId absent = UINT32_MAX;

// For each size, the result that first shows it if it is a run-time size, and otherwise `absent`.
std::map<int, ValueId> size_sources(const Program& program) {
  std::map<int, ValueId> sources;
  const auto note = [&](DimSpan extents, ValueId source) {
    for (const Dim extent : extents)
      for_each_symbol(extent, [&](int symbol) { sources.emplace(symbol, source); });
  };
  for (const ValueId id : program.inputs) note(program.type(id).shape, absent);
  for (const Tensor& constant : program.constants()) note(shape_of(constant), absent);
  for (const Instruction& call : program.instructions()) {
    note(program.attributes(call), absent);
    for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id)
      note(program.type(id).shape, call.operation ? id : absent);
  }
  return sources;
}

class Extraction {
 public:
  Extraction(const Program& source, ValueIds given)
      : source_(source),
        renamed_(source.value_count(), absent),
        constants_(source.constants().size(), absent),
        is_live_(source.value_count()) {
    for (const ValueId id : given) renamed_[id] = target_.add_input(source.type(id));
    if (source.is_symbolic()) size_sources_ = size_sources(source);
  }

  Program run(ValueIds wanted, bool with_effects) {
    for (const ValueId id : wanted) need(id);
    for (const Instruction& call : backwards(source_.instructions())) visit(call, with_effects);
    for (const Instruction* call : backwards(kept_)) copy(*call);
    for (const ValueId id : wanted) target_.outputs.push_back(renamed(id));
    target_.guards = source_.guards;
    target_.finish();
    return std::move(target_);
  }

 private:
  void need(ValueId id) {
    if (!is_constant(id) && renamed_[id] == absent) is_live_[id] = true;
  }

  // A call that takes a loop's trip count needs the stack that shows it, even if nothing reads
  // that.
  void need_sizes(const Instruction& call) {
    if (size_sources_.empty()) return;
    for (const Dim attribute : source_.attributes(call))
      for_each_symbol(attribute, [&](int symbol) {
        if (const ValueId id = size_sources_.at(symbol); id != absent) need(id);
      });
  }

  void visit(const Instruction& call, bool with_effects) {
    const ValueIds operands = source_.operands(call);
    if (!call.operation) {
      if (!is_live_[call.first_result]) return;
      for (const ValueId id : operands) need(id);
      need_sizes(call);
      return kept_.push_back(&call);
    }
    const OperationPtr& operation = source_.operation(call);
    const auto first = is_live_.begin() + call.first_result;
    const Flags live(first, first + call.result_count);
    const auto count = std::ranges::count(live, true);
    if (count == 0 && (!with_effects || operation->traits().effects == Effects::none)) return;
    const GraphOperation* holder = as_graph_operation(operation);
    std::optional<GraphOperation::Pruned> pruned;
    if (holder && count < call.result_count) pruned = holder->pruned(live);
    operations_.push_back(pruned.value_or(
        GraphOperation::Pruned{operation, Flags(operands.size(), true), Flags(live.size(), true)}));
    for (const ValueId id : selected(operands, operations_.back().inputs)) need(id);
    kept_.push_back(&call);
  }

  ValueId renamed(ValueId id) {
    if (!is_constant(id)) return renamed_[id];
    ValueId& constant = constants_[id - first_constant];
    if (constant == absent) constant = target_.add_constant(source_.constant(id));
    return constant;
  }

  void copy(const Instruction& call) {
    const ValueIds all = source_.operands(call);
    SmallVector<ValueId, 4> operands;
    if (!call.operation) {
      for (const ValueId id : all) operands.push_back(renamed(id));
      renamed_[call.first_result] =
          target_.add_call(call.primitive, operands, source_.attributes(call),
                           source_.type(call.first_result), source_.origin(call));
      return;
    }
    const GraphOperation::Pruned kept = std::move(operations_.back());
    operations_.pop_back();
    for (const ValueId id : selected(all, kept.inputs)) operands.push_back(renamed(id));
    std::vector<ValueId> results;
    for (std::uint32_t i = 0; i < call.result_count; ++i)
      if (kept.outputs[i]) results.push_back(call.first_result + i);
    ValueId next = target_.add_operation(kept.operation, operands, source_.types(results),
                                         source_.origin(call));
    for (const ValueId id : results) {
      if (renamed_[id] == absent) renamed_[id] = next;
      ++next;
    }
  }

  const Program& source_;
  Program target_;
  std::vector<ValueId> renamed_, constants_;
  Flags is_live_;
  std::map<int, ValueId> size_sources_;
  std::vector<const Instruction*> kept_;            // last first
  std::vector<GraphOperation::Pruned> operations_;  // likewise
};

}  // namespace

Program extracted(const Program& program, ValueIds given, ValueIds wanted, bool with_effects) {
  return Extraction(program, given).run(wanted, with_effects);
}

std::vector<std::uint32_t> count_reads(const Program& program) {
  std::vector<std::uint32_t> reads(program.value_count());
  const auto count = [&](ValueIds ids) {
    for (const ValueId id : ids)
      if (!is_constant(id)) ++reads[id];
  };
  for (const Instruction& call : program.instructions()) count(program.operands(call));
  count(program.outputs);
  return reads;
}

void mark_needed_inputs(const Program& program, Flags& needed) {
  SizeBindings sizes;
  const auto keep = [&](std::size_t i) {
    const Shape& shape = program.type(program.inputs[i]).shape;
    needed[i] = true;
    sizes.match(shape, shape);
  };
  for (std::size_t i = 0; i < needed.size(); ++i)
    if (needed[i] || program.is_read(program.inputs[i])) keep(i);
  for (std::size_t i = needed.size(); program.is_symbolic() && i-- > 0;)
    for (const Dim extent : program.type(program.inputs[i]).shape)
      if (const int symbol = lone_symbol(extent); symbol >= 0 && !sizes.binds(symbol)) keep(i);
}

}  // namespace lamina::detail
