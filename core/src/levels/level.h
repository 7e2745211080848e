// Note [levels]. Each thread has a stack of interpreters. A call goes to the innermost one that
// owns an input. That level unwraps its own tensors and runs its rule with itself and those above
// it hidden, so the rule's operators reach the levels below. With no level left, a kernel runs.
// A trace takes every call that gets as far as it, whether or not it owns an input.
//
// Note [reads]. A number that is taken out of a differentiated tensor has lost its derivative, and
// no level can follow where it goes. So a level notes each read, and each of its tensors how many
// came before it. A result that was made after one is refused.
//
// Note [a scope's own derivatives]. A Tape or a DualLevel cannot differentiate a derivative that it
// has handed out, and must not take it for a constant. So that is one of its tensors still, marked
// `is_derivative`, as is whatever is computed from such tensors alone. They may be read, and other
// levels see their values.
#pragma once

#include <tuple>

#include "levels/operation.h"
#include "primitives/primitive.h"

namespace lamina::detail {

// Outlives its level, so that any thread can ask whether a wrapper's level is still open.
struct LevelSlot {
  std::atomic<std::uint64_t> generation{0};  // advances when the level closes
  std::atomic<const void*> thread{nullptr};
  std::atomic<const void*> earlier_era_of{nullptr};  // see Level::begin_era
  LevelSlot* next_free = nullptr;
};

// Follows a level's values in another form than tensors, as Real does.
class LevelCompanion {
 public:
  virtual ~LevelCompanion() = default;
  // The level's `read_count` has grown.
  virtual void note_read() = 0;
  // Calls the operators that it has put off.
  virtual void settle() {}
  // The level's tensors have ended. Any thread may call it.
  virtual void note_close() noexcept = 0;
};

class Level {
 public:
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;

  virtual Tensor process(const Call& call) = 0;
  virtual Tensors process(const OperationPtr& operation, Tensors inputs) = 0;
  // What the levels below are to read when the user reads the values of this level's tensor.
  virtual Tensor read(const Tensor& tensor);

  // Null unless the tensor's outermost wrapper is this level's.
  const Wrapper* own_wrapper(const Tensor& tensor) const {
    const Wrapper* wrapper = wrapper_of(tensor);
    return wrapper && (wrapper->level == id_ ||
                       (!earlier_eras_.empty() && is_of_earlier_era(*wrapper)))
               ? wrapper
               : nullptr;
  }
  // The tensor as the levels below see it.
  const Tensor& unwrapped(const Tensor& tensor) const {
    const Wrapper* wrapper = own_wrapper(tensor);
    return wrapper ? wrapper->value : tensor;
  }
  // The same, passing on a donation if the wrapper has no other owner.
  Operand unwrapped(const Operand& operand) const {
    const Wrapper* wrapper = own_wrapper(*operand);
    return wrapper ? Operand(wrapper->value, operand.is_expendable()) : operand;
  }
  // The same, if the tensor is one of this level's own derivatives, and otherwise itself.
  const Tensor& without_derivative_mark(const Tensor& tensor) const {
    const Wrapper* wrapper = own_wrapper(tensor);
    return wrapper && wrapper->is_derivative ? wrapper->value : tensor;
  }
  // `without_closed_levels`, for a tensor that enters or leaves this level outside a call. Throws
  // if it belongs to a level that was opened later or on another thread, which would hide this
  // level's wrapper.
  Tensor admit(const Tensor& tensor, const char* caller) const;

  // See Note [reads]. `reader` is the operator that the user called.
  virtual void note_read(const char* reader, const Tensor& tensor);
  // Throws if the tensor was made after a read of one at or after that position on the tape.
  void require_no_read_before(const Tensor& result, const char* caller,
                              std::uint32_t first_position = 0) const;
  std::uint32_t read_count() const { return static_cast<std::uint32_t>(reads_.size()); }

  // A tape below it has been paused, resumed, marked or rewound.
  virtual void note_change_below() {}

  // Whether calls may come to it late, and many scalar ones as one. See Note [records].
  virtual bool lets_work_wait() const { return false; }
  void settle() const {
    if (companion) companion->settle();
  }

  // The level lets go of it when it closes.
  std::shared_ptr<LevelCompanion> companion;
  // If set, reading one of this level's tensors is a TransformError with this message.
  const char* read_refusal = nullptr;

