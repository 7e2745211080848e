#include "gpu/gpu_fusion.h"

#include <algorithm>
#include <set>
#include <sstream>
#include <unordered_map>

#include "gpu/gpu_segment.h"
#include "inspection/view.h"
#include "operations/graph_operation.h"
#include "plan/schedule.h"
#include "simplify/simplify.h"
#include "sizes/symbols.h"

namespace lamina::detail::compiler {
namespace {

// It bounds NVRTC's time, which is not linear in a kernel's length.
constexpr std::size_t most_fused_calls = 1000;
constexpr ValueId absent = UINT32_MAX;

// Says whether the segment is to be used.
using Accept = FunctionRef<bool(GpuSegment&)>;

enum class Kind : std::uint8_t {
  ordinary,
  fusable,
  free  // a view or the like, which is repeated wherever it is read
};

Kind classify(const Program& program, const Instruction& call) {
  // Lowering may hand a draw to the library, which would undo its whole segment.
  if (call.operation || is_draw(call)) return Kind::ordinary;
  const TensorType& type = program.type(call.first_result);
  const auto is_at_hand = [&](ValueId id) {
    const TensorType& operand = program.type(id);
    return codegen::is_native(operand.dtype) &&
           (operand.device == type.device || (operand.device.is_cpu() && operand.shape.empty()));
  };
  if (type.device.is_cpu() || !codegen::is_native(type.dtype) ||
      !std::ranges::all_of(program.operands(call), is_at_hand))
    return Kind::ordinary;
  if (call.primitive == Primitive::transfer) return Kind::free;
  const Role role = role_of(Tiling(), program, call);
  if (role != Role::inlined && role != Role::reshaping && role != Role::concatenation)
    return Kind::ordinary;
  return is_strided_view(program, call) || call.primitive == Primitive::reshape ||
                 call.primitive == Primitive::iota
             ? Kind::free
             : Kind::fusable;
}

void add_symbols(DimSpan extents, std::set<int>& symbols) {
  for (const Dim extent : extents)
    for_each_symbol(extent, [&](int symbol) { symbols.insert(symbol); });
}

TensorType size_carrier_type(int symbol) {
  return {{symbol_named(symbol), 0}, boolean, Device::cpu()};
}

// Copies a program's calls into another on demand.
class Copier {
 public:
  explicit Copier(const Program& source) : source_(source) {}

  ValueId& place_of(ValueId id) { return renamed_.try_emplace(id, absent).first->second; }

  void copy(const Instruction& call, FunctionRef<ValueId(ValueId)> operand_for) {
    std::vector<ValueId> operands;
    for (const ValueId id : source_.operands(call)) operands.push_back(operand_for(id));
    place_of(call.first_result) =
        target.add_call(call.primitive, operands, source_.attributes(call),
                        source_.type(call.first_result), source_.origin(call));
  }

  Program target;

 private:
  const Program& source_;
  std::unordered_map<ValueId, ValueId> renamed_;
};

class Fuser {
 public:
  Fuser(const Program& source, bool is_strict, Accept accept)
      : source_(source),
        is_strict_(is_strict),
        accept_(accept),
        outer_(source),
        roots_(source.value_count()),
        group_of_(source.value_count()),
        is_free_(source.value_count()),
        is_exported_(source.value_count()) {}

  // The result takes a size carrier for each of `symbols` too.
  Program run(const std::set<int>& symbols) {
    form_groups();
    Program& target = outer_.target;
    for (const ValueId id : source_.inputs)
      outer_.place_of(id) = target.add_input(source_.type(id));
    for (const int symbol : symbols) target.add_input(size_carrier_type(symbol));
    for (const Group& group : groups_)
      if (group.size() == 1 || !write_segment(group))
        for (const Instruction* call : group) write_call(*call);
    for (const ValueId id : source_.outputs) target.outputs.push_back(outside(id));
    target.guards = source_.guards;
    target.finish();
    return std::move(target);
  }

