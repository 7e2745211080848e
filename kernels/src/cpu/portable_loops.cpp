// The loops over complex numbers, which are compiled only once. See Note [Private copies].
#include "cpu/loop_table.h"
#include "cpu/math/factor_loops.h"
#include "cpu/math/products.h"
#include "cpu/math/reductions.h"
#include "cpu/math/simple_product.h"
#include "math/conversions.h"

namespace lamina::detail::cpu {
namespace {

template <class R>
constexpr ReduceLoops reduce_loops{reduce_along_strided<R>, reduce_across<R>};

}  // namespace

void install_portable_loops(LoopTable& table) {
  for_each_formula([&]<Primitive primitive>() {
    ArithmeticDTypes::for_each([&]<DType dtype>() {
      using F = TypedFormula<primitive, dtype>;
      if constexpr (F::exists && F::involves_complex)
        table[dtype].formulas[static_cast<std::size_t>(primitive)] = F::loop;
    });
  });
  ComplexDTypes::for_each([&]<DType dtype>() {
    AllDTypes::for_each([&]<DType other>() {
      table[dtype].convert_to[static_cast<std::size_t>(other)] = convert_loop<other, dtype>;
      table[other].convert_to[static_cast<std::size_t>(dtype)] = convert_loop<dtype, other>;
    });
    table[dtype].sum = reduce_loops<Reducer<Primitive::add, dtype>>;
    table[dtype].prod = product_loops<Stored<dtype>, reduce_loops<Reducer<Primitive::mul, dtype>>,
                                      reduce_loops<FlushedProduct<dtype>>>;
    table[dtype].matmul.simple = simple_product<dtype>;
  });
  table[complex128].factors = factor_loops<Stored<complex128>, DirectRotations<Stored<complex128>>>;
}

}  // namespace lamina::detail::cpu
