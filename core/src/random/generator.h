// Note [random streams]. A generator is a key and a counter, and each draw takes one tick of the
// counter. A vmap takes one too, and its body draws from a new stream, whose key is folded from
// that tick and, for Randomness::different, from the lane's index. So the key is simply a batched
// tensor.
#pragma once

#include <lamina/detail/function_ref.h>
#include <lamina/tensor.h>

namespace lamina::detail {

// The stream that draws use while it lives.
class RandomStream {
 public:
  // `lane` gives the int64 that is folded into the key. It is called at the first draw, so a body
  // that draws nothing pays nothing, and it may throw to forbid drawing.
  RandomStream(std::int64_t parent_tick, FunctionRef<Tensor()> lane);
  RandomStream(const RandomStream&) = delete;
  RandomStream& operator=(const RandomStream&) = delete;
  ~RandomStream();

  // The key of that stream, or of the thread's own for null.
  static Tensor key_of(RandomStream* stream);

 private:
  RandomStream* parent_;
  std::int64_t parent_tick_, parent_counter_;
  FunctionRef<Tensor()> lane_;
  Tensor key_;
};

std::int64_t take_tick();

// Lets one function run several times and draw the same numbers each time.
class RandomReplay {
 public:
  RandomReplay();
  void rewind() const;

 private:
  std::int64_t counter_;
};

}  // namespace lamina::detail
