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
  LAMINA_IMPORT(cublasDtrsm_64);
  LAMINA_IMPORT(cublasZtrsm_64);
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

// The library, with the device's handle on the turn's stream.
const Cublas& cublas_for(const Turn& turn) {
  static const Cublas api;
  cublasHandle_t& handle = turn.gpu().cublas;
  if (!handle) {
    turn.release_idle_memory();
    cublasHandle_t made = nullptr;
    api.check(api.cublasCreate(&made), "start");
    handle = made;
  }
  api.check(api.cublasSetStream(handle, turn.stream()), "select a stream");
  return api;
}

}  // namespace

// BLAS sees the transpose of b, so it solves from the right with the transpose of a.
void substitute_with_cublas(const Turn& turn, const BlasSystem& s) {
  const Cublas& api = cublas_for(turn);
  const auto solve = [&]<class T>(auto trsm, T*) {
    return trsm(turn.gpu().cublas, CUBLAS_SIDE_RIGHT,
                s.is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T,
                s.is_unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, s.columns, s.n,
                static_cast<const T*>(one_in(s.dtype)), static_cast<const T*>(s.a), s.n,
                static_cast<T*>(s.b), s.columns);
  };
  api.check(is_complex(s.dtype) ? solve(api.cublasZtrsm_64, static_cast<cuDoubleComplex*>(nullptr))
                                : solve(api.cublasDtrsm_64, static_cast<double*>(nullptr)),
            "solve a triangular system");
}

// A new handle's math mode, with these compute types, never rounds to TF32.
void multiply_with_cublas(const Turn& turn, const BlasProduct& p) {
  const Cublas& api = cublas_for(turn);
  alignas(16) static constexpr std::complex<double> zero = 0;
  const cudaDataType type = data_type(p.dtype);
  api.check(api.cublasGemmStridedBatchedEx_64(
                turn.gpu().cublas, operation(p.a), operation(p.b), p.m, p.n, p.k, one_in(p.dtype),
                p.a.data, type, p.a.leading, p.a.batch_stride, p.b.data, type, p.b.leading,
                p.b.batch_stride, &zero, p.result, type, p.m, p.m * p.n, p.batch,
                real_dtype(p.dtype) == float32 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F,
                CUBLAS_GEMM_DEFAULT),
            "multiply matrices");
}

}  // namespace lamina::detail::cuda
