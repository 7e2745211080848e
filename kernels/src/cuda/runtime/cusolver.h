// cuSOLVER's dense factorisations, in float64 and complex128, under LAPACK's names.
#pragma once

#include "cuda/runtime/gpu.h"

namespace lamina::detail::cuda {

// Column-major, without gaps. Each routine overwrites it.
struct SolverMatrix {
  void* data;
  std::int64_t rows, columns;
};

// Every pointer is the device's.
class Cusolver {
 public:
  Cusolver(const Turn& turn, DType dtype);

  void getrf(const SolverMatrix& a, std::int64_t* swaps, int* status) const;
  // On the lower triangle.
  void potrf(const SolverMatrix& a, int* status) const;
  void geqrf(const SolverMatrix& a, void* tau, int* status) const;
  void orgqr(const SolverMatrix& a, const void* tau, int* status) const;
  void syevd(const SolverMatrix& a, bool has_vectors, double* values, int* status) const;
  // With a null `u` it finds no vectors.
  void gesvd(const SolverMatrix& a, double* values, void* u, std::int64_t u_stride, void* vh,
             int* status) const;

 private:
  const Turn& turn_;
  DType dtype_;
};

}  // namespace lamina::detail::cuda
