#include "random/generator.h"

#include <lamina/factories.h>
#include <lamina/operators/elementwise.h>
#include <lamina/random.h>
#include <pthread.h>

#include <numbers>

#include "primitives/calls.h"
#include "support/messages.h"

namespace lamina {

using namespace detail;

namespace {

struct Generator {
  std::optional<std::int64_t> key;
  std::int64_t counter = 0;  // of the current stream
  RandomStream* stream = nullptr;
  std::int64_t children = 0;  // that it has forked since it was seeded
};
constinit thread_local Generator generator;
constinit thread_local std::int64_t generator_uses = 0;  // draws and seedings

// For the next thread that draws without a seed of its own. It starts far from the small numbers
// that people choose as seeds.
constinit std::atomic<std::int64_t> next_key{0x4c616d696e610000};

std::int64_t thread_key() {
  if (!generator.key) generator.key = next_key.fetch_add(1, std::memory_order_relaxed);
  return *generator.key;
}

// A key that bears no simple relation to `key`, and differs for each `number`.
std::int64_t derived_key(std::int64_t key, std::int64_t number) {
  auto bits = static_cast<std::uint64_t>(key);
  for (int round = 0; round < 4; ++round) {
    bits = (bits + 1 + (round == 2 ? static_cast<std::uint64_t>(number) : 0)) * 0x9e3779b97f4a7c15;
    bits ^= bits >> 32;
  }
  return static_cast<std::int64_t>(bits);
}

void seed_later_threads(std::int64_t key) {
  next_key.store(derived_key(key, -1), std::memory_order_relaxed);
}

void count_child() {
  thread_key();
  ++generator.children;
}

void start_childs_stream() {
  const std::int64_t key = derived_key(derived_key(thread_key(), generator.counter),
                                       std::exchange(generator.children, 0));
  generator.key = key;
  seed_later_threads(key);
}

// At start-up, since a program may fork its workers before it first draws.
[[maybe_unused]] const int fork_refusal = pthread_atfork(count_child, nullptr, start_childs_stream);

// Whether the dtype has each integer from `least` to `most`.
bool holds_all(DType dtype, std::int64_t least, std::int64_t most) {
  if (dtype == boolean) return least >= 0 && most <= 1;
  if (dtype == int32)
    return std::in_range<std::int32_t>(least) && std::in_range<std::int32_t>(most);
  if (dtype == int64) return true;
  const std::int64_t limit = std::int64_t{1} << limits_of(dtype).significand_bits;
  return least >= -limit && most <= limit;
}

void refuse_inside_transform() {
  if (generator.stream)
    fail<TransformError>(
        "the generator cannot be read or set inside vmap or a trace. Do it before the call.");
}

// One tick's random numbers, each a function of its position alone.
class Draw {
 public:
  Draw(const Shape& shape, Device device) {
    check_extents(shape);
    positions_ = prim::reshape(prim::iota(shape.numel(), device), shape);
    state_ = take_state(1);
  }

  // 64 bits each. `second` gives others, independent of the first.
  Tensor bits(bool second) const {
    return bind(Primitive::random_bits,
                {state_.key, state_.counter, second ? -1 - positions_ : positions_});
  }
  // Multiples of 2^-count in [0, 1), as float64.
  Tensor uniform(int count, bool second = false) const {
    return bind(Primitive::high_bits, {bits(second), Tensor(count)}) * std::ldexp(1.0, -count);
  }
  // Integers in [0, range). With 128 bits each, no range has a bias that could be seen.
  Tensor below(std::int64_t range) const {
    return bind(Primitive::share_of, {bits(false), bits(true), Tensor(range)});
  }

