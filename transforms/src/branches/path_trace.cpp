#include "branches/path_trace.h"

#include <algorithm>

#include "programs/comparison.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

void append_bytes(std::string& key, const auto&... items) {
  (key.append(reinterpret_cast<const char*>(&items), sizeof items), ...);
}

// Equal tensors have equal keys, and most others do not.
std::string key_of_contents(const Tensor& tensor) {
  const PlainNode& node = plain(tensor);
  std::string key;
  if (node.borrowed || !node.contiguous || !node.device.is_cpu()) append_bytes(key, node.dtype);
  else
    key.append(reinterpret_cast<const char*>(node.data),
               std::min<std::int64_t>(tensor.numel() * size_of(node.dtype), 256));
  return key;
}

// A condition in a form that `a > b`, `b < a` and `!(a > b)` share.
struct Question {
  std::string key;
  bool is_negated = false;
};

Question question_of(const Program& program, ValueId condition) {
  Question question;
  const Instruction* maker = program.maker(condition);
  const auto compares = [&](Primitive primitive, int first) {
    const ValueIds operands = program.operands(*maker);
    append_bytes(question.key, primitive, operands[first], operands[1 - first]);
    return question;
  };
  if (maker && !maker->operation) {
    switch (maker->primitive) {
      case Primitive::logical_not:
        question = question_of(program, program.operands(*maker)[0]);
        question.is_negated = !question.is_negated;
        return question;
      case Primitive::ne: question.is_negated = true; [[fallthrough]];
      case Primitive::eq:
        return compares(Primitive::eq, std::ranges::is_sorted(program.operands(*maker)));
      case Primitive::lt:
      case Primitive::le: return compares(maker->primitive, 0);
      case Primitive::gt: return compares(Primitive::lt, 1);
      case Primitive::ge: return compares(Primitive::le, 1);
      default: break;
    }
  }
  append_bytes(question.key, condition);
  return question;
}

constexpr const char* impure_function =
    "its function met other conditions when it was run again. It runs once for each path, so it "
    "must do the same each time: keep no state between calls.";

}  // namespace

bool has_one_value(const Tensor& tensor) {
  const Wrapper* wrapper = wrapper_of(tensor);
  if (!wrapper) return !node_of(tensor).borrowed || !is_tracing();
  if (wrapper->kind == LevelKind::trace && !wrapper->is_constant) return false;
  return wrapper->kind != LevelKind::batch && has_one_value(wrapper->value);
}

bool PathTrace::start_run() {
  if (untaken_.empty()) return false;
  answers_ = std::move(untaken_.back());
  untaken_.pop_back();
  companion = nullptr;  // whether there is one decides how a nested lift is joined
  depth_ = 0;
  is_on_path_.assign(is_on_path_.size(), false);
  answered_.clear();
  repeats_.clear();
  enter(root_);
  return true;
}

void PathTrace::returned(Leaves outputs) {
  end_run();
  for (const Tensor& output : outputs)
    segment_->outputs.push_back(id_of(without_closed_levels(output)));
}

void PathTrace::threw(std::exception_ptr error) {
  end_run();
  segment_->error = std::move(error);
}

void PathTrace::end_run() {
  settle();
  if (failure_) std::rethrow_exception(failure_);
  if (segment_->forks()) give_up(impure_function);
}

void PathTrace::give_up(const std::string& reason) {
  failure_ = std::make_exception_ptr(TransformError(with_caller("lift_branches", {reason})));
  std::rethrow_exception(failure_);
}

void PathTrace::enter(Segment& segment) {
  segment_ = &segment;
  for (const std::uint32_t step : segment.steps) is_on_path_[step] = true;
}

void PathTrace::take_step(std::uint32_t instruction) {
  if (is_on_path_[instruction]) return;
  is_on_path_[instruction] = true;
  segment_->steps.push_back(instruction);
}

// A number for the operand that is the same in every run, though each makes its constants anew.
ValueId PathTrace::name_of(const Operand& operand) {
  if (const Wrapper* wrapper = own_wrapper(*operand)) return wrapper->position;
  const ValueId id = id_of(operand);
  if (!is_constant(id)) {
    is_unknown_.resize(program_so_far().value_count());
    is_unknown_[id] = !has_one_value(*operand);
  }
  if (wrapper_of(*operand)) return id;
  const Tensor& tensor = is_constant(id) ? program_so_far().constant(id) : *operand;
  Key key = key_of_contents(tensor);
  for (auto [entry, end] = plain_tensors_.equal_range(key); entry != end; ++entry)
    if (const auto& [other, name] = entry->second;
        name == id || (is_constant(name) == is_constant(id) && same_constant(other, tensor)))
      return name;
  plain_tensors_.emplace(std::move(key), std::pair(tensor, id));
  return id;
}

