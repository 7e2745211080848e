// The inner loops take only contiguous operands. So the result is cut into tiles that fit the
// first-level cache, and an operand that is strided or broadcast within a tile is first packed.
#include <bit>

#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "cpu/runtime/buffers.h"
#include "cpu/runtime/threads.h"

namespace lamina::detail::cpu {
namespace {

constexpr std::size_t most_operands = 3;
constexpr std::int64_t tile_bytes = 8192;
// A row of this length repays a call of its own, which spares packing the rows of a slice together.
constexpr std::int64_t long_row = 128;
// A function from libm costs about as much as this many additions.
constexpr std::int64_t libm_work = 4;

struct alignas(cache_line) TileBuffer {
  std::byte bytes[tile_bytes];
};

struct Job {
  ElementwiseLoop loop;
  std::span<const Operand> inputs;
  const PlainNode& result;
  std::int64_t count;
  std::int64_t grain;
  std::int64_t tile_capacity;

  const PlainNode& input(std::size_t i) const { return plain(*inputs[i]); }
  bool matches_result(std::size_t i) const {
    return input(i).contiguous && count_of(input(i)) == count;
  }
};

void run_contiguous(const Job& job) {
  parallel_for(job.count, job.grain, [&](std::int64_t begin, std::int64_t end) {
    const void* operands[most_operands] = {};
    for (std::size_t i = 0; i < job.inputs.size(); ++i)
      operands[i] = job.input(i).data + begin * size_of(job.input(i).dtype);
    job.loop(job.result.data + begin * size_of(job.result.dtype), operands[0], operands[1],
             operands[2], end - begin);
  });
}

void run_as_one_tile(const Job& job) {
  TileBuffer buffers[most_operands];
  const void* operands[most_operands] = {};
  const int rank = rank_of(job.result);
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    const PlainNode& input = job.input(i);
    operands[i] = input.data;
    if (job.matches_result(i)) continue;
    Layout<2> layout;
    for (int axis = 0; axis < rank; ++axis)
      layout.push({extent_of(job.result, axis),
                   {job.result.strides[axis], broadcast_stride(input, axis, rank)}});
    copy_part(buffers[i].bytes, input.data, input.dtype, layout, 0, job.count);
    operands[i] = buffers[i].bytes;
  }
  job.loop(job.result.data, operands[0], operands[1], operands[2], job.count);
}

// A tile is up to `length` positions of the `cut` axis, with the whole of each axis after it.
struct Tiling {
  explicit Tiling(const Job& job) {
    const int rank = rank_of(job.result);
    for (int axis = 0; axis < rank; ++axis) {
      Axis<most_operands> next{extent_of(job.result, axis)};
      for (std::size_t i = 0; i < job.inputs.size(); ++i)
        next.strides[i] = broadcast_stride(job.input(i), axis, rank);
      layout.push(next);
    }
    cut = layout.rank() - 1;
    if (layout[cut].extent < long_row)
      while (cut > 0 && slab * layout[cut].extent <= job.tile_capacity)
        slab *= layout[cut--].extent;
    length = std::min(layout[cut].extent, job.tile_capacity / slab);
    tiles_per_cut = divide_up(layout[cut].extent, length);
  }

  std::int64_t tile_count() const {
    return layout.count() / (slab * layout[cut].extent) * tiles_per_cut;
  }

  // The strides of a packed tile of that length, and those of one operand.
  Layout<2> packing(std::size_t operand, std::int64_t tile_length) const {
    Layout<2> box;
    box.push({tile_length, {slab, layout[cut].strides[operand]}});
    std::int64_t stride = slab;
    for (int axis = cut + 1; axis < layout.rank(); ++axis) {
      stride /= layout[axis].extent;
      box.push({layout[axis].extent, {stride, layout[axis].strides[operand]}});
    }
    // The copy loop takes the last two axes, so one of those had better be long.
    if (box.rank() > 2 && box[0].extent > box.rows().extent) box.swap_axes(0, box.rank() - 2);
    return box;
  }

