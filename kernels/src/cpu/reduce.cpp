// Reductions take one axis at a time, and a long axis in pieces, whose results are then reduced in
// the same way. The pieces depend on the layout alone, so any number of threads gives the same
// bits.
#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "cpu/runtime/buffers.h"
#include "cpu/runtime/threads.h"

namespace lamina::detail::cpu {
namespace {

// An `along` loop is pairwise within a piece, so its pieces only serve to share out the work.
constexpr std::int64_t longest_inner_piece = 16384;
// An `across` loop adds a piece's rows in turn, eight at a time. Few rows also stay in cache while
// an `along` loop walks down one column after another.
constexpr std::int64_t longest_outer_piece = 128;
constexpr std::int64_t narrowest_across = 4;

// The strides are the result's, then the source's.
bool is_reduced(const Axis<2>& axis) { return axis.strides[0] == 0; }

// One pass over the source, which reduces one axis.
struct Pass {
  ReduceLoop loop;
  const Layout<2>& kept;
  Axis<1> reduced;
  std::int64_t piece_length;
  std::int64_t result_size, source_size;

  std::int64_t pieces() const {
    return reduced.extent <= piece_length ? 1 : divide_up(reduced.extent, piece_length);
  }

  // The results of each piece follow those of the one before.
  void run(std::byte* result, const std::byte* source) const {
    const std::int64_t lines = kept.count();
    if (kept.rank() <= 1 && pieces() == 1 && lines * reduced.extent < work_per_thread)
      return loop(result, source, kept.columns(), reduced);
    const auto run_range = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t piece = begin / lines; piece * lines < end; ++piece) {
        const std::int64_t first = piece * lines, start = piece * piece_length;
        const Axis<1> part{std::min(piece_length, reduced.extent - start), {reduced.strides[0]}};
        for_each_row(kept, std::max(begin, first) - first, std::min(end - first, lines),
                     [&](const Offsets<2>& offsets, const Axis<2>& row) {
                       loop(result + (first + offsets[0]) * result_size,
                            source + (start * part.strides[0] + offsets[1]) * source_size, row,
                            part);
                     });
      }
    };
    parallel_for(pieces() * lines, grain_for(std::min(piece_length, reduced.extent)), run_range);
  }
};

ReduceLoop choose_loop(const ReduceLoops& loops, const Axis<2>& columns) {
  return columns.strides[1] == 1 && columns.extent >= narrowest_across ? loops.across : loops.along;
}

// The longest leaves least for later passes. The innermost is preferred if it fills some vectors.
int next_reduced_axis(const Layout<2>& layout) {
  if (is_reduced(layout.columns()) && layout.columns().extent >= 32) return layout.rank() - 1;
  int longest = -1;
  for (int axis = 0; axis < layout.rank(); ++axis)
    if (is_reduced(layout[axis]) && (longest < 0 || layout[axis].extent > layout[longest].extent))
      longest = axis;
  return longest;
}

// The layout follows the source through memory.
void reduce_layout(const ReduceLoops& loops, DType dtype, std::byte* result,
                   const std::byte* source, const Layout<2>& layout) {
  const int chosen = next_reduced_axis(layout);
  if (chosen < 0) return copy_all(result, source, dtype, layout);
  const Axis<1> reduced{layout[chosen].extent, {layout[chosen].strides[1]}};
  const std::int64_t piece_length =
      chosen == layout.rank() - 1 ? longest_inner_piece : longest_outer_piece;
  const auto run_pass = [&](std::byte* target, const Layout<2>& kept) {
    const std::int64_t size = size_of(dtype);
    Pass{choose_loop(loops, kept.columns()), kept, reduced, piece_length, size, size}.run(target,
                                                                                          source);
  };

  Layout<2> others;
  for (int axis = 0; axis < layout.rank(); ++axis)
    if (axis != chosen) others.push(layout[axis]);
  if (reduced.extent <= piece_length && std::ranges::none_of(others, is_reduced))
    return run_pass(result, others);

  // The partial results are row-major: the pieces, then the other axes.
  const std::int64_t pieces = divide_up(reduced.extent, piece_length);
  const Scratch partial(pieces * others.count() * size_of(dtype));
  Layout<2> into_partial, from_partial;
  std::int64_t stride = others.count();
  from_partial.push({pieces, {0, stride}});
  for (const Axis<2>& axis : others) {
    stride /= axis.extent;
    into_partial.push({axis.extent, {stride, axis.strides[1]}});
    from_partial.push({axis.extent, {axis.strides[0], stride}});
  }
  run_pass(partial.data(), into_partial);
  reduce_layout(loops, dtype, result, partial.data(), from_partial);
}

const ReduceLoops& loops_of(Primitive primitive, DType dtype) {
  const Loops& all = loops_for(dtype);
  const ReduceLoops* loops = &all.sum;
  if (primitive == Primitive::prod) loops = &all.prod;
  if (primitive == Primitive::max) loops = &all.max;
  if (primitive == Primitive::min) loops = &all.min;
  if (primitive == Primitive::argmax) loops = &all.argmax;
  if (primitive == Primitive::argmin) loops = &all.argmin;
  if (!loops->along) fail_for_dtype(primitive, dtype);
  return *loops;
}

}  // namespace

void reduce(const Call& call, const PlainNode& result) {
  const PlainNode& source = plain(call.input(0));
  const ReduceLoops& loops = loops_of(call.primitive, source.dtype);
  Layout<2> layout;
  const int rank = rank_of(source);
  for (int axis = 0; axis < rank; ++axis)
    layout.push(
        {extent_of(source, axis), {broadcast_stride(result, axis, rank), source.strides[axis]}});
  // Each result, if there are any, is then that of an empty line.
  if (layout.count() == 0)
    return loops.along(result.data, source.data, {count_of(result), {1, 0}}, {0, {0}});
  layout.follow(1);
  reduce_layout(loops, source.dtype, result.data, source.data, layout);
  if (call.primitive == Primitive::prod) repair_products(source, result);
}

void find_extreme(const Call& call, const PlainNode& result) {
  const PlainNode& source = plain(call.input(0));
  const ReduceLoops& loops = loops_of(call.primitive, source.dtype);
  if (count_of(source) == 0) return;
  const Layout<2> kept = line_starts(call.axis(), result, source);
  const Axis<1> line{extent_of(source, call.axis()), {source.strides[call.axis()]}};
  Pass{choose_loop(loops, kept.columns()),
       kept,
       line,
       line.extent,
       size_of(int64),
       size_of(source.dtype)}
      .run(result.data, source.data);
}

}  // namespace lamina::detail::cpu
