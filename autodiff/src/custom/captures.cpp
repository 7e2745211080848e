#include "custom/captures.h"

#include <algorithm>

#include "random/generator.h"

namespace lamina::detail {
namespace {

// A rule may call its own function, whose rule would be rehearsed for ever.
constinit thread_local bool is_rehearsing = false;

// A graph may be differentiated at any time, and a vmap only by a level around it.
bool may_be_differentiated_later() {
  bool is_mapped = false;
  for (const Level* level = VisibleLevels::innermost; level; level = level->below()) {
    const bool is_stage = dynamic_cast<const Stage*>(level) != nullptr;
    if (level->is_trace() || (is_mapped && !is_stage)) return true;
    is_mapped = is_mapped || is_stage;
  }
  return false;
}

bool is_within_reach(const Tensor& tensor) {
  for (const Level* level = VisibleLevels::innermost; level; level = level->below())
    if (level->own_wrapper(tensor)) return true;
  return StandIns::find(tensor) != nullptr;
}

}  // namespace

Tensors captured_by(Leaves examples, FunctionRef<void(Leaves)> code) {
  const Stage* stage = nullptr;
  for (const Level* level = VisibleLevels::innermost; level && !stage; level = level->below())
    stage = dynamic_cast<const Stage*>(level);
  if (!stage || is_rehearsing) return {};

  struct Rehearsal {
    Rehearsal() { is_rehearsing = true; }
    ~Rehearsal() { is_rehearsing = false; }
  } const rehearsal;
  const auto any_state = [] { return RandomState{std::int64_t{0}, std::int64_t{0}}; };
  const RandomStream stream(any_state);
  return stage->rehearse(examples, [&](Leaves inputs) {
    try {
      code(inputs);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception&) {
      return;  // the rule may never be needed, or may be able to read its tensors when it is
    }
  });
}

void Captures::expect(Leaves inputs, FunctionRef<void(Leaves)> rules, bool by_function) {
  // A rule that makes this call may have handed its own captures on.
  for (const Tensor& tensor : StandIns::replaced()) add(tensor, false);
  if (!may_be_differentiated_later()) return;
  for (const Tensor& tensor : captured_by(inputs, rules)) add(tensor, by_function);
}

bool Captures::add(const Tensor& tensor, bool by_function) {
  const auto is_it = [&](const Tensor& other) { return is_same_node(other, tensor); };
  const std::size_t position = std::ranges::find_if(tensors_, is_it) - tensors_.begin();
  const bool is_new = position == size(), moves = by_function && position >= function_count_;
  if (is_new) tensors_.push_back(tensor);
  if (moves) std::swap(tensors_[position], tensors_[function_count_++]);
  for (Level* level = VisibleLevels::innermost; level; level = level->below())
    if (auto* stage = dynamic_cast<Stage*>(level)) stage->has_captives = true;
  return is_new || moves;
}

Tensors Captures::call(FunctionRef<OperationPtr()> make, Leaves inputs) {
  const RandomReplay replay;
  for (;; replay.rewind()) {
    Tensors operands = copied(inputs);
    operands.insert(operands.end(), tensors_.begin(), tensors_.end());
    try {
      return detail::call(make(), std::move(operands));
    } catch (CaptureError& error) {
      // The generator is no operand, since how often the code runs depends on the transforms.
      if (!is_within_reach(error.tensor) || RandomStream::holds(error.tensor) ||
          !add(error.tensor, !error.is_by_rule))
        throw;
    }
  }
}

}  // namespace lamina::detail