  // Leaves the stack. Its wrappers then act as their values, or have escaped.
  void close() noexcept;
  // Closes a scope that the user ends, perhaps on another thread or inside a custom function. A
  // stack that cannot be reached from there still points to the level, so then it must never be
  // freed.
  template <class Derived>
  static void end_scope(std::unique_ptr<Derived>& level) noexcept {
    level->close();
    if (level->is_linked_) std::ignore = level.release();
  }
  Level* below() const { return below_; }
  bool is_trace() const { return kind_ == LevelKind::trace; }

 protected:
  explicit Level(LevelKind kind);
  virtual ~Level() { close(); }

  // For a trace. Its wrappers end, and it takes no more calls, but it stays on the stack.
  void stop_tracing();

  // The wrappers that are made from now on get an identity of their own, so that they can end while
  // the level goes on.
  void begin_era();
  // The wrappers of that era and of all later ones act as their values, and it begins again. Era 0
  // is the first. Reads of them count as reads of the tensor at `last_position`.
  void restart_era(std::size_t era, std::uint32_t last_position);

  // A 0-d float64 wrapper of nothing, to be filled in.
  Tensor new_wrapper() const {
    auto* wrapper = new (allocate_block(BlockSize::small)) Wrapper;
    wrapper->wrapped = true;
    wrapper->level = id_;
    wrapper->kind = kind_;
    wrapper->reads_before = read_count();
    return TensorAccess::adopt(wrapper);
  }
  // A wrapper of `value`, with the value's type but for its first `hidden_axes`.
  Tensor wrap(Tensor value, int hidden_axes = 0) const {
    Tensor tensor = new_wrapper();
    Wrapper& wrapper = mutable_wrapper(tensor);
    const TensorNode& node = node_of(value);
    wrapper.dtype = node.dtype;
    wrapper.device = node.device;
    wrapper.weak = node.weak;
    wrapper.borrowed = node.borrowed;
    for (const Dim extent : DimSpan(node.shape).subspan(hidden_axes))
      wrapper.shape.push_back(extent);
    wrapper.value = std::move(value);
    return tensor;
  }
  // See Note [a scope's own derivatives]. `mark` wraps a value. The derivative may belong to a
  // level that was opened later, and then the mark goes beneath that.
  Tensor as_own_derivative(const Tensor& derivative, FunctionRef<Tensor(Tensor)> mark) const;
  bool has_only_derivatives(Leaves tensors) const;
  // Evaluates an operation with this level visible again, so that it sees each primitive.
  Tensors look_through(const Operation& operation, Tensors inputs);
  // For a wrapper that has just been made.
  static Wrapper& mutable_wrapper(const Tensor& tensor) {
    return static_cast<Wrapper&>(const_cast<TensorNode&>(node_of(tensor)));
  }

 private:
  struct Read {
    const char* reader;
    std::uint32_t position;
  };

  bool is_of_earlier_era(const Wrapper& wrapper) const;

  std::vector<LevelId> earlier_eras_;
  std::vector<Read> reads_;  // by rising position: a read of an earlier tensor adds nothing
  LevelId id_;
  LevelKind kind_;
  Level* below_;
  int operation_depth_;
  bool open_ = true, is_linked_ = true;
};

// Makes `top` the innermost visible level while it lives. Null hides them all.
class VisibleLevels {
 public:
  explicit VisibleLevels(Level* top) : previous_(std::exchange(innermost, top)) {}
  VisibleLevels(const VisibleLevels&) = delete;
  VisibleLevels& operator=(const VisibleLevels&) = delete;
  ~VisibleLevels() { innermost = previous_; }

  static constinit thread_local Level* innermost;
  // How many operations are running, each with some levels hidden.
  static constinit thread_local int operation_depth;
  // How many traces are open, visible or not.
  static constinit thread_local int trace_count;

 private:
  Level* previous_;
};

// Runs a primitive through the calling thread's levels.
Tensor bind(const Call& call);

inline Tensor bind(Primitive primitive, std::initializer_list<Operand> inputs,
                   DimSpan attributes = {}) {
  return bind(Call{primitive, inputs, attributes});
}

// Whether calls are being recorded by a trace.
bool is_tracing();

// The plain tensor whose values the user may read. It asks each level that wraps the tensor. To
// compute on it at once, hide the levels, or a trace would take those calls. `takes_numbers` says
// that the user gets them as floating-point numbers. See Note [reads].
Tensor readable(const Tensor& tensor, bool takes_numbers = false);
// The plain tensor under every wrapper, with all of vmap's lanes: for printing. It is undefined if
// a trace has no value.
const Tensor& innermost_value(const Tensor& tensor);
// Whether an open derivative level wraps the tensor, at any depth, or a trace, whose graph may be
// differentiated later.
bool is_differentiated(const Tensor& tensor);

}  // namespace lamina::detail
