// Making, checking and following indices.
#include "cuda/launches.h"

namespace lamina::detail::cuda {
namespace {

IndexedArguments access(const Turn& turn, const PlainNode& table, const PlainNode& index,
                        const PlainNode& list, int axis) {
  Layout<4> layout;
  for (int i = 0; i < rank_of(list); ++i)
    layout.push({extent_of(list, i),
                 {i == axis ? 0 : table.strides[i], broadcast_stride(index, i, rank_of(list)),
                  list.strides[i], i == axis ? 1 : 0}});
  return {walk_of(layout),
          turn.index_check(extent_of(table, axis)),
          table.strides[axis],
          index.elements<std::int64_t>(),
          table.data,
          list.data,
          nullptr};
}

}  // namespace

void iota(const Turn& turn, const PlainNode& result) {
  turn.launch("iota", int64, count_of(result),
              IotaArguments{count_of(result), result.elements<std::int64_t>()});
}

void wrap_index(const Turn& turn, const Call& call, const PlainNode& result) {
  const PlainNode& index = plain(call.input(0));
  Layout<2> layout;
  for (int axis = 0; axis < rank_of(index); ++axis) layout.push(shared_axis(axis, result, index));
  turn.launch("wrap_index", int64, layout.count(),
              WrapIndexArguments{walk_of(layout), turn.index_check(call.attributes[0].value()),
                                 index.elements<std::int64_t>(), result.elements<std::int64_t>()});
}

void gather(const Turn& turn, const Call& call, const PlainNode& result) {
  const IndexedArguments a =
      access(turn, plain(call.input(0)), plain(call.input(1)), result, call.axis());
  turn.launch("gather", result.dtype, a.elements.count, a);
}

// Writes race, so the last of repeated ones first claims its element.
void scatter(const Turn& turn, const Call& call, const PlainNode& result) {
  const PlainNode& index = plain(call.input(1));
  IndexedArguments a = access(turn, result, index, plain(call.input(2)), call.axis());
  const bool may_repeat = call.primitive == Primitive::scatter && extent_of(index, call.axis()) > 1;
  const Workspace claims(turn, may_repeat ? count_of(result) * size_of(int64) : 0);
  a.claims = claims.data<std::uint64_t>();
  if (a.claims) {
    turn.launch("clear_claims", int64, a.elements.count, a);
    turn.launch("claim", int64, a.elements.count, a);
  }
  turn.launch(info_of(call.primitive).name, result.dtype, a.elements.count, a);
}

}  // namespace lamina::detail::cuda
