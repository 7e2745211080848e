// cuSOLVER's dense routines, with LAPACK's conventions for their arguments. The
// arithmetic is the library's own, so what this tests is the mapping of the arguments.
#include <cusolverDn.h>

#include <vector>

#include "kernels/emulated_gpu/emulator.h"
#include "matrices/factorizations.h"

struct cusolverDnContext {
  int device;
  CUstream stream = nullptr;
};
struct cusolverDnParams {};

namespace emulated_gpu {
namespace {

using namespace lamina::detail;
using namespace lamina::detail::math;
using Complex = std::complex<double>;

constexpr std::size_t workspace_bytes = 64;

template <class T>
T* array_at(const void* data, Count count) {
  return static_cast<T*>(reach(data, count * sizeof(T), alignof(T)));
}

// A column-major matrix on the device.
struct Columns {
  const void* data;
  Count rows, columns, leading;

  template <class T>
  Runs<T> as() const {
    require(leading >= rows, "a leading dimension is too small");
    return {array_at<T>(data, leading * (columns - 1) + rows), leading, columns, rows};
  }
};

// The rows of the packed result. See Note [packed factors].
template <class T>
std::vector<std::vector<T>> packed(Primitive primitive, Runs<T> a, Count rows, Count columns) {
  const MatrixJob job{primitive, a.length, a.count, rows, columns, 1, true, false, false};
  std::vector<T> result(job.result_size()), work(job.work_size());
  for (Count i = 0; i < a.length; ++i)
    for (Count j = 0; j < a.count; ++j)
      (job.is_in_place() ? result[i * columns + j] : work[j * a.length + i]) = a[j][i];
  factorize<DirectRotations<T>>(job, result.data(), work.data());
  std::vector<std::vector<T>> all(rows);
  for (Count i = 0; i < rows; ++i)
    all[i].assign(&result[i * columns], &result[i * columns] + columns);
  return all;
}

cusolverStatus_t solver_status(const std::function<void()>& call) {
  return answer(call) == CUDA_SUCCESS ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_INVALID_VALUE;
}

// Queues routine(a), whose result is the status.
cusolverStatus_t start(cusolverDnHandle_t handle, cudaDataType type, Columns a, void* workspace,
                       int* status, auto routine) {
  return solver_status([&] {
    require(handle->device == current_device(), "the handle is another device's");
    require(type == CUDA_R_64F || type == CUDA_C_64F, "this type is not emulated");
    require(a.rows > 0 && a.columns > 0, "an empty matrix");
    enqueue(stream_of(handle->stream), [=] {
      array_at<char>(workspace, workspace_bytes);
      *array_at<int>(status, 1) =
          type == CUDA_R_64F ? routine(a.as<double>()) : routine(a.as<Complex>());
    });
  });
}

cusolverStatus_t give_sizes(std::size_t* on_device, std::size_t* on_host) {
  *on_device = workspace_bytes;
  *on_host = 0;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t form_q(cusolverDnHandle_t handle, cudaDataType type, Columns a, const void* tau,
                        void* work, int* status) {
  return start(handle, type, a, work, status, [tau]<class T>(Runs<T> q) {
    std::vector<T> v(q.count * q.length);
    for (Count j = 0; j < q.count; ++j)
      for (Count i = j; i < q.length; ++i) v[j * q.length + i] = i == j ? T(1) : q[j][i];
    multiply_reflections<T>({v.data(), q.length, q.count, q.length}, array_at<T>(tau, q.count), 0,
                            q);
    return 0;
  });
}

}  // namespace
}  // namespace emulated_gpu

using namespace emulated_gpu;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return solver_status([&] { *handle = new cusolverDnContext{current_device()}; });
}
cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* settings) {
  return solver_status([&] { *settings = new cusolverDnParams; });
}
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return solver_status([&] { handle->stream = stream; });
}

#define SIZES(name, ...)                                                                  \
  cusolverStatus_t name##_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, __VA_ARGS__, \
                                     cudaDataType, size_t* on_device, size_t* on_host) {  \
    return give_sizes(on_device, on_host);                                                \
  }
#define MATRIX cudaDataType, const void*, int64_t
SIZES(cusolverDnXgetrf, int64_t, int64_t, MATRIX)
SIZES(cusolverDnXpotrf, cublasFillMode_t, int64_t, MATRIX)
SIZES(cusolverDnXgeqrf, int64_t, int64_t, MATRIX, cudaDataType, const void*)
SIZES(cusolverDnXsyevd, cusolverEigMode_t, cublasFillMode_t, int64_t, MATRIX, cudaDataType,
      const void*)
SIZES(cusolverDnXgesvd, signed char, signed char, int64_t, int64_t, MATRIX, cudaDataType,
      const void*, MATRIX, MATRIX)

cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m,
                                  int64_t n, cudaDataType type, void* data, int64_t lda,
                                  int64_t* swaps, cudaDataType, void* work, size_t, void*, size_t,
                                  int* status) {
  return start(handle, type, {data, m, n, lda}, work, status, [=]<class T>(Runs<T> a) {
    const auto rows = packed(Primitive::lu, a, m, n + 1);
    for (Count i = 0; i < m; ++i) {
      for (Count j = 0; j < n; ++j) a[j][i] = rows[i][j];
      if (i < n) *array_at<Count>(swaps + i, 1) = static_cast<Count>(real_part(rows[i][n])) + 1;
    }
    return 0;
  });
}

// What follows a failed pivot is left as it was, and so is the other triangle.
cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t,
                                  cublasFillMode_t side, int64_t n, cudaDataType type, void* data,
                                  int64_t lda, cudaDataType, void* work, size_t, void*, size_t,
                                  int* status) {
  return start(handle, type, {data, n, n, lda}, work, status, [=]<class T>(Runs<T> a) {
    require(side == CUBLAS_FILL_MODE_LOWER, "this triangle is not emulated");
    for (Count j = 0; j < n; ++j) {
      for (Count k = 0; k < j; ++k) subtract_scaled(a[j] + j, conjugate(a[k][j]), a[k] + j, n - j);
      if (!(real_part(a[j][j]) > 0)) return static_cast<int>(j + 1);
      a[j][j] = root(real_part(a[j][j]));
      divide_run(a[j] + j + 1, n - j - 1, a[j][j]);
    }
    return 0;
  });
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m,
                                  int64_t n, cudaDataType type, void* data, int64_t lda,
                                  cudaDataType, void* tau, cudaDataType, void* work, size_t, void*,
                                  size_t, int* status) {
  return start(handle, type, {data, m, n, lda}, work, status, [=]<class T>(Runs<T> a) {
    T* const scales = array_at<T>(tau, n);
    for (Count j = 0; j < n; ++j) {  // unlike Lamina's own, it swaps no rows
      const double diagonal = make_reflection(a[j] + j, m - j, scales[j]);
      for (Count i = j + 1; i < n; ++i) reflect(a[j] + j, conjugate(scales[j]), a[i] + j, m - j);
      a[j][j] = diagonal;
    }
    return 0;
  });
}

#define FORM_Q(name, T, type)                                                                      \
  cusolverStatus_t name##_bufferSize(cusolverDnHandle_t, int, int, int, const T*, int, const T*,   \
                                     int* length) {                                                \
    *length = workspace_bytes / sizeof(T);                                                         \
    return CUSOLVER_STATUS_SUCCESS;                                                                \
  }                                                                                                \
  cusolverStatus_t name(cusolverDnHandle_t handle, int m, int n, int, T* a, int lda, const T* tau, \
                        T* work, int, int* status) {                                               \
    return form_q(handle, type, {a, m, n, lda}, tau, work, status);                                \
  }
FORM_Q(cusolverDnDorgqr, double, CUDA_R_64F)
FORM_Q(cusolverDnZungqr, cuDoubleComplex, CUDA_C_64F)

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t,
                                  cusolverEigMode_t mode, cublasFillMode_t side, int64_t n,
                                  cudaDataType type, void* data, int64_t lda, cudaDataType,
                                  void* values, cudaDataType, void* work, size_t, void*, size_t,
                                  int* status) {
  return start(handle, type, {data, n, n, lda}, work, status, [=]<class T>(Runs<T> a) {
    require(side == CUBLAS_FILL_MODE_LOWER, "this triangle is not emulated");
    const auto rows = packed(Primitive::eigh, a, n, 1 + n);
    require(rows[0][0] == rows[0][0], "an iteration was given NaN");
    for (Count j = 0; j < n; ++j) {
      array_at<double>(values, n)[j] = real_part(rows[j][0]);
      if (mode == CUSOLVER_EIG_MODE_VECTOR) std::copy_n(&rows[j][1], n, a[j]);
    }
    return 0;
  });
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t, signed char of_u,
                                  signed char of_vh, int64_t m, int64_t n, cudaDataType type,
                                  void* data, int64_t lda, cudaDataType, void* values, cudaDataType,
                                  void* u, int64_t ldu, cudaDataType, void* vh, int64_t ldvh,
                                  cudaDataType, void* work, size_t, void*, size_t, int* status) {
  return start(handle, type, {data, m, n, lda}, work, status, [=]<class T>(Runs<T> a) {
    require(m >= n && ldu >= m && of_u == of_vh && (of_u == 'S' || of_u == 'N'),
            "cuSOLVER does not take this shape or job");
    const auto rows = packed(Primitive::svd, a, n, 1 + m + n);
    require(rows[0][0] == rows[0][0], "an iteration was given NaN");
    for (Count i = 0; i < n; ++i) {
      array_at<double>(values, n)[i] = real_part(rows[i][0]);
      if (of_u == 'N') continue;
      std::copy_n(&rows[i][1], m, Columns{u, m, n, ldu}.as<T>()[i]);
      for (Count j = 0; j < n; ++j) Columns{vh, n, n, ldvh}.as<T>()[j][i] = rows[i][1 + m + j];
    }
    return 0;
  });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