 private:
  using Group = std::vector<const Instruction*>;

  // What the value is a view of, or else itself.
  ValueId root_of(ValueId id) const { return is_constant(id) || !is_free_[id] ? id : roots_[id]; }
  std::size_t group_of(ValueId id) const {
    return is_constant(root_of(id)) ? 0 : group_of_[root_of(id)];
  }
  Device device_of(const Group& group) const { return source_.type(group[0]->first_result).device; }

  void note_read(ValueId id, std::size_t reader) {
    if (group_of(id) != 0 && group_of(id) != reader) is_exported_[root_of(id)] = true;
  }

  // One segment is open at a time. An ordinary call goes before it unless it reads from it, or may
  // want to write over what the segment reads.
  void form_groups() {
    Group open;
    std::size_t number = 1;
    const auto close = [&] {
      if (!open.empty()) groups_.push_back(std::exchange(open, {}));
      ++number;
    };
    for (const Instruction& call : source_.instructions()) {
      const ValueIds operands = source_.operands(call);
      const ValueId result = call.first_result;
      const Kind kind = classify(source_, call);
      if (kind == Kind::free) {
        roots_[result] = operands.empty() ? result : root_of(operands[0]);
        is_free_[result] = true;
        continue;
      }
      if (kind == Kind::fusable) {
        if (!open.empty() &&
            (open.size() == most_fused_calls || device_of(open) != source_.type(result).device))
          close();
        open.push_back(&call);
        group_of_[result] = number;
      } else {
        if (call.operation || role_of(Tiling(), source_, call) == Role::write ||
            std::ranges::any_of(operands, [&](ValueId id) { return group_of(id) == number; }))
          close();
        groups_.push_back({&call});
      }
      for (const ValueId id : operands) note_read(id, kind == Kind::fusable ? number : 0);
    }
    close();
    for (const ValueId id : source_.outputs) note_read(id, 0);
  }

  // The value in the program around the segments.
  ValueId outside(ValueId id) {
    ValueId& place = outer_.place_of(id);
    if (place != absent) return place;
    if (is_constant(id)) place = outer_.target.add_constant(source_.constant(id));
    else write_call(*source_.maker(id));
    return place;
  }

  void write_call(const Instruction& call) {
    if (!call.operation) return outer_.copy(call, [&](ValueId id) { return outside(id); });
    std::vector<ValueId> operands, results;
    for (const ValueId id : source_.operands(call)) operands.push_back(outside(id));
    for (std::uint32_t i = 0; i < call.result_count; ++i) results.push_back(call.first_result + i);
    OperationPtr operation = source_.operation(call);
    if (const GraphOperation* holder = as_graph_operation(operation))
      operation = with_fused_bodies(*holder, operands, source_.origin(call));
    ValueId next = outer_.target.add_operation(operation, operands, source_.types(results),
                                               source_.origin(call));
    for (const ValueId id : results) outer_.place_of(id) = next++;
  }

  // A simplified body uses the symbols of the program around it, so it is closed again here.
  OperationPtr with_fused_bodies(const GraphOperation& holder, std::vector<ValueId>& operands,
                                 const Program::Origin& origin) {
    const Program& first = *holder.bodies()[0];
    const Types inputs = first.types(first.inputs);
    std::set<int> symbols;
    for (const TensorType& type : inputs) add_symbols(type.shape, symbols);
    std::erase_if(symbols,
                  [shown = bind_sizes(first, inputs)](int symbol) { return shown.binds(symbol); });
    for (const int symbol : symbols) {
      const TensorType type = size_carrier_type(symbol);
      const ValueId seed = outer_.target.add_constant(false);
      operands.push_back(
          outer_.target.add_call(Primitive::expand, {&seed, 1}, type.shape, type, origin));
    }
    std::vector<ProgramPtr> bodies;
    for (const ProgramPtr& body : holder.bodies())
      bodies.push_back(shared(Fuser(*body, is_strict_, accept_).run(symbols)));
    return holder.with_bodies(std::move(bodies));
  }