Tensor PathTrace::remade(ValueId id) const {
  return traced(id, is_constant(id) ? program_so_far().constant(id) : Tensor());
}

void PathTrace::note_last_instruction() {
  const Program& program = program_so_far();
  const Instruction& call = program.instructions().back();
  const bool unknown =
      std::ranges::any_of(program.operands(call), [&](ValueId id) { return is_unknown(id); }) ||
      std::ranges::any_of(program.attributes(call), &Dim::is_symbolic) ||
      (call.operation && program.operation(call)->traits().effects == Effects::ordered);
  is_unknown_.resize(program.value_count());
  std::fill_n(is_unknown_.begin() + call.first_result, call.result_count, unknown);
  is_on_path_.resize(program.instructions().size());
  if ((!call.operation && call.primitive == Primitive::may_be_nan) ||
      std::ranges::any_of(program.operands(call), [&](ValueId id) { return marked_.contains(id); }))
    marked_.insert(call.first_result);
}

Tensor PathTrace::process(const Call& call) {
  // A Real is marked each time that it enters a record, which must not make it another value.
  if (call.primitive == Primitive::may_be_nan && marked_.contains(name_of(call.inputs[0])))
    return call.input(0);
  Key key;
  append_bytes(key, call.primitive, call.inputs.size());
  for (const Operand& input : call.inputs) append_bytes(key, name_of(input));
  for (const Dim attribute : call.attributes) append_bytes(key, SizeAccess::bits(attribute));

  Tensor result;
  if (const auto found = results_.find(key); found != results_.end()) {
    result = remade(found->second);
    if (call.primitive == Primitive::size) mutable_wrapper(result).size = call.attributes[0];
  } else {
    result = TraceLevel::process(call);
    results_.emplace(std::move(key), own_wrapper(result)->position);
    if (!own_wrapper(result)->is_constant) note_last_instruction();
  }
  const Program& program = program_so_far();
  if (const ValueId id = own_wrapper(result)->position; !is_constant(id))
    take_step(program.maker(id) - program.instructions().data());
  return result;
}

// Operations cannot be compared, so one is known by its place in its segment.
Tensors PathTrace::process(const OperationPtr& operation, Tensors inputs) {
  Key key = operation->traits().name;
  append_bytes(key, reinterpret_cast<std::uintptr_t>(segment_));
  for (const Tensor& input : inputs) append_bytes(key, name_of(input));
  append_bytes(key, repeats_[key]++);

  const Program& program = program_so_far();
  if (const auto found = operations_.find(key); found != operations_.end()) {
    const Instruction& call = program.instructions()[found->second];
    Tensors results;
    for (std::uint32_t i = 0; i < call.result_count; ++i)
      results.push_back(remade(call.first_result + i));
    return results;
  }
  Tensors results = TraceLevel::process(operation, std::move(inputs));
  note_last_instruction();
  take_step(operations_[key] = program.instructions().size() - 1);
  return results;
}

Tensor PathTrace::read(const Tensor& tensor) {
  const ValueId id = own_wrapper(tensor)->position;
  if (!is_unknown(id)) return TraceLevel::read(tensor);
  if (tensor.dtype() != boolean || !known(shape_of(tensor).numel() == 1))
    fail<TransformError>(
        "lift_branches follows both sides of a condition, but cannot read a batched or traced ",
        tensor.dtype(), " tensor of shape ", tensor.shape(),
        ". Compare it, index with it as a Tensor, or use an opaque custom_function.");
  Tensor value = allocate({all_ones(tensor.dim()), boolean, Device::cpu()});
  *unshared(value).elements<bool>() = answer(id);
  return value;
}

bool PathTrace::answer(ValueId condition) {
  const auto [key, is_negated] = question_of(program_so_far(), condition);
  if (!answered_.contains(key)) answered_.emplace(key, fork(condition) != is_negated);
  return answered_.at(key) != is_negated;
}

bool PathTrace::fork(ValueId condition) {
  settle();  // or each side would do that work again
  if (segment_->forks()) {
    if (segment_->condition != condition) give_up(impure_function);
  } else {
    if (++path_count_ > max_paths_)
      give_up(concat("its function has more than ", max_paths_,
                     " paths. Write a loop that ends on a value as a while_loop, and a small "
                     "choice with where, fmin or fmax; or lift each part by itself, or raise "
                     "max_paths."));
    segment_->condition = condition;
    segment_->if_true = std::make_unique<Segment>();
    segment_->if_false = std::make_unique<Segment>();
    untaken_.emplace_back(answers_).push_back(false);
    answers_.push_back(true);
  }
  const bool holds = answers_[depth_++];
  enter(holds ? *segment_->if_true : *segment_->if_false);
  return holds;
}

}  // namespace lamina::detail
