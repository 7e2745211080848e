// The reduction kernel. Its order is fixed by the shapes, so a result repeats bit for bit.
#pragma once

#include "cuda/device/arguments.h"
#include "math/reducer.h"

namespace lamina::detail::cuda {
namespace {

// A reduction, by its row of the elementwise table.
template <Primitive primitive, DType dtype>
struct Fold : Reducer<primitive, dtype> {
  using Element = Stored<dtype>;
  using State = Element;
  LAMINA_ON_DEVICE static State start(Element x, std::int64_t /*position*/) { return x; }
  LAMINA_ON_DEVICE static Element finish(State total) { return total; }
};

// A product of real floats keeps its exponent apart. Lanes multiply factors that are far apart, and
// so would leave the range where no running product does.
template <DType dtype>
  requires(is_floating(dtype))
struct Fold<Primitive::mul, dtype> {
  using Element = Stored<dtype>;
  struct alignas(largest_state) State {
    std::int64_t exponent;
    Element fraction;  // from 1/2 to 1 in magnitude, unless it is 0, infinite or NaN
  };

  LAMINA_ON_DEVICE static State identity() { return {0, 1}; }
  LAMINA_ON_DEVICE static State start(Element x, std::int64_t /*position*/) {
    int exponent = 0;
    const auto fraction = static_cast<Element>(LAMINA_LIBM(frexp)(x, &exponent));
    return {exponent, fraction};
  }
  LAMINA_ON_DEVICE static State combine(State a, State b) {
    const Element product = a.fraction * b.fraction;
    const bool is_low = abs(product) < Element(0.5);
    return {a.exponent + b.exponent - (is_low ? 1 : 0), is_low ? 2 * product : product};
  }
  LAMINA_ON_DEVICE static Element finish(State total) {
    constexpr std::int64_t beyond = 4096;
    const std::int64_t below = total.exponent < beyond ? total.exponent : beyond;
    return static_cast<Element>(
        LAMINA_LIBM(ldexp)(total.fraction, static_cast<int>(below > -beyond ? below : -beyond)));
  }
};

// argmax or argmin: a NaN wins, and so does the first of a tie.
template <Primitive primitive, DType dtype>
struct Search {
  using Element = Stored<dtype>;
  struct alignas(largest_state) State {
    std::int64_t position;
    Element value;
  };

  LAMINA_ON_DEVICE static State identity() {
    return {INT64_MAX, Reducer<primitive, dtype>::identity()};
  }
  LAMINA_ON_DEVICE static State start(Element x, std::int64_t position) { return {position, x}; }
  LAMINA_ON_DEVICE static std::int64_t finish(State best) { return best.position; }
  LAMINA_ON_DEVICE static bool beats(Element a, Element b) {
    return (primitive == Primitive::maximum ? a > b : a < b) || (is_nan(a) && !is_nan(b));
  }
  LAMINA_ON_DEVICE static State combine(State a, State b) {
    return beats(a.value, b.value) || (!beats(b.value, a.value) && a.position < b.position) ? a : b;
  }
};

// One lane's share of the terms in [term, end). It has several loads in flight at a time.
template <class R, class Read>
LAMINA_ON_DEVICE auto reduce_lane(std::int64_t term, std::int64_t end, int lanes,
                                  const Read& read) {
  constexpr int batch = 8;
  typename R::State total = R::identity();
  LAMINA_ROLLED
  for (; term + (batch - 1) * lanes < end; term += batch * lanes) {
    typename R::State s[batch];
    LAMINA_UNROLLED
    for (int i = 0; i < batch; ++i) s[i] = read(term + i * lanes);
    total =
        R::combine(total, R::combine(R::combine(R::combine(s[0], s[1]), R::combine(s[2], s[3])),
                                     R::combine(R::combine(s[4], s[5]), R::combine(s[6], s[7]))));
  }
  LAMINA_ROLLED
  for (; term < end; term += lanes) total = R::combine(total, read(term));
  return total;
}

template <class R>
LAMINA_ON_DEVICE auto reduce_terms(const ReduceArguments& a, std::int64_t offset,
                                   std::int64_t begin, std::int64_t end) {
  using State = typename R::State;
  const std::int64_t stride = a.terms.axes[0].strides[0];
  if constexpr (!std::is_same_v<State, typename R::Element>) {
    if (a.reads_states)
      return reduce_lane<R>(begin, end, a.lanes, [&](std::int64_t term) {
        return load(static_cast<const State*>(a.source) + offset + term * stride);
      });
  }
  const auto* first = static_cast<const typename R::Element*>(a.source) + offset;
  if (a.terms.rank <= 1)
    return reduce_lane<R>(begin, end, a.lanes, [&](std::int64_t term) {
      return R::start(load(first + term * stride), term);
    });
  // A batch of these divisions would take registers from the cases above.
  State total = R::identity();
  LAMINA_ROLLED
  for (std::int64_t term = begin; term < end; term += a.lanes)
    total = R::combine(total, R::start(load(first + a.terms.at(term)[0]), term));
  return total;
}

template <class R>
LAMINA_ON_DEVICE void run_reduce(const Block& block, const ReduceArguments& a) {
  using State = typename R::State;
  static_assert(sizeof(State) <= largest_state);
  State* const states = block.states<State>();
  const int columns = block_size / a.lanes, next_lane = a.lanes_are_adjacent ? 1 : columns;
  const auto lane_of = [&](int thread) {
    return a.lanes_are_adjacent ? thread % a.lanes : thread / columns;
  };
  const std::int64_t groups = (a.outputs.count + columns - 1) / columns;

  for (std::int64_t tile = block.index(); tile < groups * a.splits; tile += block.count()) {
    const std::int64_t split = tile / groups, group = tile - split * groups;
    const auto output_of = [&](int thread) {
      return group * columns + (a.lanes_are_adjacent ? thread / a.lanes : thread % columns);
    };
    const std::int64_t begin = split * a.terms_per_split;
    const std::int64_t end = split + 1 == a.splits ? a.terms.count : begin + a.terms_per_split;

    block.together([&](int thread) {
      const std::int64_t output = output_of(thread);
      states[thread] =
          output < a.outputs.count
              ? reduce_terms<R>(a, a.outputs.at(output)[a.of_source], begin + lane_of(thread), end)
              : R::identity();
    });
    for (int half = a.lanes / 2; half > 0; half /= 2) {
      block.together([&](int thread) {
        if (lane_of(thread) < half)
          states[thread] = R::combine(states[thread], states[thread + half * next_lane]);
      });
    }
    block.together([&](int thread) {
      if (lane_of(thread) != 0 || output_of(thread) >= a.outputs.count) return;
      const std::int64_t offset = a.outputs.at(output_of(thread))[a.of_result];
      auto result = R::finish(states[thread]);
      if (a.splits == 1) store(static_cast<decltype(result)*>(a.result) + offset, result);
      else store(static_cast<State*>(a.result) + split * a.outputs.count + offset, states[thread]);
    });
  }
}

}  // namespace
}  // namespace lamina::detail::cuda
