// Loops and kernels.
#include <algorithm>
#include <utility>

#include "plan/costs.h"
#include "vectors/vectoriser.h"

namespace lamina::detail::codegen {

// What the body does not use is dead code.
Vectoriser::Repeats Vectoriser::repeats_of(Reg count) {
  const auto mask = [&](DType dtype, Reg first) {
    return out_.lanewise({.op = Op::le}, {first}, {out_.constant(dtype, 0), 0, 1});
  };
  Repeats repeats{count, mask(int32, out_.emit({.op = Op::convert, .dtype = int32, .a = count})),
                  mask(int64, count)};
  for (int lane = 0; lane < out_.lanes(); ++lane)
    repeats.is_unrepeated.push_back(out_.binary(Op::le, count, out_.integer(lane)));
  return repeats;
}

void Vectoriser::write_scalar_loop(Reg loop, Range range, std::int64_t body) {
  out_.nest({.op = Op::loop, .a = range.end, .b = range.begin}, [&](Reg counter, bool) {
    values_[loop] = {counter};
    write_block(body);
  });
}

void Vectoriser::write_first_lane_loop(Reg loop, Range range) {
  place_ = Place::first_lane;
  write_scalar_loop(loop, range, general_body(source_[loop]));
  place_ = Place::outside;
}

// See Note [repeated lanes].
void Vectoriser::write_vector_loop(Reg loop, Range range) {
  const Statement& s = source_[loop];
  const Reg lanes = out_.integer(out_.lanes());
  out_.nest({.op = Op::loop, .a = range.end, .b = range.begin, .c = lanes}, [&](Reg next, bool) {
    Reg counter = next;
    if (has_edges(s) || !counts_of(source_, loop).is_multiple_of(out_.lanes())) {
      const Reg last = out_.binary(Op::sub, range.end, lanes);
      counter = out_.select(out_.binary(Op::lt, last, next), last, next);
      repeats_ = repeats_of(out_.binary(Op::sub, next, counter));
    }
    values_[loop] = {counter, 0, 1};
    place_ = Place::vectors;
    write_block(s.number);
  });
  place_ = Place::outside;
  repeats_ = {};
}

// The iterations keep their order: the first edge, the interior, and the last edge. The edges are
// two passes of one loop, so that their body is written once. See Note [edges].
void Vectoriser::write_with_edges(Reg loop, Range range) {
  const Statement& s = source_[loop];
  const int lanes = out_.lanes();
  std::int64_t head = source_[s.b].number;
  if (counts_of(source_, loop).least >= compiler::costs.shortest_aligned_stencil * lanes)
    head = (head + lanes - 1) / lanes * lanes;
  const Reg begin = range.begin != 0 ? range.begin : out_.integer(0), end = range.end,
            first = out_.integer(head), limit = out_.binary(Op::sub, scalar(s.a), scalar(s.c)),
            low = out_.select(out_.binary(Op::lt, first, begin), begin, first),
            high = out_.select(out_.binary(Op::lt, end, limit), end, limit),
            length = out_.binary(Op::sub, high, low),
            is_short = out_.binary(Op::lt, length, out_.integer(lanes));
  const Range interior{out_.select(is_short, end, low), out_.select(is_short, end, high)};
  out_.nest({.op = Op::loop, .a = out_.integer(2)}, [&](Reg pass, bool) {
    const Reg is_first = out_.binary(Op::eq, pass, out_.integer(0));
    write_first_lane_loop(loop, {out_.select(is_first, begin, interior.end),
                                 out_.select(is_first, interior.begin, end)});
    out_.when(is_first, [&] {
      if (lanes == 1) write_scalar_loop(loop, interior, s.number);
      else write_vector_loop(loop, interior);
    });
  });
}

void Vectoriser::write_loop(Reg loop) {
  const Statement& s = source_[loop];
  const Range range = loop == shared_loop_
                          ? Range{out_.emit({.op = Op::run_begin}), out_.emit({.op = Op::run_end})}
                          : Range{0, scalar(s.a)};
  // Where there are vectors, a loop without them is too short to repay a second body.
  if (has_edges(s) && (out_.lanes() > 1 || target_.lanes == 1))
    return write_with_edges(loop, range);
  if (s.op == Op::loop || out_.lanes() == 1) return write_scalar_loop(loop, range, general_body(s));
  if (fills_vector_) return write_vector_loop(loop, range);
  out_.nest({.op = Op::branch, .a = out_.binary(Op::le, out_.integer(out_.lanes()), scalar(s.a))},
            [&](Reg, bool is_long) {
              if (is_long) write_vector_loop(loop, range);
              else write_first_lane_loop(loop, range);
            });
}

// If its vector loop may be too short for its lanes, the kernel has a second version. Or if the
// kernel computes that count itself, the loop alone has.
void Vectoriser::write_kernel(Reg kernel) {
  const Statement& s = source_[kernel];
  const Reg outermost = *std::ranges::find_if(
      source_.blocks[s.number], [&](Reg reg) { return holds_block(source_[reg].op); });
  const auto write_version = [&](int lanes, bool fills_vector) {
    out_.set_lanes(lanes);
    fills_vector_ = fills_vector;
    shared_loop_ = s.a != 0 ? outermost : 0;
    write_block(s.number);
    out_.set_lanes(1);
  };
  Statement call = with_scalars(s);
  if (s.a != 0) call.c = scalar(source_[outermost].a);
  out_.nest(call, [&](Reg run, bool) {
    values_[kernel] = {run};
    const Reg loop = vector_loop_of(source_, kernel);
    if (loop == 0) return write_version(1, true);
    const Counts counts = counts_of(source_, loop);
    const int lanes = lanes_for(source_, kernel, counts.most, target_.lanes);
    const bool always_fills = lanes == 1 || counts.least >= lanes;
    const Reg count = scalar(source_[loop].a);
    if (always_fills || count == 0) return write_version(lanes, always_fills);
    out_.nest({.op = Op::branch, .a = out_.binary(Op::le, out_.integer(lanes), count)},
              [&](Reg, bool is_long) {
                write_version(
                    is_long ? lanes : lanes_for(source_, kernel, counts.least, target_.lanes),
                    true);
              });
  });
}

}  // namespace lamina::detail::codegen
