// Reductions, in one pass or two. The plan follows from the shapes alone, never from the GPU.
#include <bit>

#include "cuda/launches.h"

namespace lamina::detail::cuda {
namespace {

constexpr std::int64_t terms_in_flight = 8;
// A lane adds its terms in turn, so this bounds the rounding error.
constexpr std::int64_t most_terms_per_lane = 256;
// Blocks split the terms until there are this many of them, unless a lane would get too few.
constexpr std::int64_t wanted_blocks = 2048, fewest_terms_per_lane = 32;
// The threads of a warp, which should read adjacent memory.
constexpr std::uint64_t adjacent_outputs = 32;

// Chooses how threads share the work. Returns how many blocks the outputs need.
std::int64_t arrange_lanes(ReduceArguments& a) {
  a.lanes_are_adjacent =
      a.outputs.count == 1 ||
      distance_of(a.terms.axes[0].strides[0]) < distance_of(a.outputs.axes[0].strides[a.of_source]);
  const std::uint64_t columns =
      a.lanes_are_adjacent
          ? 1
          : std::min(std::bit_ceil(static_cast<std::uint64_t>(a.outputs.count)), adjacent_outputs);
  const std::uint64_t busy_lanes = std::bit_floor(
      static_cast<std::uint64_t>(std::max<std::int64_t>(a.terms.count / terms_in_flight, 1)));
  a.lanes = static_cast<int>(std::min(block_size / columns, busy_lanes));
  return divide_up(a.outputs.count, block_size / a.lanes);
}

void split_terms(ReduceArguments& a, std::int64_t groups) {
  const std::int64_t per_lane = divide_up(a.terms.count, a.lanes);
  const std::int64_t splits =
      std::max({std::int64_t{1}, divide_up(per_lane, most_terms_per_lane),
                std::min(wanted_blocks / groups, per_lane / fewest_terms_per_lane)});
  if (splits == 1) return;
  const std::int64_t round = a.lanes * terms_in_flight;
  a.terms_per_split = divide_up(divide_up(a.terms.count, splits), round) * round;
  a.splits = divide_up(a.terms.count, a.terms_per_split);
}

ReduceArguments one_pass(const Layout<2>& outputs, const Layout<1>& terms, const void* source,
                         void* result) {
  ReduceArguments a{};
  a.outputs = walk_of(outputs);
  a.terms = walk_of(terms);
  a.splits = 1;
  a.source = source;
  a.result = result;
  return a;
}

}  // namespace

void reduce(const Turn& turn, const Call& call, const PlainNode& result) {
  const PlainNode& source = plain(call.input(0));
  const Axes axes = axes_attribute(call.attributes);
  Layout<2> outputs;
  Layout<1> terms;
  for (int axis = 0; axis < rank_of(source); ++axis) {
    if (contains(axes, axis)) terms.push({extent_of(source, axis), {source.strides[axis]}});
    else outputs.push({extent_of(source, axis), {result.strides[axis], source.strides[axis]}});
  }
  if (outputs.count() == 0) return;
  outputs.follow(ReduceArguments::of_source);
  terms.follow(0);

  const char* job = info_of(call.primitive).name;
  ReduceArguments first = one_pass(outputs, terms, source.data, result.data);
  const std::int64_t groups = arrange_lanes(first);
  split_terms(first, groups);
  if (first.splits == 1) return turn.launch(job, source.dtype, groups * block_size, first);

  const Workspace states(turn,
                         first.splits * outputs.count() * static_cast<std::int64_t>(largest_state));
  first.result = states.data();
  turn.launch(job, source.dtype, groups * first.splits * block_size, first);

  Layout<2> row;
  Layout<1> column;
  row.push({outputs.count(), {1, 1}});
  column.push({first.splits, {outputs.count()}});
  ReduceArguments second = one_pass(row, column, states.data(), result.data);
  second.reads_states = true;
  const std::int64_t blocks = arrange_lanes(second);
  turn.launch(job, source.dtype, blocks * block_size, second);
}

}  // namespace lamina::detail::cuda
