#include "cuda/runtime/cublas.h"

#include <cublas_v2.h>

#include <complex>

#include "tensor/dtypes.h"

#define LAMINA_CUBLAS_FILE "libcublas.so." LAMINA_EXPANDED(CUBLAS_VER_MAJOR)

namespace lamina::detail::cuda {
namespace {

struct Cublas : SharedLibrary {
  Cublas()
      : SharedLibrary("cuBLAS", {LAMINA_CUBLAS_FILE, LAMINA_CUBLAS_FOLDER "/" LAMINA_CUBLAS_FILE}) {
  }

  void check(cublasStatus_t status, const char* action) const {
    if (status != CUBLAS_STATUS_SUCCESS)
      fail<DeviceError>("cuBLAS could not ", action, ": ", cublasGetStatusString(status), ".");
  }

  LAMINA_IMPORT(cublasGetStatusString);
  LAMINA_IMPORT(cublasCreate);
  LAMINA_IMPORT(cublasSetStream);
  LAMINA_IMPORT(cublasGemmStridedBatchedEx_64);
};

cudaDataType data_type(DType dtype) {
  if (is_complex(dtype)) return dtype == complex64 ? CUDA_C_32F : CUDA_C_64F;
  return dtype == float32 ? CUDA_R_32F : CUDA_R_64F;
}

// cuBLAS takes its factors in the matrices' type. The real part comes first, so one value serves
// both.
const void* one_in(DType dtype) {
  alignas(16) static constexpr std::complex<float> narrow = 1;
  alignas(16) static constexpr std::complex<double> wide = 1;
  return real_dtype(dtype) == float32 ? static_cast<const void*>(&narrow) : &wide;
}

cublasOperation_t operation(const BlasOperand& operand) {
  return operand.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

}  // namespace

// A new handle's math mode, with these compute types, never rounds to TF32.
void multiply_with_cublas(const Turn& turn, const BlasProduct& p) {
  static const Cublas api;
  cublasHandle_t& handle = turn.gpu().cublas;
  if (!handle) {
    // The handle's own memory does not come from our pool, which may be holding all that is free.
    turn.wait();
    driver().cuMemPoolTrimTo(turn.gpu().pool, 0);
    cublasHandle_t made = nullptr;
    api.check(api.cublasCreate(&made), "start");
    handle = made;
  }
  api.check(api.cublasSetStream(handle, turn.stream()), "select a stream");

  alignas(16) static constexpr std::complex<double> zero = 0;
  const cudaDataType type = data_type(p.dtype);
  api.check(api.cublasGemmStridedBatchedEx_64(
                handle, operation(p.a), operation(p.b), p.m, p.n, p.k, one_in(p.dtype), p.a.data,
                type, p.a.leading, p.a.batch_stride, p.b.data, type, p.b.leading, p.b.batch_stride,
                &zero, p.result, type, p.m, p.m * p.n, p.batch,
                real_dtype(p.dtype) == float32 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F,
                CUBLAS_GEMM_DEFAULT),
            "multiply matrices");
}

}  // namespace lamina::detail::cuda
