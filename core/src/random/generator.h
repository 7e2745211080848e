// Note [random streams]. A generator is a key and a counter, and each draw takes one tick of the
// counter. A vmap, a cond and a loop take one too, and their bodies draw from a new stream, whose
// key is folded from that tick and from the lane's or the iteration's index. So the key is simply a
// batched or traced tensor. A graph takes the key and the counter as inputs, and no tick of its
// own.
#pragma once

#include <lamina/detail/function_ref.h>

#include "levels/level.h"

namespace lamina::detail {

// Both are 0-d int64.
struct RandomState {
  Tensor key, counter;
};

// The stream that draws use while it lives. Its functions are called at the first draw, so a body
// that draws nothing pays nothing, and with the levels that are visible now.
class RandomStream {
 public:
  // `lane` gives the int64 that is folded into the key. It may throw to forbid drawing.
  RandomStream(std::int64_t parent_tick, FunctionRef<Tensor()> lane);
  // A stream that goes on from the state that `start` gives.
  explicit RandomStream(FunctionRef<RandomState()> start);
  RandomStream(const RandomStream&) = delete;
  RandomStream& operator=(const RandomStream&) = delete;
  ~RandomStream();

  // A stream, or null for the thread's own, after so many of its ticks.
  struct Position {
    RandomStream* stream;
    std::int64_t ticks;
  };
  static Position position();
  static RandomState state_at(Position position);
  // Whether the tensor is the key or the counter of a stream that is open.
  static bool holds(const Tensor& tensor);

 private:
  RandomStream* parent_;
  std::int64_t parent_tick_ = 0, parent_counter_;
  std::optional<FunctionRef<Tensor()>> lane_;
  std::optional<FunctionRef<RandomState()>> start_;
  Level* level_ = VisibleLevels::innermost;
  RandomState first_;  // an undefined counter is 0
};

// Returns the first of the ticks taken.
std::int64_t take_ticks(std::int64_t count = 1);
// The state before the ticks.
RandomState take_state(std::int64_t ticks);

// What a traced function needs of the generator.
struct RandomUse {
  std::int64_t ticks = 0;
  bool draws = false;  // then the key and the counter follow its arguments

  // Takes the ticks, and adds the state if it is needed.
  void supply(Tensors& arguments) const;
};

// Lets one function run several times and draw the same numbers each time.
class RandomReplay {
 public:
  RandomReplay();
  void rewind() const;

 private:
  std::int64_t counter_;
};

// Gives back the ticks that are taken while it lives, unless something draws. Which rules run
// depends on the transforms, so their conds, loops and vmaps must not change later draws.
class TickRefund {
 public:
  TickRefund();
  TickRefund(const TickRefund&) = delete;
  TickRefund& operator=(const TickRefund&) = delete;
  ~TickRefund();

 private:
  std::int64_t counter_, uses_;
};

}  // namespace lamina::detail
