// Factorisations: on our own kernel if the matrices are small, and otherwise through cuSOLVER.
#include "cuda/launches.h"
#include "cuda/runtime/cublas.h"
#include "cuda/runtime/cusolver.h"
#include "tensor/views.h"

namespace lamina::detail::cuda {
namespace {

// A thread's time grows with the cube of the side, and cuSOLVER's with the number of matrices.
bool takes_a_thread_each(const MatrixJob& job) {
  constexpr std::int64_t work_of_a_library_call = 512, most_work_for_a_thread = 1 << 18;
  if (job.primitive == Primitive::swap_order || job.columns == 0) return true;
  const std::int64_t work =
      job.rows * job.columns * (job.primitive == Primitive::substitute ? 1 : job.columns);
  return work <= std::min(work_of_a_library_call * job.members, most_work_for_a_thread);
}

// An array for each member, on the device.
template <class T>
class PerMember {
 public:
  PerMember(const Turn& turn, const MatrixJob& job, std::int64_t length,
            std::int64_t size = sizeof(T))
      : stride_(length * size / static_cast<std::int64_t>(sizeof(T))),
        memory_(turn, job.members * length * size) {}
  T* operator[](std::int64_t member) const { return memory_.data<T>() + member * stride_; }

 private:
  std::int64_t stride_;
  Workspace memory_;
};

void clear(const Turn& turn, int* flags, std::int64_t count) {
  int zero = 0;
  copy_on_device(turn, {reinterpret_cast<std::byte*>(&zero), int32, Device::cpu(), {count}, {0}},
                 {reinterpret_cast<std::byte*>(flags), int32, turn.gpu().device, {count}, {1}});
}

// cuSOLVER's matrices are column-major, so it sees each row of the result as a column.
void factorize_with_cusolver(const Turn& turn, const MatrixJob& job, const View& input,
                             const View& result) {
  const std::int64_t m = job.rows, n = job.columns, size = size_of(result.dtype),
                     width = job.result_columns;
  const bool is_lu = job.primitive == Primitive::lu,
             is_cholesky = job.primitive == Primitive::cholesky;
  const std::int64_t work_size = is_lu ? m * n : job.work_size();
  const PerMember<std::byte> work(turn, job, work_size, size);
  const PerMember<int> statuses(turn, job, 1), not_finite(turn, job, 1);
  const PerMember<std::int64_t> swaps(turn, job, is_lu ? n : 0);
  const PerMember<double> values(turn, job, n);
  const FactorArguments arguments{job,           result.data, work[0],  statuses[0],
                                  not_finite[0], swaps[0],    values[0]};
  const View a = is_cholesky ? result : by_columns(result, work[0], m, n, work_size);
  copy_on_device(turn, input, a);

  const Cusolver solver(turn, result.dtype);
  const auto after_input = [&](std::int64_t member) { return work[member] + m * n * size; };
  const auto rows_of_result = [&](std::int64_t member) {
    return result.data + member * job.result_size() * size;
  };
  const auto for_members = [&](const auto& solve) {
    for (std::int64_t member = 0; member < job.members; ++member) solve(member);
  };
  if (is_lu) {
    for_members([&](std::int64_t i) { solver.getrf({work[i], m, n}, swaps[i], statuses[i]); });
    copy_on_device(turn, a, columns_of(result, 0, n));
  } else if (is_cholesky) {
    for_members([&](std::int64_t i) { solver.potrf({rows_of_result(i), n, n}, statuses[i]); });
  } else if (job.primitive == Primitive::qr) {
    for_members([&](std::int64_t i) {
      solver.geqrf({work[i], m, n}, after_input(i), statuses[i]);
    });
    copy_on_device(turn, transposed(columns_of(transposed(a), 0, n)), columns_of(result, m, n));
    for_members([&](std::int64_t i) {
      solver.orgqr({work[i], m, n}, after_input(i), statuses[i]);
    });
    copy_on_device(turn, transposed(a), columns_of(result, 0, m));
  } else {
    clear(turn, not_finite[0], job.members);
    turn.launch("screen", result.dtype, job.members * m * n, arguments);
    if (job.primitive == Primitive::eigh) {
      for_members([&](std::int64_t i) {
        solver.syevd({work[i], n, n}, job.has_vectors, values[i], statuses[i]);
      });
      if (job.has_vectors) copy_on_device(turn, transposed(a), columns_of(result, 1, n));
    } else {
      for_members([&](std::int64_t i) {
        solver.gesvd({work[i], m, n}, values[i],
                     job.has_vectors ? rows_of_result(i) + size : nullptr, std::max(width, m),
                     after_input(i), statuses[i]);
      });
      if (job.has_vectors)
        copy_on_device(turn, by_columns(result, after_input(0), n, n, work_size),
                       columns_of(result, 1 + m, n));
    }
  }
  turn.launch("pack_factors", result.dtype, job.members * job.result_size(), arguments);
}

}  // namespace

void factorize(const Turn& turn, const Call& call, const Tensor& result) {
  const MatrixJob job = job_of(call, plain(result));
  if (job.members == 0) return;
  const View packed = view_of(result), input = with_batch_of(packed, call.input(0));
  const bool is_system = call.primitive == Primitive::substitute;
  if (!is_system && !takes_a_thread_each(job))
    return factorize_with_cusolver(turn, job, input, packed);

  const std::int64_t size = size_of(packed.dtype);
  const PerMember<std::byte> work(turn, job, job.work_size(), size);
  copy_on_device(turn, input, input_place(job, packed, work[0]));
  const FactorArguments arguments{job, packed.data, work[0]};
  if (!is_system) return turn.launch("factorize", packed.dtype, job.members, arguments);

  copy_on_device(turn, with_batch_of(packed, call.input(1)), packed);
  if (takes_a_thread_each(job))
    return turn.launch("substitute", packed.dtype, job.members * job.result_columns, arguments);
  for (std::int64_t i = 0; i < job.members; ++i)
    substitute_with_cublas(
        turn, {packed.dtype, job.rows, job.result_columns, job.is_upper, job.is_unit, work[i],
               packed.data + i * job.result_size() * size});
}

}  // namespace lamina::detail::cuda
