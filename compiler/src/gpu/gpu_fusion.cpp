#include "gpu/gpu_fusion.h"

#include <algorithm>
#include <set>
#include <sstream>
#include <unordered_map>

#include "gpu/gpu_segment.h"
#include "inspection/view.h"
#include "operations/graph_operation.h"
#include "plan/axes/unrolling.h"
#include "plan/tasks/fusion.h"
#include "simplify/simplify.h"
#include "sizes/symbols.h"

namespace lamina::detail::compiler {
namespace {

constexpr ValueId absent = UINT32_MAX;

// Says whether the segment is to be used.
using Accept = FunctionRef<bool(GpuSegment&)>;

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

// Writes a program in which each run of the planner's generated tasks is a segment.
class Segmenter {
 public:
  Segmenter(const Tiling& tiling, bool is_strict, Accept accept)
      : source_(tiling.program),
        fusion_(tiling, Goal::gpu),
        is_strict_(is_strict),
        accept_(accept),
        outer_(source_),
        last_uses_(source_.value_count()) {}

  // The result takes a size carrier for each of `symbols` too.
  Program run(const std::set<int>& symbols) {
    Program& target = outer_.target;
    for (const ValueId id : source_.inputs)
      outer_.place_of(id) = target.add_input(source_.type(id));
    for (const int symbol : symbols) target.add_input(size_carrier_type(symbol));
    const std::vector<Task>& tasks = fusion_.tasks;
    for (std::size_t i = 0; i < tasks.size(); ++i)
      for (const ValueId id : tasks[i].reads) keep_until(id, i);
    for (const ValueId id : source_.outputs) keep_until(id, SIZE_MAX);
    for (; now_ < tasks.size(); ++now_) {
      if (tasks[now_].role >= Role::library) write_ordinary(*tasks[now_].calls[0]);
      else
        for (const ValueId id : tasks[now_].results()) generate(id);
    }
    for (const ValueId id : source_.outputs) generate(id);
    close_segment();
    for (const ValueId id : source_.outputs) target.outputs.push_back(outside(id));
    target.guards = source_.guards;
    target.finish();
    return std::move(target);
  }

 private:
  struct OpenSegment {
    Copier inner;
    Device device;
    std::vector<ValueId> given = {}, made = {};
    std::size_t work = 0;  // its calls that are not free
  };

  // A view or the like, which is repeated wherever it is read.
  bool is_free(const Instruction* call) const {
    using enum Primitive;
    return call && fusion_.role(*call) < Role::library &&
           (is_strided_view(source_, *call) || call->primitive == reshape ||
            call->primitive == iota || call->primitive == transfer);
  }
  ValueId root_of(ValueId id) const {
    for (const Instruction* call; is_free(call = maker(id)) && call->operand_count > 0;)
      id = source_.operands(*call)[0];
    return id;
  }
  const Instruction* maker(ValueId id) const { return fusion_.tiling.stages.maker(id); }
  void keep_until(ValueId id, std::size_t task) {
    if (const ValueId root = root_of(id); !is_constant(root))
      last_uses_[root] = std::max(last_uses_[root], task);
  }
  // Whether only generated code has it, or will.
  bool is_pending(ValueId id) {
    return maker(id) && !is_free(maker(id)) && outer_.place_of(id) == absent;
  }

  // Makes the value in the open segment.
  void generate(ValueId id) {
    id = root_of(id);
    const Device device = source_.type(id).device;
    if (open_ && is_pending(id) &&
        (open_->device != device || open_->work >= costs.most_fused_on_gpu))
      close_segment();
    if (!is_pending(id)) return;
    if (!open_) open_.emplace(OpenSegment{Copier(source_), device});
    inside(id, *open_);
    open_->made.push_back(id);
  }

  // It goes before the open segment unless it reads from it, or may write over what that reads.
  void write_ordinary(const Instruction& call) {
    bool waits = call.operation || call.primitive == Primitive::update_slice ||
                 info_of(call.primitive).family == Family::indexed;
    for (const ValueId id : source_.operands(call)) {
      keep_until(id, now_);
      generate(id);
      waits = waits || is_pending(root_of(id));
    }
    if (waits) close_segment();
    write_call(call);
  }

  void close_segment() {
    if (!open_) return;
    OpenSegment segment = std::move(*open_);
    open_.reset();
    std::set<ValueId> kept;
    for (const ValueId id : segment.made)
      if (last_uses_[id] >= now_) kept.insert(id);
    if (kept.empty() || (segment.work > 1 && write_segment(segment, {kept.begin(), kept.end()})))
      return;
    for (const ValueId id : segment.made) outside(id);
  }

  // The value in the program around the segments.
  ValueId outside(ValueId id) {
    ValueId& place = outer_.place_of(id);
    if (place != absent) return place;
    if (is_constant(id)) place = outer_.target.add_constant(source_.constant(id));
    else write_call(*maker(id));
    return place;
  }