 private:
  RandomState state_;
  Tensor positions_;
};

void require_inexact(DType dtype) {
  if (!is_inexact(dtype))
    fail<DTypeError>("the dtype must be floating-point or complex, not ", dtype,
                     ". For integers use randint.");
}

}  // namespace

RandomStream::RandomStream(std::int64_t parent_tick, FunctionRef<Tensor()> lane)
    : parent_(std::exchange(generator.stream, this)),
      parent_tick_(parent_tick),
      parent_counter_(std::exchange(generator.counter, 0)),
      lane_(lane) {}

RandomStream::RandomStream(FunctionRef<RandomState()> start)
    : parent_(std::exchange(generator.stream, this)),
      parent_counter_(std::exchange(generator.counter, 0)),
      start_(start) {}

RandomStream::~RandomStream() {
  generator.stream = parent_;
  generator.counter = parent_counter_;
}

RandomStream::Position RandomStream::position() { return {generator.stream, generator.counter}; }

RandomState RandomStream::state_at(Position position) {
  const auto [stream, ticks] = position;
  if (!stream) return {prim::strong(thread_key()), prim::strong(ticks)};
  RandomState& first = stream->first_;
  if (!first.key.defined()) {
    // The key outlives any trace that has begun since the stream did.
    const VisibleLevels shown(stream->level_);
    if (stream->lane_) {
      const RandomState parent = state_at({stream->parent_, stream->parent_tick_});
      first.key = bind(Primitive::random_bits, {parent.key, parent.counter, (*stream->lane_)()});
    } else if (stream->start_) {
      first = (*stream->start_)();
    }
  }
  return {first.key, first.counter.defined() ? first.counter + ticks : prim::strong(ticks)};
}

bool RandomStream::holds(const Tensor& tensor) {
  for (const RandomStream* stream = generator.stream; stream; stream = stream->parent_)
    for (const Tensor* part : {&stream->first_.key, &stream->first_.counter})
      if (part->defined() && is_same_node(*part, tensor)) return true;
  return false;
}

std::int64_t detail::take_ticks(std::int64_t count) {
  return std::exchange(generator.counter, generator.counter + count);
}

RandomState detail::take_state(std::int64_t ticks) {
  RandomState state = RandomStream::state_at(RandomStream::position());
  take_ticks(ticks);
  ++generator_uses;
  return state;
}

void RandomUse::supply(Tensors& arguments) const {
  if (draws) {
    RandomState state = take_state(ticks);
    arguments.push_back(std::move(state.key));
    arguments.push_back(std::move(state.counter));
  } else {
    take_ticks(ticks);
  }
}

RandomReplay::RandomReplay() : counter_(generator.counter) {}
void RandomReplay::rewind() const { generator.counter = counter_; }

TickRefund::TickRefund() : counter_(generator.counter), uses_(generator_uses) {}
TickRefund::~TickRefund() {
  if (generator_uses == uses_) generator.counter = counter_;
}

void manual_seed(std::uint64_t seed) {
  const OperatorScope scope("manual_seed");
  refuse_inside_transform();
  generator = {static_cast<std::int64_t>(seed)};
  seed_later_threads(static_cast<std::int64_t>(seed));
  ++generator_uses;
}

Tensor rng_state() {
  const OperatorScope scope("rng_state");
  refuse_inside_transform();
  return tensor({thread_key(), generator.counter});
}

void set_rng_state(const Tensor& state) {
  const OperatorScope scope("set_rng_state");
  refuse_inside_transform();
  if (state.dtype() != int64 || shape_of(state) != Shape{2})
    fail<ValueError>("a state is two int64 numbers from rng_state(), not ", state.dtype(),
                     " of shape ", state.shape(), ".");
  const auto words = state.to_vector<std::int64_t>();
  generator = {words[0], words[1]};
  ++generator_uses;
}

Tensor rand(const Shape& shape, DType dtype, Device device) {
  const OperatorScope scope("rand");
  require_inexact(dtype);
  const Draw draw(shape, device);
  const int bits = limits_of(dtype).significand_bits;
  return (is_complex(dtype) ? complex(draw.uniform(bits), draw.uniform(bits, true))
                            : draw.uniform(bits))
      .to(dtype);
}

// The Box-Muller transform.
Tensor randn(const Shape& shape, DType dtype, Device device) {
  const OperatorScope scope("randn");
  require_inexact(dtype);
  const Draw draw(shape, device);
  Tensor radius = sqrt(log(1.0 - draw.uniform(53)) * (is_complex(dtype) ? -1.0 : -2.0));
  Tensor angle = draw.uniform(53, true) * (2 * std::numbers::pi);
  if (is_complex(dtype)) return complex(radius * cos(angle), radius * sin(angle)).to(dtype);
  return (std::move(radius) * cos(std::move(angle))).to(dtype);
}

Tensor randint(std::int64_t low, std::int64_t high, const Shape& shape, DType dtype,
               Device device) {
  const OperatorScope scope("randint");
  std::int64_t range = 0;
  if (__builtin_sub_overflow(high, low, &range) || range <= 0)
    fail<ValueError>("[", low, ", ", high,
                     ") must hold at least one integer, and fewer than 2^63.");
  if (!holds_all(dtype, low, high - 1))
    fail<ValueError>("[", low, ", ", high, ") does not fit ", dtype,
                     ", which lacks some of those integers. Use a wider dtype.");
  return (Draw(shape, device).below(range) + low).to(dtype);
}

Tensor randint(std::int64_t high, const Shape& shape, DType dtype, Device device) {
  return randint(0, high, shape, dtype, device);
}

Tensor rand_like(const Tensor& input, std::optional<DType> dtype) {
  const OperatorScope scope("rand_like");
  return rand(input.shape(), dtype.value_or(input.dtype()), input.device());
}

Tensor randn_like(const Tensor& input, std::optional<DType> dtype) {
  const OperatorScope scope("randn_like");
  return randn(input.shape(), dtype.value_or(input.dtype()), input.device());
}

Tensor randint_like(const Tensor& input, std::int64_t low, std::int64_t high,
                    std::optional<DType> dtype) {
  const OperatorScope scope("randint_like");
  return randint(low, high, input.shape(), dtype.value_or(input.dtype()), input.device());
}

Tensor randint_like(const Tensor& input, std::int64_t high, std::optional<DType> dtype) {
  return randint_like(input, 0, high, dtype);
}

}  // namespace lamina
