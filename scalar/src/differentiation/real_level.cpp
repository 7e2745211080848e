#include "differentiation/real_level.h"

#include <bit>

#include "checks/anomaly.h"
#include "differentiation/forward_reals.h"
#include "differentiation/reverse_reals.h"
#include "differentiation/taped_forward_reals.h"
#include "support/messages.h"
#include "support/traps.h"

namespace lamina::detail {
namespace {

bool can_be_numbers(const Wrapper& wrapper) {
  return wrapper.kind <= LevelKind::forward && wrapper.dtype == float64 && !wrapper.is_derivative &&
         is_plain_on_cpu(wrapper.value);
}

}  // namespace

RealLevel::RealLevel(Level& level, Channel& channel, bool folds)
    : level_(level),
      folds_(folds),
      first_id_(channel.first_id() | (folds ? 0 : unfolding_bit)),
      channel_(channel) {}

RealLevel* RealLevel::taking(const Tensor& tensor) {
  const Wrapper* wrapper = wrapper_of(tensor);
  if (!wrapper || !can_be_numbers(*wrapper) || detects_anomalies() || is_tracing()) return nullptr;
  Level* level = VisibleLevels::innermost;
  while (level && !level->own_wrapper(tensor)) level = level->below();
  if (!level) return nullptr;
  auto* reverse = wrapper->kind == LevelKind::reverse ? static_cast<ReverseLevel*>(level) : nullptr;
  if (reverse && reverse->is_sweeping()) return nullptr;
  if (auto* own = static_cast<RealLevel*>(level->companion.get()))
    return own->can_take(*wrapper) ? own : nullptr;
  const bool is_taped = !reverse && !ForwardReals::suits(*wrapper);
  if (is_taped && !TapedForwardReals::suits(*level, *wrapper)) return nullptr;

  Channel* channel = Channel::take(reverse && reverse->is_confined());
  if (!channel) return nullptr;
  std::shared_ptr<RealLevel> made;
  try {
    if (reverse) {
      const auto reals = std::make_shared<ReverseReals>(*reverse, *channel);
      reverse->recording().side = reals;
      made = reals;
    } else if (is_taped) {
      made = std::make_shared<TapedForwardReals>(static_cast<ForwardLevel&>(*level), *channel,
                                                 *wrapper);
    } else {
      made = std::make_shared<ForwardReals>(static_cast<ForwardLevel&>(*level), *channel);
    }
  } catch (...) {
    channel->give_back(0);
    throw;
  }
  channel->open(made.get());
  level->companion = made;
  if (level->read_count() > 0) made->note_read();
  // A slope may be infinite where the value is not. See Note [traps].
  if (may_trap()) made->close_gate();
  return made.get();
}

Tensor RealLevel::tensor_of(std::span<const RealParts> reals, const Shape& shape) {
  if (!is_own_thread())
    fail<TransformError>(
        "a Real belongs to a derivative that is running on another thread. A worker may compute "
        "with it, but only that thread can make a tensor of it, or mix it with another "
        "derivative's.");
  const VisibleLevels hidden(nullptr);
  const auto made = [&] {
    return put_together(reals, tensor_of_numbers(reals, &RealParts::value, shape));
  };
  if (!shape.empty()) return made();
  const RealParts& x = reals[0];
  const std::array key{x.id, std::bit_cast<std::int64_t>(x.value),
                       std::bit_cast<std::int64_t>(x.weight)};
  const bool is_captured = VisibleLevels::trace_count > 0 || VisibleLevels::operation_depth > 0;
  if (const auto found = captured_.find(key); found != captured_.end()) return found->second;
  Tensor tensor = made();
  const Wrapper* wrapper = wrapper_of(tensor);
  if (wrapper && is_sole_owner(tensor))
    const_cast<Wrapper*>(wrapper)->reads_before = reads_before(x.id);
  if (wrapper && is_captured) captured_.emplace(key, tensor);
  return tensor;
}

RealParts RealLevel::sum_on(ScalarTape& tape, double value, RealParts x, Slot x_slot, RealParts y,
                            Slot y_slot) const {
  const double y_weight = y_slot != 0 ? y.weight : 0;
  RealParts result = folds_ && (y_slot == 0 || y_slot == x_slot)
                         ? RealParts{value, x.weight + y_weight, x.id}
                         : tape.add(value, {x.weight, y_weight, x_slot, y_slot});
  result.id = marked(result.id, level_.read_count());
  return result;
}

void RealLevel::throw_escaped() {
  fail<TransformError>(
      "a Real escaped from the function of a checkpoint, so its derivative would be lost. Return "
      "it from that function instead of storing it outside.");
}

bool RealLevel::needs_tensors() const {
  if (is_tracing()) return true;
  const Level* visible = VisibleLevels::innermost;
  while (visible && visible != &level_) visible = visible->below();
  return !visible && is_own_thread();
}

void RealLevel::close_gate() {
  if (!std::exchange(has_closed_gate_, true)) InlineGate::close();
}

void RealLevel::note_read() {
  if (folds_) close_gate();
}

// A scope that ends on another thread cannot reach its own thread's gate, which is only slower
// closed.
void RealLevel::note_close() noexcept {
  if (has_closed_gate_ && is_own_thread()) InlineGate::reopen();
  captured_.clear();
  channel_.give_back(finish());
}

Tensor tensor_of_numbers(std::span<const RealParts> reals, double RealParts::*part,
                         const Shape& shape) {
  Tensor tensor = allocate({shape, float64, Device::cpu()});
  for (std::size_t i = 0; i < reals.size(); ++i)
    plain(tensor).elements<double>()[i] = reals[i].*part;
  return tensor;
}

}  // namespace lamina::detail
