#include "tracing/trace_level.h"

#include <lamina/operators/elementwise.h>

#include <algorithm>
#include <cstring>

#include "levels/check.h"
#include "operations/graph_operation.h"
#include "primitives/calls.h"
#include "programs/extraction.h"
#include "support/messages.h"
#include "tracing/capture_watch.h"
#include "tracing/number_read.h"
#include "tracing/traced_operation.h"

namespace lamina::detail {
namespace {

// It fits inside its node, so making it allocates nothing.
bool is_small(const TensorType& type) {
  return type.device.is_cpu() && !is_symbolic(type) && bytes_of(type) <= inline_capacity;
}

// A program holds its own node, so that a CaptureWatch can count the owners of the user's.
Tensor with_new_node(const Tensor& tensor) {
  Tensor copy = share(tensor, view_of(tensor));
  unshared(copy).weak = is_weak(tensor);
  return copy;
}

[[noreturn]] void throw_no_value() {
  fail<NoValueError>(
      "a traced tensor has no value yet, so it cannot be read, branched on, or give a shape. Use "
      "where, cond or while_loop in place of `if` and `while`, lift_branches around code whose "
      "`if` must stay (inside this transform; it cannot read a number), and an opaque "
      "custom_function for code that reads memory.");
}

}  // namespace

TraceLevel::TraceLevel(TraceSettings settings) : Level(LevelKind::trace), settings_(settings) {}

Tensor TraceLevel::traced(ValueId id, Tensor value) const {
  Tensor tensor = new_wrapper();
  Wrapper& wrapper = mutable_wrapper(tensor);
  const TensorType& type = program_.type(id);
  for (const Dim extent : type.shape) wrapper.shape.push_back(extent);
  wrapper.dtype = type.dtype;
  wrapper.device = type.device;
  wrapper.weak = type.weak;
  wrapper.position = id;
  wrapper.is_constant = is_constant(id);
  wrapper.value = std::move(value);
  wrapper.tangent = token_;
  return tensor;
}

Tensor TraceLevel::add_input(const TensorType& type, Tensor value) {
  return traced(program_.add_input(type), settings_.computes_values ? std::move(value) : Tensor());
}

Tensors TraceLevel::add_inputs(const Types& types) {
  Tensors inputs;
  inputs.reserve(types.size());
  for (const TensorType& type : types) inputs.push_back(add_input(type));
  return inputs;
}

TensorType TraceLevel::generalised(TensorType type) {
  for (int axis = 0; axis < rank_of(type.shape); ++axis)
    type.shape[axis] = symbols_.add(type.shape[axis]);
  return type;
}

void TraceLevel::add_outputs(Leaves outputs) {
  settle();
  for (const Tensor& output : outputs)
    program_.outputs.push_back(id_of(without_closed_levels(output)));
}

ValueId TraceLevel::id_of(const Operand& operand) {
  const Wrapper* wrapper = own_wrapper(*operand);
  return wrapper ? wrapper->position : capture(*operand, operand.is_expendable());
}

ValueId TraceLevel::capture(const Tensor& tensor, bool is_temporary) {
  const TensorNode& node = node_of(tensor);
  const bool is_frozen = !node.wrapped && !node.borrowed;
  if (is_frozen && !is_temporary) CaptureWatch::note(tensor);
  if (is_frozen && (is_temporary || node.shape.empty())) return add_constant(tensor);
  if (const auto found = captures_.find(&node); found != captures_.end()) return found->second.id;

  admit(tensor, "a trace");
  const bool lifts = !is_frozen && settings_.closes;
  const ValueId id = lifts       ? program_.add_value(type_of(tensor))
                     : is_frozen ? add_constant(tensor)
                                 : program_.add_constant(tensor);
  const Capture& entry = captures_.emplace(&node, Capture{tensor, id}).first->second;
  if (lifts) {
    lifted_.push_back(&entry);
    known_values_.emplace(id, tensor);
  }
  return id;
}

Tensors TraceLevel::captures() const {
  Tensors tensors;
  for (const Capture* capture : lifted_) tensors.push_back(capture->tensor);
  return tensors;
}

ValueId TraceLevel::add_constant(const Tensor& tensor) {
  const PlainNode& node = plain(tensor);
  std::uint64_t bits = 0;
  if (!node.shape.empty() || !node.device.is_cpu() ||
      size_of(node.dtype) > std::int64_t{sizeof bits})
    return program_.add_constant(with_new_node(tensor));
  std::memcpy(&bits, node.data, size_of(node.dtype));
  auto& numbers = numbers_[2 * static_cast<std::size_t>(node.dtype) + (node.weak ? 1 : 0)];
  if (const auto found = numbers.find(bits); found != numbers.end()) return found->second;
  return numbers.emplace(bits, program_.add_constant(with_new_node(tensor))).first->second;
}

Program::Origin TraceLevel::origin() {
  if (here.scope ? *here.scope != scope_ : scope_ != nullptr) {
    relative_scope_ = scope_ = here.scope_path();
    if (scope_ && first_scope_ && (*scope_ + "/").starts_with(*first_scope_ + "/"))
      relative_scope_ =
          *scope_ == *first_scope_
              ? nullptr
              : std::make_shared<const std::string>(scope_->substr(first_scope_->size() + 1));
  }
  return {here.operator_name, here.site(), relative_scope_};
}

// Undefined if the call must be recorded.
Tensor TraceLevel::folded(const Call& call, ValueIds operands, const TensorType& type) const {
  if (call.primitive == Primitive::structural) return {};  // a constant could not say so
  if (!std::ranges::all_of(operands, is_constant) || !is_small(type) ||
      std::ranges::any_of(call.attributes, &Dim::is_symbolic))
    return {};
  Operands values;
  for (const ValueId id : operands) {
    const Tensor& value = program_.constant(id);
    if (wrapper_of(value) || node_of(value).borrowed || !is_small(program_.type(id)) ||
        value.numel() == 0)
      return {};
    values.emplace_back(value);
  }
  try {
    return evaluate(Call{call.primitive, values, call.attributes});
  } catch (const IndexError&) {
    return {};  // the graph may never get this far
  }
}

Tensor TraceLevel::process(const Call& call) {
  SmallVector<ValueId, 4> operands;
  for (const Operand& input : call.inputs) operands.push_back(id_of(input));
  const TensorType type = result_type(call);
  if (const Tensor constant = folded(call, operands, type); constant.defined()) {
    const ValueId id = add_constant(constant);
    return traced(id, program_.constant(id));
  }
  Tensor value;
  if (settings_.computes_values) {
    Operands values;
    for (const Operand& input : call.inputs) values.push_back(unwrapped(input));
    Attributes attributes;
    for (const Dim attribute : call.attributes) attributes.push_back(computed_sizes_(attribute));
    value = bind(Call{call.primitive, values, attributes});
  }
  Tensor result =
      traced(program_.add_call(call.primitive, operands, call.attributes, type, origin()),
             std::move(value));
  if (call.primitive == Primitive::size) mutable_wrapper(result).size = call.attributes[0];
  return result;
}

Tensors TraceLevel::process(const OperationPtr& operation, Tensors inputs) {
  OperationPtr recorded = operation;
  if (!as_graph_operation(operation) && !operation->traits().is_opaque) {
    const VisibleLevels shown(this);
    recorded = traced_operation(operation, inputs);
  }
  std::vector<ValueId> operands;
  for (const Tensor& input : inputs) operands.push_back(id_of(input));
  const auto run_time_size = [&] {
    has_run_time_sizes_ = true;
    return symbols_.add(std::nullopt);
  };
  const GraphOperation* holder = as_graph_operation(recorded);
  const Types types = holder ? holder->result_types(types_of(inputs), run_time_size)
                             : opaque_result_types(*recorded, types_of(inputs));

  Tensors results(types.size());
  if (settings_.computes_values) {
    for (Tensor& input : inputs) input = Tensor(unwrapped(input));
    results = call(recorded, std::move(inputs));
    for (std::size_t i = 0; i < types.size(); ++i)
      computed_sizes_.match(types[i].shape, shape_of(results[i]));
  }
  ValueId id = program_.add_operation(recorded, operands, types, origin());
  for (Tensor& result : results) result = traced(id++, std::move(result));
  return results;
}

Tensors TraceLevel::record(OperationPtr operation, Leaves inputs, const Types& types) {
  SmallVector<ValueId, 8> operands;
  for (const Tensor& input : inputs) operands.push_back(id_of(without_closed_levels(input)));
  ValueId id = program_.add_operation(std::move(operation), operands, types, origin());
  Tensors results(types.size());
  for (Tensor& result : results) result = traced(id++, {});
  return results;
}

Tensor TraceLevel::read(const Tensor& tensor) {
  const Wrapper& wrapper = *own_wrapper(tensor);
  if (wrapper.is_constant) return wrapper.value;
  if (!settings_.computes_values) return from_constants(wrapper.position);
  Tensor value = Level::read(tensor);
  guard_value(tensor);
  return value;
}

void TraceLevel::note_read(const char* reader, const Tensor& tensor) {
  if (!settings_.computes_values || own_wrapper(tensor)->is_constant) return;
  const VisibleLevels shown(this);
  call(number_read(reader), {tensor});
}

void TraceLevel::guard_value(const Tensor& tensor) {
  const Tensor seen = prim::own(readable(unwrapped(tensor)));
  const std::string guard = concat("%", own_wrapper(tensor)->position, " == ", to_string(seen));
  const VisibleLevels shown(this);
  const auto raise = [guard](const Shape&) {
    fail_in<TransformError>(
        "graph", "a value that was read while it was traced is different now: the guard ", guard,
        " fails. Trace it again, or branch with cond.");
  };
  raise_if(
      is_inexact(seen.dtype()) ? tensor != seen && !(isnan(tensor) && isnan(seen)) : tensor != seen,
      raise, guard);
}

// Computes a value that depends on no input, through the levels below.
Tensor TraceLevel::from_constants(ValueId wanted) {
  const auto is_ready = [&](ValueId id) { return is_constant(id) || known_values_.contains(id); };
  std::vector<ValueId> pending{wanted};
  while (!pending.empty()) {
    if (is_ready(pending.back())) {
      pending.pop_back();
      continue;
    }
    const Instruction* maker = program_.maker(pending.back());
    if (!maker ||
        (maker->operation && program_.operation(*maker)->traits().effects >= Effects::collective))
      throw_no_value();
    const ValueIds operands = program_.operands(*maker);
    if (!std::ranges::all_of(operands, is_ready)) {
      pending.insert(pending.end(), operands.begin(), operands.end());
      continue;
    }
    Tensors values;
    for (const ValueId id : operands)
      values.push_back(is_constant(id) ? program_.constant(id) : known_values_.at(id));
    Attributes attributes;
    for (const Dim attribute : program_.attributes(*maker)) attributes.push_back(attribute.value());
    const Tensors results =
        maker->operation ? call(program_.operation(*maker), values)
                         : Tensors{bind(Call{maker->primitive,
                                             Operands(values.begin(), values.end()), attributes})};
    for (std::uint32_t i = 0; i < maker->result_count; ++i)
      known_values_.emplace(maker->first_result + i, results[i]);
  }
  return known_values_.at(wanted);
}

Closure TraceLevel::finish() {
  close();
  return take_closure();
}

Closure TraceLevel::take_closure() {
  Closure closure{std::move(program_), {}};
  Program& program = closure.program;
  const std::size_t declared = program.inputs.size();
  for (const Capture* capture : lifted_) {
    program.inputs.push_back(capture->id);
    closure.captures.push_back(capture->tensor);
  }
  program.guards = symbols_.guards();
  program.finish();
  if (settings_.drops_dead_code) {
    program = with_outputs(program, Flags(program.outputs.size(), true));
    Flags kept(declared, true), is_used;
    for (const ValueId id : ValueIds(program.inputs).subspan(declared))
      is_used.push_back(program.is_read(id));
    program.inputs = selected(program.inputs, chained(kept, is_used));
    closure.captures = selected(closure.captures, is_used);
  }
  if (program.is_symbolic()) simplify_sizes(program);
  if (settings_.closes) add_size_carriers(closure);
  captures_.clear();
  known_values_.clear();
  return closure;
}

void TraceLevel::simplify_sizes(Program& program) const {
  // This trace's own symbols stay in the inputs' types, where the guards can check them.
  const Types declared = program.types(program.inputs);
  program.map_sizes([](Dim extent) { return simplified(extent); });
  if (!program.guards.empty()) program.guarded_input_types = program.types(program.inputs);
  for (std::size_t i = 0; i < declared.size(); ++i)
    if (std::ranges::any_of(declared[i].shape,
                            [&](Dim extent) { return symbols_.owns(lone_symbol(extent)); }))
      program.set_type(program.inputs[i], declared[i]);
}

Closure trace(const Types& inputs, TensorFunction function, bool closes) {
  TraceLevel level({.closes = closes, .drops_dead_code = true});
  level.add_outputs(function(level.add_inputs(inputs)));
  return level.finish();
}

}  // namespace lamina::detail