  // The value in a segment. What it cannot make itself is added to `given`.
  ValueId inside(ValueId id, Copier& inner, std::vector<ValueId>& given) const {
    ValueId& place = inner.place_of(id);
    if (place != absent) return place;
    if (is_constant(id) && Tiling().is_scalars(source_.type(id)) &&
        !node_of(source_.constant(id)).borrowed)
      return place = inner.target.add_constant(source_.constant(id));
    if (is_constant(id) || !is_free_[id]) {
      given.push_back(id);
      return place = inner.target.add_input(source_.type(id));
    }
    const Instruction& call = *source_.maker(id);
    const auto operand_for = [&](ValueId operand) { return inside(operand, inner, given); };
    if (call.primitive == Primitive::transfer) place = operand_for(source_.operands(call)[0]);
    else inner.copy(call, operand_for);
    return place;
  }

  bool write_segment(const Group& group) {
    Copier inner(source_);
    Program& program = inner.target;
    std::vector<ValueId> operands, results;
    for (const Instruction* call : group) {
      inner.copy(*call, [&](ValueId id) { return inside(id, inner, operands); });
      if (is_exported_[call->first_result]) results.push_back(call->first_result);
    }
    for (const ValueId id : results) program.outputs.push_back(inner.place_of(id));
    std::set<int> symbols;
    for (ValueId id = 0; id < program.value_count(); ++id)
      add_symbols(program.type(id).shape, symbols);
    for (const Instruction& call : program.instructions())
      add_symbols(program.attributes(call), symbols);
    for (const int symbol : symbols) program.add_input(size_carrier_type(symbol));
    program.finish();
    const std::shared_ptr<GpuSegment> segment =
        GpuSegment::make(program, device_of(group), is_strict_);
    if (!segment || !accept_(*segment)) return false;

    const Program::Origin origin = source_.origin(*group.back());
    for (ValueId& id : operands) id = outside(id);
    for (const int symbol : symbols)
      operands.push_back(outer_.target.add_call(Primitive::size, {},
                                                Attributes{symbol_named(symbol)},
                                                {{}, int64, Device::cpu(), true}, origin));
    ValueId next = outer_.target.add_operation(segment, operands, source_.types(results), origin);
    for (const ValueId id : results) outer_.place_of(id) = next++;
    return true;
  }

  const Program& source_;
  bool is_strict_;
  Accept accept_;
  Copier outer_;
  std::vector<Group> groups_;  // in the order that they run; an ordinary call is alone in one
  // By value. Segments count from 1.
  std::vector<ValueId> roots_;
  std::vector<std::size_t> group_of_;
  Flags is_free_, is_exported_;
};

Program fused(const Program& program, bool is_strict, Accept accept) {
  return Fuser(simplify(program, Expansion::short_products), is_strict, accept).run({});
}

}  // namespace

Program compile_for_gpu(const Program& program, bool is_strict, bool& ran_compiler) {
  return fused(program, is_strict,
               [&](GpuSegment& segment) { return segment.compile(ran_compiler); });
}

Program simplify_unfused(const Program& program) {
  Program simplified = simplify(program, Expansion::none);
  if (!simplified.is_symbolic()) return simplified;
  return Fuser(simplified, false, [](const GpuSegment&) { return false; }).run({});
}

std::string cuda_source(const Program& program, bool is_strict) {
  std::string segments, text;
  Program around = fused(program, is_strict, [&](const GpuSegment& segment) {
    segments += "\n// ---- fused\n" + segment.source();
    return true;
  });
  std::istringstream lines(GraphView::graph_of(shared(std::move(around))).to_string());
  for (std::string line; std::getline(lines, line);) text += "// " + line + "\n";
  return text + segments;
}

}  // namespace lamina::detail::compiler
