// The elementwise table as code: a struct for each row, for numbers and for vectors alike.
#pragma once

#include "math/elements.h"
#include "primitives/primitive.h"

#ifdef LAMINA_SET
#include "cpu/math/vector_math.h"
#else
#include "math/complex_math.h"
#endif

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// apply(x, y, z) ignores the operands beyond the row's arity. x's type differs only in `where`.
template <Primitive primitive>
struct Formula;

// The formulas join conditions with & and |, because && and || would branch.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"
#endif
#define LAMINA_FORMULA(name, operands, promotion, kinds, formula)                       \
  template <>                                                                           \
  struct Formula<Primitive::name> {                                                     \
    static constexpr int arity = operands;                                              \
    template <class X, class T>                                                         \
    [[gnu::always_inline]] LAMINA_ANYWHERE static auto apply(X x, [[maybe_unused]] T y, \
                                                             [[maybe_unused]] T z) {    \
      [[maybe_unused]] const T one = like(y, 1);                                        \
      return formula;                                                                   \
    }                                                                                   \
  };
LAMINA_ELEMENTWISE_PRIMITIVES(LAMINA_FORMULA)  // NOLINT(misc-redundant-expression): x != x
#undef LAMINA_FORMULA
#ifdef __clang__
#pragma clang diagnostic pop
#endif

// A row in one dtype, with the types in which its operands and its result are stored.
template <Primitive primitive, DType dtype>
struct TypedFormula {
  static constexpr int arity = Formula<primitive>::arity;
  static constexpr Promotion promotion = info_of(primitive).promotion;
  static constexpr DType result_dtype = formula_result_dtype(promotion, dtype);
  static constexpr bool exists = info_of(primitive).computes_in(kind_of(dtype));
  static constexpr bool involves_complex = is_complex(dtype) || is_complex(result_dtype);

  using Value = Stored<dtype>;
  using First = std::conditional_t<promotion == Promotion::select, Bool, Value>;
  using Result = Stored<result_dtype>;

  [[gnu::always_inline]] LAMINA_ANYWHERE static Result apply(First x, Value y = {}, Value z = {}) {
    const auto result = Formula<primitive>::apply(x, y, z);
    if constexpr (result_dtype == boolean) return static_cast<Bool>(result != 0);
    else return static_cast<Result>(result);
  }

  // An ElementwiseLoop.
  static void loop(void* result, const void* x, const void* y, const void* z, std::int64_t count) {
    auto* out = static_cast<Result*>(result);
    const auto* first = static_cast<const First*>(x);
    const auto *second = static_cast<const Value*>(y), *third = static_cast<const Value*>(z);
    // A result may be an operand, but never overlaps one in part.
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (std::int64_t i = 0; i < count; ++i)
      out[i] = apply(first[i], arity > 1 ? second[i] : Value{}, arity > 2 ? third[i] : Value{});
  }
};

// Calls visit.operator()<primitive>() for each row.
constexpr void for_each_formula(const auto& visit) {
#define LAMINA_VISIT(name, ...) visit.template operator()<Primitive::name>();
  LAMINA_ELEMENTWISE_PRIMITIVES(LAMINA_VISIT)
#undef LAMINA_VISIT
}

}  // namespace
}  // namespace lamina::detail::math
