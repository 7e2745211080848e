// OpenMP's reductions, which it finds by their variable's type. Only real.h includes this.
#pragma once

#include <lamina/real.h>

#ifdef _OPENMP
namespace lamina {

// clang-format off
#pragma omp declare reduction(+ : Real, std::complex<Real> : omp_out += omp_in) initializer(omp_priv = 0)
#pragma omp declare reduction(* : Real, std::complex<Real> : omp_out *= omp_in) initializer(omp_priv = 1)
#pragma omp declare reduction(min : Real : omp_out = min(omp_out, omp_in)) \
    initializer(omp_priv = std::numeric_limits<double>::infinity())
#pragma omp declare reduction(max : Real : omp_out = max(omp_out, omp_in)) \
    initializer(omp_priv = -std::numeric_limits<double>::infinity())
// clang-format on

}  // namespace lamina
#endif