  void write_call(const Instruction& call) {
    if (!call.operation) return outer_.copy(call, [&](ValueId id) { return outside(id); });
    std::vector<ValueId> operands, results;
    for (const ValueId id : source_.operands(call)) operands.push_back(outside(id));
    for (std::uint32_t i = 0; i < call.result_count; ++i) results.push_back(call.first_result + i);
    OperationPtr operation = source_.operation(call);
    if (const GraphOperation* holder = as_graph_operation(operation))
      operation = with_fused_bodies(*holder, operands, call);
    ValueId next = outer_.target.add_operation(operation, operands, source_.types(results),
                                               source_.origin(call));
    for (const ValueId id : results) outer_.place_of(id) = next++;
  }

  // A simplified body uses the symbols of the program around it, so it is closed again here.
  OperationPtr with_fused_bodies(const GraphOperation& holder, std::vector<ValueId>& operands,
                                 const Instruction& call) {
    const Program& first = *holder.bodies()[0];
    const Types inputs = first.types(first.inputs);
    std::set<int> symbols;
    for (const TensorType& type : inputs) add_symbols(type.shape, symbols);
    std::erase_if(symbols,
                  [shown = bind_sizes(first, inputs)](int symbol) { return shown.binds(symbol); });
    for (const int symbol : symbols) {
      const TensorType type = size_carrier_type(symbol);
      const ValueId seed = outer_.target.add_constant(false);
      operands.push_back(outer_.target.add_call(Primitive::expand, {&seed, 1}, type.shape, type,
                                                source_.origin(call)));
    }
    std::vector<ProgramPtr> bodies;
    for (std::size_t i = 0; i < holder.bodies().size(); ++i)
      bodies.push_back(
          shared(Segmenter(fusion_.tiling.body(call, i), is_strict_, accept_).run(symbols)));
    return holder.with_bodies(std::move(bodies));
  }

  // The value in a segment. What it does not make itself, it is given.
  ValueId inside(ValueId id, OpenSegment& segment) {
    Copier& inner = segment.inner;
    ValueId& place = inner.place_of(id);
    if (place != absent) return place;
    if (is_constant(id) && is_in_the_code(fusion_.tiling, id))
      return place = inner.target.add_constant(source_.constant(id));
    if (!is_free(maker(id)) && !is_pending(id)) {
      segment.given.push_back(id);
      return place = inner.target.add_input(source_.type(id));
    }
    const Instruction& call = *maker(id);
    const auto operand_for = [&](ValueId operand) { return inside(operand, segment); };
    segment.work += is_free(&call) ? 0 : 1;
    if (call.primitive == Primitive::transfer) place = operand_for(source_.operands(call)[0]);
    else inner.copy(call, operand_for);
    return place;
  }

  bool write_segment(OpenSegment& made, const std::vector<ValueId>& results) {
    Copier& inner = made.inner;
    Program& program = inner.target;
    std::vector<ValueId>& operands = made.given;
    for (const ValueId id : results) program.outputs.push_back(inner.place_of(id));
    std::set<int> symbols;
    for (ValueId id = 0; id < program.value_count(); ++id)
      add_symbols(program.type(id).shape, symbols);
    for (const Instruction& call : program.instructions())
      add_symbols(program.attributes(call), symbols);
    for (const int symbol : symbols) program.add_input(size_carrier_type(symbol));
    program.finish();
    const std::shared_ptr<GpuSegment> segment = GpuSegment::make(program, made.device, is_strict_);
    if (!segment || !accept_(*segment)) return false;

    const Program::Origin origin = source_.origin(*maker(results.back()));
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
  const Fusion fusion_;
  bool is_strict_;
  Accept accept_;
  Copier outer_;
  std::vector<std::size_t> last_uses_;  // by value: the last task that needs it
  std::size_t now_ = 0;
  std::optional<OpenSegment> open_;
};

Program segmented(const Program& simplified, bool is_strict, Accept accept) {
  const Stages stages(simplified);
  const Unrolling unrolling = choose_unrolling(stages, Goal::gpu);
  return Segmenter({stages, unrolling}, is_strict, accept).run({});
}

Program fused(const Program& program, bool is_strict, Accept accept) {
  return segmented(simplify(program, Goal::gpu), is_strict, accept);
}

}  // namespace

Program compile_for_gpu(const Program& program, bool is_strict, bool& ran_compiler) {
  return fused(program, is_strict,
               [&](GpuSegment& segment) { return segment.compile(ran_compiler); });
}

Program simplify_unfused(const Program& program) {
  Program simplified = simplify(program, Goal::graph);
  if (!simplified.is_symbolic()) return simplified;
  return segmented(simplified, false, [](const GpuSegment&) { return false; });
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
