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
// The same for complex numbers and for integers, whose simple loop is closer to the others.
constexpr std::int64_t largest_simple_complex = 200, largest_simple_integers = 4096;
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

struct ProductShape {
  Matrix a, b;
  std::int64_t rows, depth, columns;

  std::int64_t work() const { return rows * depth * columns; }
  // How many adjacent elements of its matrix the vector loop would read at a time.
  std::int64_t vector_run() const {
    if (columns == 1) return a.column_stride == 1 ? depth : rows;
    return b.row_stride == 1 ? depth : columns;
  }
};

using LoopChoice = ProductLoop ProductLoops::*;

LoopChoice loop_for_reals(const ProductShape& p) {
  if (p.work() <= largest_simple_product) return &ProductLoops::simple;
  return p.rows == 1 || p.columns == 1 ? &ProductLoops::vector : &ProductLoops::blocked;
}

LoopChoice loop_for_complex(const ProductShape& p) {
  if (p.work() <= largest_simple_complex) return &ProductLoops::simple;
  if ((p.rows < panel / 2 || p.columns == 1) && p.vector_run() >= shortest_long_row)
    return &ProductLoops::vector;
  return p.rows > 1 && p.rows * p.columns > panel ? &ProductLoops::blocked : &ProductLoops::simple;
}

// Eigen has few vectors for integers. Along b's rows, the simple loop is three times as fast.
LoopChoice loop_for_integers(const ProductShape& p) {
  if (p.work() <= largest_simple_integers) return &ProductLoops::simple;
  if (p.b.column_stride == 1 && p.columns >= shortest_long_row)
    return p.rows >= panel && p.depth * p.columns >= largest_simple_integers
               ? &ProductLoops::blocked
               : &ProductLoops::simple;
  if (p.rows >= panel && p.columns > 1) return &ProductLoops::blocked;
  return std::max(p.rows, p.columns) >= 8 * panel ? &ProductLoops::vector : &ProductLoops::simple;
}

LoopChoice choose_loop(DType dtype, const ProductShape& p) {
  if (dtype == boolean) return &ProductLoops::simple;
  if (is_complex(dtype)) return loop_for_complex(p);
  return is_inexact(dtype) ? loop_for_reals(p) : loop_for_integers(p);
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
  if (loops.tiny[0][0] && depth <= tiny_extent && columns <= tiny_extent)
    return Multiplication(a, b, result, loops.tiny[depth - 1][columns - 1]).run(work);
  if (work >= smallest_blas_product &&
      Multiplication(a, b, result, nullptr).run_on_host_blas(result.dtype))
    return;
  const LoopChoice choice =
      choose_loop(result.dtype, {matrix_of(a), matrix_of(b), rows, depth, columns});
  if (choice == &ProductLoops::simple) return Multiplication(a, b, result, loops.simple).run(work);
  if (choice == &ProductLoops::vector) {
    const Tensor left = with_unit_stride(call.input(0)), right = with_unit_stride(call.input(1));
    return Multiplication(plain(left), plain(right), result, loops.vector).run(work);
  }
  const std::int64_t traffic = (rows + columns) * depth + rows * columns;
  Multiplication(a, b, result, loops.blocked).run(std::max(work / blocked_speedup, traffic));
}

}  // namespace lamina::detail::cpu
