// Chooses a loop for the matrices' sizes, and shares out the batch, or else each product.
#include <lamina/cpu.h>

#include <cstring>

#include "cpu/host_blas.h"
#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/math/simple_product.h"
#include "cpu/runtime/threads.h"
#include "tensor/views.h"

namespace lamina::detail::cpu {
namespace {

// Up to this many multiplications, a simple product is done before another is set up.
constexpr std::int64_t largest_simple_product = 64;
// The same for the dtypes that have only the blocked loop. With long rows of integers, the simple
// loop keeps up until b has this many elements, and leaves the first-level cache.
constexpr std::int64_t smallest_complex_blocks = 200, smallest_integer_blocks = 4096;
// Below this many, a call of BLAS costs more than it saves.
constexpr std::int64_t smallest_blas_product = 4096;
// A blocked product does this many multiplications in the time of an elementwise addition.
constexpr std::int64_t blocked_speedup = 8;
// A thread's part of a product is a multiple of this many rows or columns, to fill whole panels.
constexpr std::int64_t panel = 8;

// An axis of extent 1 is given a stride of 1, which suits every loop.
Matrix matrix_of(const PlainNode& node) {
  const int rank = rank_of(node);
  const auto stride = [&](int axis) { return extent_of(node, axis) == 1 ? 1 : node.strides[axis]; };
  return {node.data, stride(rank - 2), stride(rank - 1)};
}

// The operand, or a copy whose matrices have 1 as their least stride.
Tensor with_unit_stride(const Tensor& operand) {
  const Matrix matrix = matrix_of(plain(operand));
  if (std::min(matrix.row_stride, matrix.column_stride) == 1) return operand;
  const View view = view_of(operand);
  View distinct = without_repeats(view);
  for (const int axis : {view.rank() - 2, view.rank() - 1})
    distinct.extents[axis] = view.extents[axis];
  return copy_of(distinct);
}

// Whether the simple loop would lose to one that has to be set up. Complex numbers and integers
// have no loop for thin products, so theirs must fill much of a tile, and reuse what they pack.
bool repays_setting_up(DType dtype, const Matrix& b, std::int64_t rows, std::int64_t depth,
                       std::int64_t columns) {
  const std::int64_t work = rows * depth * columns;
  if (is_complex(dtype))
    return work >= smallest_complex_blocks && rows >= panel / 2 && rows * columns >= 2 * panel;
  if (is_inexact(dtype)) return work > largest_simple_product;
  if (b.column_stride == 1 && columns >= shortest_long_row)
    return rows >= 2 * panel && depth * columns >= smallest_integer_blocks;
  return work >= smallest_integer_blocks && rows >= panel && columns > 1;
}

class Multiplication {
 public:
  Multiplication(const PlainNode& a, const PlainNode& b, const PlainNode& result, ProductLoop loop)
      : loop_(loop), size_(size_of(result.dtype)) {
    const int rank = rank_of(result);
    const std::int64_t columns = extent_of(result, rank - 1);
    first_ = {result.data,
              columns,
              matrix_of(a),
              matrix_of(b),
              extent_of(result, rank - 2),
              extent_of(a, rank - 1),
              columns};
    for (int axis = 0; axis < rank - 2; ++axis)
      batch_.push({extent_of(result, axis),
                   {result.strides[axis], broadcast_stride(a, axis, rank),
                    broadcast_stride(b, axis, rank)}});
  }

  // `work` is the cost of one product, in additions of elements.
  void run(std::int64_t work) const {
    // With few large products, sharing out the batch would leave threads idle.
    if (work >= 2 * work_per_thread && batch_.count() % num_threads() != 0 &&
        batch_.count() < 8 * num_threads())
      return share_each_product(work);
    parallel_for(batch_.count(), grain_for(work),
                 [&](std::int64_t begin, std::int64_t end) { run_members(first_, begin, end); });
  }

  // The host's BLAS has threads of its own. Returns whether it took the products.
  bool run_on_host_blas(DType dtype) {
    loop_ = host_product(dtype, first_);
    if (loop_) run_members(first_, 0, batch_.count());
    return loop_ != nullptr;
  }

 private:
  void run_members(const Product& first, std::int64_t begin, std::int64_t end) const {
    for_each_row(batch_, begin, end, [&](const Offsets<3>& offsets, const Axis<3>& members) {
      Product product = first;
      product.result += offsets[0] * size_;
      product.a.data += offsets[1] * size_;
      product.b.data += offsets[2] * size_;
      loop_(product, members);
    });
  }

  // Along the result's longer side, because every thread reads all of the other operand.
  void share_each_product(std::int64_t work) const {
    const bool by_rows = first_.rows >= first_.columns || first_.columns <= tiny_extent;
    const std::int64_t length = by_rows ? first_.rows : first_.columns;
    const std::int64_t panels = divide_up(length, panel);
    parallel_for(panels, grain_for(work / panels), [&](std::int64_t begin, std::int64_t end) {
      const std::int64_t start = begin * panel, count = std::min(end * panel, length) - start;
      Product part = first_;
      if (by_rows) {
        part.rows = count;
        part.result += start * part.result_stride * size_;
        part.a.data += start * part.a.row_stride * size_;
      } else {
        part.columns = count;
        part.result += start * size_;
        part.b.data += start * part.b.column_stride * size_;
      }
      run_members(part, 0, batch_.count());
    });
  }

  ProductLoop loop_;
  std::int64_t size_;
  Product first_;
  Layout<3> batch_;
};

}  // namespace

void matmul(const Call& call, const PlainNode& result) {
  const ProductLoops& loops = loops_for(result.dtype).matmul;
  if (!loops.simple) fail_for_dtype(call.primitive, result.dtype);
  const PlainNode &a = plain(call.input(0)), &b = plain(call.input(1));
  const int rank = rank_of(result);
  const std::int64_t rows = extent_of(result, rank - 2), columns = extent_of(result, rank - 1);
  const std::int64_t depth = extent_of(a, rank - 1);
  if (count_of(result) == 0) return;
  if (depth == 0) {
    std::memset(result.data, 0, count_of(result) * size_of(result.dtype));
    return;
  }

  const std::int64_t work = (Dim(rows * columns) * depth).value();
  if (loops.vector && depth <= tiny_extent && columns <= tiny_extent)
    return Multiplication(a, b, result, loops.tiny[depth - 1][columns - 1]).run(work);
  if (work >= smallest_blas_product &&
      Multiplication(a, b, result, nullptr).run_on_host_blas(result.dtype))
    return;
  if (!loops.blocked || !repays_setting_up(result.dtype, matrix_of(b), rows, depth, columns))
    return Multiplication(a, b, result, loops.simple).run(work);
  if (loops.vector && (rows == 1 || columns == 1)) {
    const Tensor left = with_unit_stride(call.input(0)), right = with_unit_stride(call.input(1));
    return Multiplication(plain(left), plain(right), result, loops.vector).run(work);
  }
  const std::int64_t traffic = (rows + columns) * depth + rows * columns;
  Multiplication(a, b, result, loops.blocked).run(std::max(work / blocked_speedup, traffic));
}

}  // namespace lamina::detail::cpu
