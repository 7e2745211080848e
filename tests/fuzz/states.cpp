#include "fuzz/states.h"

namespace lamina::test::fuzz {
namespace {

struct State {
  Tensor values, number, count;
  LAMINA_PYTREE(State, values, number, count);
};

// Each construct, beside the plain C++ that it must equal.
struct Constructs {
  State advanced(State state, const Tensor& outer) const {
    const Tensor count = state.count + (state.number > 0);
    Tensor read = state.number;
    if (state.values.dim() > 0 && state.values.shape()[0] > 0) {
      const Tensor place = state.count % state.values.shape()[0];
      read = digest(state.values[place]);
      if (variant % 2 == 0) state.values.at(place) = state.number;
    }
    const Tensor values = 0.5 * sin(f(state.values) + state.number) + 0.5 * outer;
    switch (variant % 4) {
      case 0: return {values, tanh(digest(values)), count};
      case 1: return {values, full_like(state.number, 0.7), count};
      case 2: return {values, state.number * cos(read), count};
      default: return {values, state.number, state.count};
    }
  }

  State branched(const State& state) const {
    const Tensor wave = sin(9 * digest(captured));
    const bool by_integer = options % 4 == 0;
    const Tensor holds = by_integer ? (5 * wave).to(int64) % 2 : wave > 0.1;
    // This is NaN in some of the lanes that do not take the branch.
    const Tensor scaled = by_integer ? captured : captured * sqrt(wave);
    const auto yes = [&](const State& given) { return advanced(given, scaled); };
    const auto no = [&](const State&) { return options < 6 ? state : advanced(state, -captured); };
    if (is_plain()) return holds ? yes(state) : no(state);
    return cond(holds, yes, no, state);
  }

  State counted(State state) const {
    const Tensor steps =
        options < 6 ? (1.4 + 2.5 * sin(7 * digest(captured))).to(int64) : Tensor(options - 6);
    const auto step = [&](const Tensor& i, const State& carry) {
      return advanced(carry, captured - 0.2 * i.to(captured.dtype()));
    };
    if (!is_plain()) return fori_loop(steps, step, state, {flow.if_staged(options % 4)});
    for (int i = 0; i < steps; ++i) state = step(tensor(i), state);
    return state;
  }

  State tested(const State& state) const {
    using Carry = std::pair<State, Tensor>;
    const auto goes_on = [&](const Carry& carry) {
      return carry.second < 3 &&
             sin(5 * (digest(carry.first.values + captured) + carry.second)) > -0.6;
    };
    const auto step = [&](const Carry& carry) {
      return Carry{advanced(carry.first, captured), carry.second + 1};
    };
    Carry carry{state, tensor(0)};
    if (!is_plain()) return while_loop(goes_on, step, carry, {flow.if_staged(options % 4)}).first;
    while (goes_on(carry)) carry = step(carry);
    return carry.first;
  }

  State scanned(State state) const {
    const bool reverse = options < 6;
    const auto step = [&](const State& carry, const Tensor& x) {
      const State next = advanced(carry, captured * x);
      return std::pair{next, next.number + x};
    };
    const Tensor xs = cos(ramp({3}, captured) + digest(captured));
    Tensor ys;
    if (is_plain()) {
      Tensors slices(3);
      for (const int i : reverse ? std::array{2, 1, 0} : std::array{0, 1, 2})
        std::tie(state, slices[i]) = step(state, xs[i]);
      ys = stack(slices);
    } else {
      std::tie(state, ys) = scan(step, state, xs, {reverse, flow.if_staged(options % 4)});
    }
    return {state.values + digest(ys), state.number, state.count};
  }

  State mapped(const State& state) const {
    const auto each = [&](const Tensor& row, const Tensor& shared) {
      const State next = advanced({row, shared, state.count}, captured);
      return next.values * next.number;
    };
    const Tensor rows = stack({state.values, captured});
    const Tensor results = is_plain()
                               ? stack({each(rows[0], state.number), each(rows[1], state.number)})
                               : map(each, rows, state.number);
    return {results[0] - 0.5 * results[1], state.number, state.count};
  }

  State checkpointed(const State& state) const {
    const auto step = [&](const State& given) { return advanced(given, captured); };
    return flow.reading == Reading::as_written ? checkpoint(step)(state) : step(state);
  }

  bool is_plain() const { return flow.reading == Reading::plain; }

  Flow flow;
  Body f;
  Tensor captured;
  int options, variant;
};

}  // namespace

Tensor with_state(const Flow& flow, Construct construct, const Body& f, const Tensor& x,
                  const Tensor& y, int options, int variant) {
  const Constructs constructs{flow, f, blend(x, y), options, variant};
  State state{variant % 3 == 0 ? ones_like(x) : x,
              variant % 3 == 1 ? tensor(0.4, x.dtype()) : digest(x), tensor(0)};
  switch (construct) {
    case Construct::cond: state = constructs.branched(state); break;
    case Construct::fori_loop: state = constructs.counted(state); break;
    case Construct::while_loop: state = constructs.tested(state); break;
    case Construct::scan: state = constructs.scanned(state); break;
    case Construct::map: state = constructs.mapped(state); break;
    case Construct::checkpoint: state = constructs.checkpointed(state); break;
  }
  return state.values * cos(state.number) + 0.1 * state.count.to(x.dtype());
}

}  // namespace lamina::test::fuzz
