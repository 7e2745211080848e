// Products: on our own kernel if they are tiny or thin, and otherwise through cuBLAS.
#include <optional>

#include "cuda/launches.h"
#include "cuda/runtime/cublas.h"
#include "tensor/views.h"

namespace lamina::detail::cuda {
namespace {

// Up to these, a product is limited by memory, and cuBLAS's tiles would be mostly empty.
constexpr std::int64_t thin_depth = 4, tiny_work = 512;

struct Extents {
  std::int64_t rows, depth, columns;
};

void multiply_by_elements(const Turn& turn, const PlainNode& a, const PlainNode& b,
                          const PlainNode& result) {
  const int rank = rank_of(result), row = rank - 2, column = rank - 1;
  Layout<3> elements;
  for (int axis = 0; axis < rank; ++axis)
    elements.push({extent_of(result, axis),
                   {result.strides[axis], axis == column ? 0 : broadcast_stride(a, axis, rank),
                    axis == row ? 0 : broadcast_stride(b, axis, rank)}});
  const Axis<3> depth{extent_of(a, column), {0, a.strides[column], b.strides[row]}};
  turn.launch("product", result.dtype, elements.count(),
              ProductArguments{walk_of(elements), depth, a.data, b.data, result.data});
}

// The transposes of the view's matrices as a BLAS operand, if their strides allow.
std::optional<BlasOperand> transposed_for_blas(const View& view) {
  const int row = view.rank() - 2, column = view.rank() - 1;
  Layout<1> batch;
  for (int axis = 0; axis < row; ++axis) batch.push({view.extents[axis], {view.strides[axis]}});
  const std::int64_t batch_stride = batch.columns().strides[0];
  if (batch.rank() > 1 || batch_stride < 0) return std::nullopt;
  // The stride of an axis of extent 1 means nothing, but BLAS checks it.
  for (const auto& [fast, slow] : {std::pair{column, row}, std::pair{row, column}}) {
    const std::int64_t leading = view.extents[slow] == 1 ? view.extents[fast] : view.strides[slow];
    if ((view.extents[fast] == 1 || view.strides[fast] == 1) && leading >= view.extents[fast])
      return BlasOperand{view.data, fast == row, leading, batch_stride};
  }
  return std::nullopt;
}

// An operand with the result's batch axes, copied if BLAS cannot read it where it is.
class BlasInput {
 public:
  BlasInput(const Turn& turn, const Tensor& tensor, const PlainNode& result) {
    View view = view_of(tensor);
    Integers extents = view.extents;
    for (int axis = 0; axis < view.rank() - 2; ++axis) extents[axis] = extent_of(result, axis);
    view = expanded(view, extents);
    if (const std::optional<BlasOperand> in_place = transposed_for_blas(view)) {
      operand = *in_place;
      return;
    }
    const View packed = packed_like(
        view, copy_.emplace(turn, view.count() * size_of(view.dtype)).data(), view.device);
    copy_on_device(turn, view, packed);
    operand = {packed.data, false, extents.back(), extents[extents.size() - 2] * extents.back()};
  }

  BlasOperand operand{};

 private:
  std::optional<Workspace> copy_;
};

}  // namespace

void matmul(const Turn& turn, const Call& call, const PlainNode& result) {
  if (count_of(result) == 0) return;
  const Extents size{call.input(0).size(-2), call.input(0).size(-1), call.input(1).size(-1)};
  if (!is_inexact(result.dtype) || size.depth <= thin_depth ||
      size.rows * size.columns <= tiny_work / size.depth)
    return multiply_by_elements(turn, plain(call.input(0)), plain(call.input(1)), result);

  // A row-major a b is the column-major bᵀ aᵀ.
  const BlasInput a(turn, call.input(0), result), b(turn, call.input(1), result);
  multiply_with_cublas(
      turn, {result.dtype, size.columns, size.rows, size.depth,
             count_of(result) / (size.rows * size.columns), b.operand, a.operand, result.data});
}

}  // namespace lamina::detail::cuda
