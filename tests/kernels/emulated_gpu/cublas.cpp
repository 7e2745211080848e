// cuBLAS's batched product and triangular solve, as plain column-major loops that check their
// arguments as cuBLAS does.
#include <cublas_v2.h>

#include <algorithm>
#include <complex>

#include "kernels/emulated_gpu/emulator.h"

struct cublasContext {
  int device;
  CUstream stream = nullptr;
};

namespace emulated_gpu {
namespace {

struct Matrices {
  const void* data;
  cublasOperation_t operation;
  std::int64_t leading, batch_stride;

  // For op(matrix) of that shape.
  void check(std::int64_t rows, std::int64_t columns) const {
    require(leading >= std::max<std::int64_t>(1, operation == CUBLAS_OP_N ? rows : columns),
            "a leading dimension is too small");
    require(operation == CUBLAS_OP_N || operation == CUBLAS_OP_T, "this operation is not emulated");
    require(batch_stride >= 0, "a negative batch stride");
  }

  template <class T>
  T& at(std::int64_t member, std::int64_t row, std::int64_t column) const {
    if (operation != CUBLAS_OP_N) std::swap(row, column);
    return *static_cast<T*>(
        reach(static_cast<const T*>(data) + member * batch_stride + column * leading + row,
              sizeof(T), sizeof(T)));
  }
};

struct Product {
  std::int64_t m, n, k, batch;
  Matrices a, b, c;
  const void *alpha, *beta;
};

// The factors are the host's, and are read at once. With a beta of 0, c is not read.
template <class T>
std::function<void()> task_for(const Product& p) {
  return [p, alpha = *static_cast<const T*>(p.alpha), beta = *static_cast<const T*>(p.beta)] {
    for (std::int64_t member = 0; member < p.batch; ++member) {
      for (std::int64_t j = 0; j < p.n; ++j) {
        for (std::int64_t i = 0; i < p.m; ++i) {
          T total = 0;
          for (std::int64_t l = 0; l < p.k; ++l)
            total += p.a.at<T>(member, i, l) * p.b.at<T>(member, l, j);
          T& result = p.c.at<T>(member, i, j);
          result = beta == T(0) ? alpha * total : alpha * total + beta * result;
        }
      }
    }
  };
}

std::function<void()> task_for(const Product& product, cudaDataType type,
                               cublasComputeType_t compute) {
  const bool is_single = type == CUDA_R_32F || type == CUDA_C_32F;
  require(compute == (is_single ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F),
          "the compute type is not the matrices' own");
  switch (type) {
    case CUDA_R_32F: return task_for<float>(product);
    case CUDA_R_64F: return task_for<double>(product);
    case CUDA_C_32F: return task_for<std::complex<float>>(product);
    case CUDA_C_64F: return task_for<std::complex<double>>(product);
    default: throw Refusal(CUDA_ERROR_INVALID_VALUE, "this type is not emulated");
  }
}

cublasStatus_t status_of(const std::function<void()>& call) {
  const CUresult result = answer(call);
  if (result == CUDA_SUCCESS) return CUBLAS_STATUS_SUCCESS;
  return result == CUDA_ERROR_INVALID_VALUE ? CUBLAS_STATUS_INVALID_VALUE
                                            : CUBLAS_STATUS_EXECUTION_FAILED;
}

// Solves x op(a) = b, for an m × n matrix b.
template <class T>
cublasStatus_t solve_on_right(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                              cublasDiagType_t diagonal, std::int64_t m, std::int64_t n,
                              const void* alpha, const Matrices& a, const Matrices& b) {
  return status_of([&] {
    require(side == CUBLAS_SIDE_RIGHT && *static_cast<const T*>(alpha) == T(1),
            "this side or factor is not emulated");
    a.check(n, n);
    b.check(m, n);
    const bool is_upper = (fill == CUBLAS_FILL_MODE_UPPER) == (a.operation == CUBLAS_OP_N);
    enqueue(stream_of(handle->stream), [=] {
      const auto in_turn = [&](std::int64_t step) { return is_upper ? step : n - 1 - step; };
      for (std::int64_t i = 0; i < m; ++i) {
        for (std::int64_t step = 0; step < n; ++step) {
          T& x = b.at<T>(0, i, in_turn(step));
          for (std::int64_t done = 0; done < step; ++done)
            x -= b.at<T>(0, i, in_turn(done)) * a.at<T>(0, in_turn(done), in_turn(step));
          if (diagonal == CUBLAS_DIAG_NON_UNIT) x /= a.at<T>(0, in_turn(step), in_turn(step));
        }
      }
    });
  });
}

}  // namespace
}  // namespace emulated_gpu

using namespace emulated_gpu;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  const char* reason = nullptr;
  cuGetErrorString(CUDA_ERROR_UNKNOWN, &reason);
  return reason;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return status_of([&] { *handle = new cublasContext{current_device()}; });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return status_of([&] { handle->stream = stream; });
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int64_t m, int64_t n,
    int64_t k, const void* alpha, const void* a, cudaDataType type, int64_t lda, long long stride_a,
    const void* b, cudaDataType type_b, int64_t ldb, long long stride_b, const void* beta, void* c,
    cudaDataType type_c, int64_t ldc, long long stride_c, int64_t batch,
    cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  return status_of([&] {
    const Product product{m,
                          n,
                          k,
                          batch,
                          {a, op_a, lda, stride_a},
                          {b, op_b, ldb, stride_b},
                          {c, CUBLAS_OP_N, ldc, stride_c},
                          alpha,
                          beta};
    require(handle->device == current_device(), "the handle is another device's");
    require(m >= 0 && n >= 0 && k >= 0 && batch >= 0, "a negative size");
    require(type == type_b && type == type_c, "mixed types");
    require(batch <= 1 || stride_c >= ldc * (n - 1) + m, "the results overlap");
    product.a.check(m, k);
    product.b.check(k, n);
    product.c.check(m, n);
    enqueue(stream_of(handle->stream), task_for(product, type, compute));
  });
}

#define TRSM(name, T, Host)                                                                        \
  cublasStatus_t name(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,         \
                      cublasOperation_t operation, cublasDiagType_t diagonal, int64_t m,           \
                      int64_t n, const T* alpha, const T* a, int64_t lda, T* b, int64_t ldb) {     \
    return solve_on_right<Host>(handle, side, fill, diagonal, m, n, alpha, {a, operation, lda, 0}, \
                                {b, CUBLAS_OP_N, ldb, 0});                                         \
  }
TRSM(cublasDtrsm_64, double, double)
TRSM(cublasZtrsm_64, cuDoubleComplex, std::complex<double>)

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
