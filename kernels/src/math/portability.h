// The headers in this folder are the arithmetic of every backend, so they also compile for a GPU.
#pragma once

#ifdef __CUDACC__
#define LAMINA_ANYWHERE __host__ __device__
#define LAMINA_ROLLED _Pragma("unroll 1")
#define LAMINA_UNROLLED _Pragma("unroll")
#define LAMINA_AS_VECTOR
#define LAMINA_LIBM(name) ::name
#else
#define LAMINA_ANYWHERE
#define LAMINA_ROLLED
#define LAMINA_UNROLLED
// For a short loop that is to become one vector, and so must not be unrolled first.
#define LAMINA_AS_VECTOR _Pragma("GCC unroll 1")
// The built-ins, because std::exp(float) and its like are inline functions that could be emitted.
#define LAMINA_LIBM(name) __builtin_##name
#endif

namespace lamina::detail {
namespace math {}
namespace cpu {
using namespace math;
}
namespace cuda {
using namespace math;
}
}  // namespace lamina::detail
