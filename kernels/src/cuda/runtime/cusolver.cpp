#include "cuda/runtime/cusolver.h"

#include <cusolverDn.h>

#include <climits>
#include <vector>

#include "tensor/dtypes.h"

#define LAMINA_CUSOLVER_FILE "libcusolver.so." LAMINA_EXPANDED(CUSOLVER_VER_MAJOR)
#define LAMINA_IMPORT_WITH_SIZE(name) \
  LAMINA_IMPORT(name);                \
  LAMINA_IMPORT(name##_bufferSize)

namespace lamina::detail::cuda {
namespace {

struct SolverLibrary : SharedLibrary {
  SolverLibrary()
      : SharedLibrary("cuSOLVER",
                      {LAMINA_CUSOLVER_FILE, LAMINA_CUBLAS_FOLDER "/" LAMINA_CUSOLVER_FILE}) {}

  LAMINA_IMPORT(cusolverDnCreate);
  LAMINA_IMPORT(cusolverDnCreateParams);
  LAMINA_IMPORT(cusolverDnSetStream);
  LAMINA_IMPORT_WITH_SIZE(cusolverDnXgetrf);
  LAMINA_IMPORT_WITH_SIZE(cusolverDnXpotrf);
  LAMINA_IMPORT_WITH_SIZE(cusolverDnXgeqrf);
  LAMINA_IMPORT_WITH_SIZE(cusolverDnDorgqr);
  LAMINA_IMPORT_WITH_SIZE(cusolverDnZungqr);
  LAMINA_IMPORT_WITH_SIZE(cusolverDnXsyevd);
  LAMINA_IMPORT_WITH_SIZE(cusolverDnXgesvd);
};

const SolverLibrary& solver_library() {
  static const SolverLibrary loaded;
  return loaded;
}

void require_success(cusolverStatus_t status, const char* action) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    fail<DeviceError>("cuSOLVER could not ", action, ": status ", static_cast<int>(status), ".");
}

cudaDataType solver_type(DType dtype) { return is_complex(dtype) ? CUDA_C_64F : CUDA_R_64F; }

// The 64-bit routines all take the same arguments twice: to size their workspaces, and to run.
void run_routine(const Turn& turn, auto size, auto routine, int* status, auto... arguments) {
  const Gpu& gpu = turn.gpu();
  std::size_t device_bytes = 0, host_bytes = 0;
  require_success(
      size(gpu.cusolver, gpu.cusolver_settings, arguments..., &device_bytes, &host_bytes),
      "size its workspace");
  const Workspace on_device(turn, static_cast<std::int64_t>(device_bytes));
  std::vector<std::byte> on_host(host_bytes);
  require_success(routine(gpu.cusolver, gpu.cusolver_settings, arguments..., on_device.data(),
                          device_bytes, on_host.data(), host_bytes, status),
                  "factorise a matrix");
  if (host_bytes != 0) turn.wait();
}

template <class T>
void form_q(const Turn& turn, auto size, auto routine, const SolverMatrix& a, const void* tau,
            int* status) {
  if (a.rows * a.columns > INT_MAX)
    fail<DeviceError>("on CUDA, a matrix to orthogonalise may have at most 2^31 - 1 elements.");
  const int m = static_cast<int>(a.rows), n = static_cast<int>(a.columns);
  int length = 0;
  require_success(size(turn.gpu().cusolver, m, n, n, static_cast<T*>(a.data), m,
                       static_cast<const T*>(tau), &length),
                  "size its workspace");
  const Workspace work(turn, length * static_cast<std::int64_t>(sizeof(T)));
  require_success(routine(turn.gpu().cusolver, m, n, n, static_cast<T*>(a.data), m,
                          static_cast<const T*>(tau), work.data<T>(), length, status),
                  "form Q");
}

}  // namespace

Cusolver::Cusolver(const Turn& turn, DType dtype) : turn_(turn), dtype_(dtype) {
  const SolverLibrary& api = solver_library();
  Gpu& gpu = turn.gpu();
  if (!gpu.cusolver) {
    turn.release_idle_memory();
    cusolverDnHandle_t made = nullptr;
    require_success(api.cusolverDnCreateParams(&gpu.cusolver_settings), "start");
    require_success(api.cusolverDnCreate(&made), "start");
    gpu.cusolver = made;
  }
  require_success(api.cusolverDnSetStream(gpu.cusolver, turn.stream()), "select a stream");
}

void Cusolver::getrf(const SolverMatrix& a, std::int64_t* swaps, int* status) const {
  const cudaDataType type = solver_type(dtype_);
  // This one routine has an argument that its sizing does not.
  const auto with_swaps = [swaps](auto handle, auto settings, auto m, auto n, auto of_a, auto data,
                                  auto stride, auto... rest) {
    return solver_library().cusolverDnXgetrf(handle, settings, m, n, of_a, data, stride, swaps,
                                             rest...);
  };
  run_routine(turn_, solver_library().cusolverDnXgetrf_bufferSize, with_swaps, status, a.rows,
              a.columns, type, a.data, a.rows, type);
}

void Cusolver::potrf(const SolverMatrix& a, int* status) const {
  const SolverLibrary& api = solver_library();
  const cudaDataType type = solver_type(dtype_);
  run_routine(turn_, api.cusolverDnXpotrf_bufferSize, api.cusolverDnXpotrf, status,
              CUBLAS_FILL_MODE_LOWER, a.rows, type, a.data, a.rows, type);
}

void Cusolver::geqrf(const SolverMatrix& a, void* tau, int* status) const {
  const SolverLibrary& api = solver_library();
  const cudaDataType type = solver_type(dtype_);
  run_routine(turn_, api.cusolverDnXgeqrf_bufferSize, api.cusolverDnXgeqrf, status, a.rows,
              a.columns, type, a.data, a.rows, type, tau, type);
}

void Cusolver::orgqr(const SolverMatrix& a, const void* tau, int* status) const {
  const SolverLibrary& api = solver_library();
  if (is_complex(dtype_))
    form_q<cuDoubleComplex>(turn_, api.cusolverDnZungqr_bufferSize, api.cusolverDnZungqr, a, tau,
                            status);
  else form_q<double>(turn_, api.cusolverDnDorgqr_bufferSize, api.cusolverDnDorgqr, a, tau, status);
}

void Cusolver::syevd(const SolverMatrix& a, bool has_vectors, double* values, int* status) const {
  const SolverLibrary& api = solver_library();
  const cudaDataType type = solver_type(dtype_);
  run_routine(turn_, api.cusolverDnXsyevd_bufferSize, api.cusolverDnXsyevd, status,
              has_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,
              CUBLAS_FILL_MODE_LOWER, a.rows, type, a.data, a.rows, CUDA_R_64F, values, type);
}

void Cusolver::gesvd(const SolverMatrix& a, double* values, void* u, std::int64_t u_stride,
                     void* vh, int* status) const {
  const SolverLibrary& api = solver_library();
  const cudaDataType type = solver_type(dtype_);
  const signed char vectors = u ? 'S' : 'N';
  run_routine(turn_, api.cusolverDnXgesvd_bufferSize, api.cusolverDnXgesvd, status, vectors,
              vectors, a.rows, a.columns, type, a.data, a.rows, CUDA_R_64F, values, type, u,
              u_stride, type, vh, a.columns, type);
}

}  // namespace lamina::detail::cuda
