// vmap's level. Below it, each of its tensors has one more axis, the first, with an index per lane.
#pragma once

#include "levels/level.h"
#include "tracing/rehearsal.h"

namespace lamina::detail {

// What may differ between the lanes. Whatever may is batched when it is exchanged, since another
// process may have batched its part. See Note [collectives].
enum class LanesOf : std::uint8_t { values, derivatives };

class BatchLevel final : public Level, public TracingStage {
 public:
  explicit BatchLevel(Dim size, LanesOf kind = LanesOf::values);

  // The kind of the level for which an operation's batching rule is running.
  static LanesOf running_kind() { return running_ ? running_->kind_ : LanesOf::values; }

  // The tensor whose lanes are the indices of dim 0.
  Tensor batch(Tensor lanes) const { return wrap(std::move(lanes), 1); }
  // The reverse. A tensor that is not batched is the same in each lane.
  Tensor lanes_of(const Tensor& tensor) const;

  // To this level's tensors and back, for those that are batched.
  Tensors enter(const BatchedValues& values) const;
  BatchedValues leave(Leaves tensors) const;

  bool lets_work_wait() const override { return true; }
  Tensor process(const Call& call) override;
  Tensors process(const OperationPtr& operation, Tensors inputs) override;

 private:
  friend Dim batch_size(const BatchedValues& values);

  static constinit thread_local const BatchLevel* running_;
  Dim size_;
  LanesOf kind_;
};

// For the inputs of a batching rule. Those of a collective may all be unbatched.
Dim batch_size(const BatchedValues& values);

// Calls `run(start, count)` on consecutive chunks of [0, size), and at least once. It returns
// tensors with `count` lanes each, which are joined along dim 0.
Tensors in_chunks(const char* caller, Dim size, std::optional<std::int64_t> chunk_size,
                  FunctionRef<Tensors(Dim start, Dim count)> run);

}  // namespace lamina::detail
