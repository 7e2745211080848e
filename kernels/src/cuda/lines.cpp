// Running totals and sorting along one axis.
#include "cuda/launches.h"

namespace lamina::detail::cuda {
namespace {

// A line is cut into chunks unless it is short, or there are lines enough to fill the GPU.
constexpr std::int64_t chunk_length = 16, longest_whole_line = 64, lines_that_fill = 65536;
constexpr std::int64_t longest_merged_piece = 8;

// Each chunk's total, then the running totals of those, then each chunk again from its carry.
void scan(const Turn& turn, const char* job, const View& source, const View& result, int axis,
          bool may_cut) {
  const std::int64_t length = source.extents[axis];
  const bool is_whole =
      !may_cut || length <= longest_whole_line || source.count() / length >= lines_that_fill;
  ScanArguments a{};
  a.chunk_length = is_whole ? length : chunk_length;
  View totals{nullptr, running_dtype(source.dtype), source.device, source.extents, {}};
  totals.extents[axis] = divide_up(length, a.chunk_length);
  totals.strides = row_major_strides(totals.extents);

  Layout<4> chunks;
  for (int i = 0; i < source.rank(); ++i) {
    const std::int64_t step = i == axis ? a.chunk_length : 1;
    chunks.push({totals.extents[i],
                 {result.strides[i] * step, source.strides[i] * step, totals.strides[i],
                  i == axis ? step : 0}});
  }
  a.chunks = walk_of(chunks);
  a.line = {length, {result.strides[axis], source.strides[axis], totals.strides[axis]}};
  a.source = source.data;

  const Workspace workspace(turn, is_whole ? 0 : totals.count() * size_of(totals.dtype));
  if (!is_whole) {
    a.totals = totals.data = workspace.data();
    turn.launch(job, source.dtype, chunks.count(), a);
    scan(turn, job, totals, totals, axis, may_cut);
  }
  a.result = result.data;
  turn.launch(job, source.dtype, chunks.count(), a);
}

// The strides that put each line along `axis` in one run.
Integers line_major_strides(const Integers& extents, int axis) {
  Integers strides(extents.size(), 1);
  std::int64_t stride = extents[axis];
  for (int i = static_cast<int>(extents.size()) - 1; i >= 0; --i)
    if (i != axis) strides[i] = std::exchange(stride, stride * extents[i]);
  return strides;
}

}  // namespace

void cumulate(const Turn& turn, const Call& call, const View& result) {
  // A chunk's product could overflow or vanish where no running product does.
  const bool may_cut = call.primitive == Primitive::cumsum || !is_inexact(result.dtype);
  if (result.count() > 0)
    scan(turn, info_of(call.primitive).name, view_of(call.input(0)), result, call.axis(), may_cut);
}

void recur(const Turn& turn, const Call& call, const PlainNode& result) {
  if (count_of(result) == 0) return;
  const PlainNode &factors = plain(call.input(0)), &terms = plain(call.input(1));
  const Layout<3> starts = line_starts(call.axis(), result, factors, terms);
  turn.launch("recur", result.dtype, starts.count(),
              RecurArguments{walk_of(starts), shared_axis(call.axis(), result, factors, terms),
                             factors.data, terms.data, result.data});
}

void argsort(const Turn& turn, const Call& call, const View& result) {
  const View source = view_of(call.input(0));
  const std::int64_t count = source.count();
  if (count == 0) return;
  const int axis = call.axis();
  const Integers strides = line_major_strides(source.extents, axis);
  const Workspace workspace(turn, 2 * count * static_cast<std::int64_t>(sizeof(SortEntry)));
  SortEntry *sorted = workspace.data<SortEntry>(), *spare = sorted + count;

  Layout<3> elements;
  for (int i = 0; i < source.rank(); ++i)
    elements.push({source.extents[i], {strides[i], source.strides[i], i == axis ? 1 : 0}});
  turn.launch(
      "sort_keys", source.dtype, count,
      SortKeyArguments{walk_of(elements), call.attributes[1].value() != 0, source.data, sorted});

  const std::int64_t length = source.extents[axis];
  for (std::int64_t run = 1; run < length; run *= 2) {
    const std::int64_t piece = std::min(2 * run, longest_merged_piece),
                       per_line = divide_up(length, piece), pieces = count / length * per_line;
    turn.launch("merge", int64, pieces,
                MergeArguments{length, run, piece, per_line, pieces, sorted, spare});
    std::swap(sorted, spare);
  }

  // An entry is two words, of which its position is the first.
  View positions{reinterpret_cast<std::byte*>(sorted), int64, source.device, source.extents,
                 strides};
  for (std::int64_t& stride : positions.strides) stride *= 2;
  copy_on_device(turn, positions, result);
}

}  // namespace lamina::detail::cuda