  Layout<most_operands> layout;
  int cut;
  std::int64_t slab = 1;  // the elements at one position of the cut axis
  std::int64_t length, tiles_per_cut;
};

// Supplies one operand's tiles to one thread.
class Feed {
 public:
  void open(const Tiling& tiling, std::size_t operand, const PlainNode& input) {
    tiling_ = &tiling;
    operand_ = operand;
    input_ = &input;
    full_tile_ = tiling.packing(operand, tiling.length);
    in_place_ = full_tile_.rank() <= 1 && full_tile_.columns().strides[1] == 1;
  }

  const void* tile(std::int64_t offset, std::int64_t length) {
    const std::byte* source = input_->data + offset * size_of(input_->dtype);
    if (in_place_) return source;
    // A broadcast operand shows the same tile again and again.
    if (source != packed_source_ || length > packed_length_) {
      if (length == tiling_->length) pack(source, full_tile_);
      else pack(source, tiling_->packing(operand_, length));
      packed_source_ = source;
      packed_length_ = length;
    }
    return buffer_.bytes;
  }

 private:
  void pack(const std::byte* source, const Layout<2>& box) {
    copy_part(buffer_.bytes, source, input_->dtype, box, 0, box.count());
  }

  TileBuffer buffer_;
  const Tiling* tiling_ = nullptr;
  std::size_t operand_ = 0;
  const PlainNode* input_ = nullptr;
  Layout<2> full_tile_;
  bool in_place_ = false;
  const std::byte* packed_source_ = nullptr;
  std::int64_t packed_length_ = 0;
};

void run_tiles(const Job& job, const Tiling& tiling, std::int64_t begin, std::int64_t end) {
  Feed feeds[most_operands];
  for (std::size_t i = 0; i < job.inputs.size(); ++i) feeds[i].open(tiling, i, job.input(i));

  const Axis<most_operands>& cut = tiling.layout[tiling.cut];
  const std::int64_t slab_bytes = tiling.slab * size_of(job.result.dtype);
  const std::int64_t first_line = begin / tiling.tiles_per_cut;
  Cursor line(tiling.layout, tiling.cut, first_line);
  std::int64_t start = begin % tiling.tiles_per_cut * tiling.length;
  std::byte* result = job.result.data + (first_line * cut.extent + start) * slab_bytes;

  for (std::int64_t tile = begin; tile < end; ++tile) {
    const std::int64_t length = std::min(tiling.length, cut.extent - start);
    const void* operands[most_operands] = {};
    for (std::size_t i = 0; i < job.inputs.size(); ++i)
      operands[i] = feeds[i].tile(line.offsets()[i] + start * cut.strides[i], length);
    job.loop(result, operands[0], operands[1], operands[2], length * tiling.slab);

    result += length * slab_bytes;
    start += length;
    if (start == cut.extent) {
      start = 0;
      line.advance();
    }
  }
}

void run_in_tiles(const Job& job) {
  const Tiling tiling(job);
  parallel_for(tiling.tile_count(), divide_up(job.grain, tiling.length * tiling.slab),
               [&](std::int64_t begin, std::int64_t end) { run_tiles(job, tiling, begin, end); });
}

}  // namespace

void elementwise(const Call& call, const PlainNode& result) {
  const DType dtype = call.inputs.back()->dtype();
  const Loops& loops = loops_for(dtype);
  const ElementwiseLoop loop = has_formula(call.primitive)
                                   ? loops.formulas[static_cast<std::size_t>(call.primitive)]
                                   : loops.convert_to[static_cast<std::size_t>(result.dtype)];
  if (!loop) fail_for_dtype(call.primitive, dtype);
  if (result.shape.empty() && call.primitive == Primitive::convert)
    return loop(result.data, plain(call.input(0)).data, nullptr, nullptr, 1);

  const bool is_costly = info_of(call.primitive).promotion == Promotion::to_float;
  const Job job{.loop = loop,
                .inputs = call.inputs,
                .result = result,
                .count = count_of(result),
                .grain = is_costly ? grain_for(libm_work) : work_per_thread,
                .tile_capacity = tile_bytes >> std::countr_zero(std::uint64_t(size_of(dtype)))};
  if (job.count == 0) return;

  bool all_match = true;
  for (std::size_t i = 0; i < job.inputs.size(); ++i)
    all_match = all_match && job.matches_result(i);
  if (all_match) run_contiguous(job);
  else if (job.count <= job.tile_capacity) run_as_one_tile(job);
  else run_in_tiles(job);
}

}  // namespace lamina::detail::cpu
