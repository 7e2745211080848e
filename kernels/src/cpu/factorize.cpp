// Shares out a batch of factorisations. A large real elimination is halved until its blocks are
// small, so that nearly all of its work is products.
#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/runtime/buffers.h"
#include "cpu/runtime/threads.h"
#include "matrices/elimination.h"

namespace lamina::detail::cpu {
namespace {

// Blocks are cut at multiples of this, which fill the product's tiles.
constexpr std::int64_t block_unit = 8;

class Elimination {
 public:
  explicit Elimination(DType dtype)
      : loops_(loops_for(dtype).factors),
        product_(is_complex(dtype) ? nullptr : loops_for(dtype).matmul.blocked),
        size_(size_of(dtype)) {}

  void lu(const Rows& a, std::int64_t first, std::int64_t last) const {
    const std::int64_t pivots = std::min(last, a.count) - first;
    if (!product_ || last - first <= block_unit) return loops_.eliminate(a, first, last);
    const std::int64_t middle = first + (pivots <= block_unit ? pivots : half_of(pivots));
    lu(a, first, middle);
    const Rows beside = block(a, first, middle - first, middle, last - middle);
    substitute(matrix_at(a, first, first), false, true, beside);
    if (middle == a.count) return;
    subtract(block(a, middle, a.count - middle, middle, last - middle), matrix_at(a, middle, first),
             beside);
    lu(a, middle, last);
  }

  void cholesky(const Rows& a) const {
    if (!product_ || a.count <= 2 * block_unit) return loops_.factor_positive_definite(a);
    const std::int64_t half = half_of(a.count), rest = a.count - half;
    const Rows beside = block(a, 0, half, half, rest), below = block(a, half, rest, half, rest);
    cholesky(block(a, 0, half, 0, half));
    substitute({a.data, 1, a.stride}, false, false, beside);
    subtract_gram(below, beside);
    cholesky(below);
    for (std::int64_t i = half; i < a.count; ++i)
      std::fill_n(matrix_place(a, i, 0), half * size_, std::byte{});
  }

  void substitute(const Matrix& a, bool is_upper, bool is_unit, const Rows& b) const {
    if (!product_ || b.count <= block_unit || b.length == 1)
      return loops_.substitute(a, is_upper, is_unit, b);
    const std::int64_t half = half_of(b.count);
    const std::int64_t starts[] = {0, half}, counts[] = {half, b.count - half};
    const auto part = [&](int i) { return block(b, starts[i], counts[i], 0, b.length); };
    const auto quarter = [&](int i, int j) {
      return Matrix{a.data + (starts[i] * a.row_stride + starts[j] * a.column_stride) * size_,
                    a.row_stride, a.column_stride};
    };
    const int first = is_upper ? 1 : 0, second = 1 - first;
    substitute(quarter(first, first), is_upper, is_unit, part(first));
    subtract(part(second), quarter(second, first), part(first));
    substitute(quarter(second, second), is_upper, is_unit, part(second));
  }

 private:
  static std::int64_t half_of(std::int64_t count) {
    return divide_up(count / 2, block_unit) * block_unit;
  }

  std::byte* matrix_place(const Rows& a, std::int64_t row, std::int64_t column) const {
    return a.data + (row * a.stride + column) * size_;
  }
  Matrix matrix_at(const Rows& a, std::int64_t row, std::int64_t column) const {
    return {matrix_place(a, row, column), a.stride, 1};
  }
  Rows block(const Rows& a, std::int64_t row, std::int64_t rows, std::int64_t column,
             std::int64_t columns) const {
    return {matrix_place(a, row, column), a.stride, rows, columns};
  }

  // c -= a b
  void subtract(const Rows& c, const Matrix& a, const Rows& b) const {
    const std::int64_t bands = divide_up(c.count, block_unit);
    parallel_for(bands, std::max<std::int64_t>(grain_for(b.count * b.length), 4),
                 [&](std::int64_t begin, std::int64_t end) {
                   const std::int64_t row = begin * block_unit,
                                      rows = std::min(end * block_unit, c.count) - row;
                   product_({matrix_place(c, row, 0),
                             c.stride,
                             {a.data + row * a.row_stride * size_, a.row_stride, a.column_stride},
                             matrix_at(b, 0, 0),
                             rows,
                             b.count,
                             c.length,
                             true},
                            {1, {}});
                 });
  }

  // c -= bᵀ b, on and above the diagonal at least.
  void subtract_gram(const Rows& c, const Rows& b) const {
    if (c.count <= 8 * block_unit) return subtract(c, {b.data, 1, b.stride}, b);
    const std::int64_t half = half_of(c.count), rest = c.count - half;
    const Rows right = block(b, 0, b.count, half, rest);
    subtract_gram(block(c, 0, half, 0, half), block(b, 0, b.count, 0, half));
    subtract(block(c, 0, half, half, rest), {b.data, 1, b.stride}, right);
    subtract_gram(block(c, half, rest, half, rest), right);
  }

  const FactorLoops& loops_;
  ProductLoop product_;  // null for complex numbers, as subtract_gram does not conjugate
  std::int64_t size_;
};

// The triangles are read where they are.
void solve_triangles(const Call& call, const MatrixJob& job, const View& result) {
  copy(with_batch_of(result, call.input(1)), result);
  const View a = with_batch_of(result, call.input(0));
  const int row = a.rank() - 2;
  Layout<1> batch;
  for (int axis = 0; axis < row; ++axis) batch.push({a.extents[axis], {a.strides[axis]}});
  const std::int64_t size = size_of(result.dtype);
  const Elimination elimination(result.dtype);
  parallel_for(job.members, grain_for(job.rows * job.result_size()),
               [&](std::int64_t begin, std::int64_t end) {
                 Cursor<1> member(batch, batch.rank(), begin);
                 for (std::int64_t i = begin; i < end; ++i, member.advance())
                   elimination.substitute(
                       {a.data + member.offsets()[0] * size, a.strides[row], a.strides[row + 1]},
                       job.is_upper, job.is_unit,
                       {result.data + i * job.result_size() * size, job.result_columns, job.rows,
                        job.result_columns});
               });
}

}  // namespace

void factorize(const Call& call, const PlainNode& result) {
  const FactorLoops& loops = loops_for(result.dtype).factors;
  if (!loops.factorize) fail_for_dtype(call.primitive, result.dtype);
  const MatrixJob job = job_of(call, result);
  if (job.members == 0) return;
  const View packed{result.data, result.dtype, Device::cpu(), extents_of(result.shape),
                    row_major_strides(extents_of(result.shape))};
  if (call.primitive == Primitive::substitute) return solve_triangles(call, job, packed);

  const std::int64_t size = size_of(result.dtype);
  const Scratch work((Dim(job.members) * job.work_size() * size).value());
  copy(view_of(call.input(0)), input_place(job, packed, work.data()));
  const Elimination elimination(result.dtype);
  parallel_for(job.members, grain_for(job.rows * job.columns * job.columns),
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t i = begin; i < end; ++i) {
                   const Rows a{packed.data + i * job.result_size() * size, job.result_columns,
                                job.rows, job.columns};
                   if (call.primitive == Primitive::cholesky) {
                     elimination.cholesky(a);
                   } else if (call.primitive == Primitive::lu && result.dtype == float64) {
                     elimination.lu(a, 0, job.columns);
                     note_unswapped_rows(Runs<double>{reinterpret_cast<double*>(a.data), a.stride,
                                                      a.count, a.length});
                   } else {
                     loops.factorize(job, a.data, work.data() + i * job.work_size() * size);
                   }
                 }
               });
}

}  // namespace lamina::detail::cpu
