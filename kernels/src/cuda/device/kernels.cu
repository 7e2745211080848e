// Every kernel, named "lamina_<job>_<dtype>". nvcc makes one image of them, which the library
// carries as data and hands to the driver.
#define LAMINA_DEVICE_CODE

#ifdef __CUDACC__
#include "cuda/device/machine.h"
#endif

#include "cuda/device/elementwise.h"
#include "cuda/device/factors.h"
#include "cuda/device/indexed.h"
#include "cuda/device/lines.h"
#include "cuda/device/products.h"
#include "cuda/device/reduce.h"

// clang-format off

// M(arguments..., dtype) for each dtype of those kinds, as the elementwise table spells them.
#define FOR_B(M, ...) M(__VA_ARGS__, boolean)
#define FOR_I(M, ...) M(__VA_ARGS__, int32) M(__VA_ARGS__, int64)
#define FOR_F(M, ...) M(__VA_ARGS__, float32) M(__VA_ARGS__, float64)
#define FOR_C(M, ...) M(__VA_ARGS__, complex64) M(__VA_ARGS__, complex128)
#define FOR_WIDE(M, ...) M(__VA_ARGS__, float64) M(__VA_ARGS__, complex128)
#define FOR_IF(...) FOR_I(__VA_ARGS__) FOR_F(__VA_ARGS__)
#define FOR_FC(...) FOR_F(__VA_ARGS__) FOR_C(__VA_ARGS__)
#define FOR_BIF(...) FOR_B(__VA_ARGS__) FOR_IF(__VA_ARGS__)
#define FOR_IFC(...) FOR_IF(__VA_ARGS__) FOR_C(__VA_ARGS__)
#define FOR_BIFC(...) FOR_B(__VA_ARGS__) FOR_IFC(__VA_ARGS__)
#define FOR_ALL(M, ...) FOR_BIFC(M, __VA_ARGS__) M(__VA_ARGS__, float16) M(__VA_ARGS__, bfloat16)

#define FORMULA(name, dtype) \
  LAMINA_KERNEL(name##_##dtype, ElementwiseArguments, \
                run_elementwise<TypedFormula<Primitive::name, dtype>>)
#define ROW(name, arity, promotion, kinds, ...) FOR_##kinds(FORMULA, name)
#define CONVERT(to, dtype) \
  LAMINA_KERNEL(to_##to##_##dtype, ElementwiseArguments, run_elementwise<Conversion<to, dtype>>)
#define REDUCE(name, Kind, row, dtype) \
  LAMINA_KERNEL(name##_##dtype, ReduceArguments, run_reduce<Kind<Primitive::row, dtype>>)
#define SCAN(name, row, dtype) \
  LAMINA_KERNEL(name##_##dtype, ScanArguments, run_scan<Primitive::row, dtype>)
#define TYPED(name, Arguments, dtype) LAMINA_KERNEL(name##_##dtype, Arguments, run_##name<dtype>)

namespace lamina::detail::cuda {

LAMINA_ELEMENTWISE_PRIMITIVES(ROW)

FOR_ALL(CONVERT, boolean)   FOR_ALL(CONVERT, int32)     FOR_ALL(CONVERT, int64)
FOR_ALL(CONVERT, float16)   FOR_ALL(CONVERT, bfloat16)  FOR_ALL(CONVERT, float32)
FOR_ALL(CONVERT, float64)   FOR_ALL(CONVERT, complex64) FOR_ALL(CONVERT, complex128)

FOR_BIFC(REDUCE, sum, Fold, add)
FOR_BIFC(REDUCE, prod, Fold, mul)
FOR_BIF(REDUCE, max, Fold, maximum)
FOR_BIF(REDUCE, min, Fold, minimum)
FOR_BIF(REDUCE, argmax, Search, maximum)
FOR_BIF(REDUCE, argmin, Search, minimum)

FOR_BIFC(SCAN, cumsum, add)
FOR_BIFC(SCAN, cumprod, mul)
FOR_FC(TYPED, recur, RecurArguments)
FOR_BIF(TYPED, sort_keys, SortKeyArguments)
LAMINA_KERNEL(merge_int64, MergeArguments, run_merge)

LAMINA_KERNEL(iota_int64, IotaArguments, run_iota)
LAMINA_KERNEL(wrap_index_int64, WrapIndexArguments, run_wrap_index)
LAMINA_KERNEL(clear_claims_int64, IndexedArguments, run_clear_claims)
LAMINA_KERNEL(claim_int64, IndexedArguments, run_claim)
FOR_ALL(TYPED, gather, IndexedArguments)
FOR_ALL(TYPED, scatter, IndexedArguments)
FOR_BIFC(TYPED, scatter_add, IndexedArguments)

FOR_BIFC(TYPED, product, ProductArguments)
FOR_WIDE(TYPED, factorize, FactorArguments)
FOR_WIDE(TYPED, substitute, FactorArguments)
FOR_WIDE(TYPED, screen, FactorArguments)
FOR_WIDE(TYPED, pack_factors, FactorArguments)

}  // namespace lamina::detail::cuda
