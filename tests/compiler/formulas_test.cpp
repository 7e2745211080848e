// The elementwise table's formulas, as jit records them.
#include "loop_ir/formulas.h"

#include <set>

#include "support/checks.h"

namespace lamina::test {
namespace {

TEST_CASE("jit records every real formula but those that branch or loop on their values") {
  using detail::Primitive;
  const std::set<std::pair<Primitive, DType>> left_to_kernels{{Primitive::floor_divide, float64},
                                                              {Primitive::complex, float64},
                                                              {Primitive::integer_pow, int64}};
  for (std::size_t row = 0; row < detail::formula_count; ++row) {
    const auto primitive = static_cast<Primitive>(row);
    for (const DType dtype : {boolean, int64, float64})
      if (detail::info_of(primitive).computes_in(detail::kind_of(dtype)))
        CHECK_MESSAGE(detail::codegen::has_statements(primitive, dtype) !=
                          left_to_kernels.contains({primitive, dtype}),
                      detail::info_of(primitive).name);
  }
}

}  // namespace
}  // namespace lamina::test
