#include "loop_ir/formulas.h"

#include <array>
#include <cmath>

#include "loop_ir/recorded.h"

namespace lamina::detail::codegen {
namespace recorded {

// A register of int64 stands for the kernels' unsigned bits as it is.
inline Integer high_bits(Integer x, Integer count) { return math::top_bits(x, count, 64); }
inline Integer share_of(Integer x, Integer y, Integer z) { return math::share_of_bits(x, y, z); }
inline Integer philox(Integer x, Integer y, Integer z) { return math::philox_bits(x, y, z); }

}  // namespace recorded

namespace {
namespace table_rows {

using namespace math;

using Recorder = Reg (*)(Builder&, std::span<const Reg> operands);

// Null if the formula calls something that a T does not have.
template <class Row, Promotion promotion, class T>
constexpr Recorder recorder_of() {
  using First = std::conditional_t<promotion == Promotion::select, recorded::Integer, T>;
  if constexpr (!std::invocable<Row, First, T, T, T>) {
    return nullptr;
  } else {
    return [](Builder& builder, std::span<const Reg> operands) {
      const T y{&builder, operands[operands.size() > 1 ? 1 : 0]}, z{&builder, operands.back()};
      const auto result = Row()(First{&builder, operands[0]}, y, z, like(z, 1));
      const DType dtype = formula_result_dtype(promotion, z.dtype());
      if constexpr (IsRecorded<decltype(result)>) return builder.convert(result.reg, dtype);
      else return builder.number(result, dtype);
    };
  }
}

// For integers, and for floating-point numbers.
template <Promotion promotion, class Row>
constexpr std::array<Recorder, 2> recorders_of(Row /*formula*/) {
  return {recorder_of<Row, promotion, recorded::Integer>(),
          recorder_of<Row, promotion, recorded::Float>()};
}

#define LAMINA_RECORDERS(name, arity, promotion, kinds, formula)   \
  recorders_of<Promotion::promotion>(                              \
      [](auto x, [[maybe_unused]] auto y, [[maybe_unused]] auto z, \
         [[maybe_unused]] auto one) -> decltype(formula) { return formula; }),
// NOLINTNEXTLINE(misc-redundant-expression): x != x
constexpr std::array recorders{LAMINA_ELEMENTWISE_PRIMITIVES(LAMINA_RECORDERS)};
#undef LAMINA_RECORDERS

}  // namespace table_rows

table_rows::Recorder recorder_for(Primitive primitive, DType dtype) {
  return table_rows::recorders[static_cast<std::size_t>(primitive)][is_floating(dtype) ? 1 : 0];
}

}  // namespace

bool has_statements(Primitive primitive, DType dtype) {
  if (primitive == Primitive::random_bits || primitive == Primitive::high_bits ||
      primitive == Primitive::share_of)
    return dtype == int64;
  return has_formula(primitive) && is_native(dtype) && recorder_for(primitive, dtype);
}

Reg emit_formula(Builder& builder, Primitive primitive, std::span<const Reg> operands) {
  if (primitive == Primitive::structural) return builder.structural(operands[0]);
  return recorder_for(primitive, builder.dtype(operands.back()))(builder, operands);
}

Reg emit_combine(Builder& builder, Combine combine, Reg a, Reg b) {
  constexpr Primitive primitives[] = {Primitive::add, Primitive::mul, Primitive::maximum,
                                      Primitive::minimum};
  if (builder.dtype(a) == boolean)
    return builder.binary(
        combine == Combine::sum || combine == Combine::maximum ? Op::either : Op::both, a, b);
  return emit_formula(builder, primitives[static_cast<int>(combine)], std::array{a, b});
}

Reg identity_of(Builder& builder, Combine combine, DType dtype) {
  if (combine <= Combine::product) return builder.number(combine == Combine::sum ? 0 : 1, dtype);
  const bool is_least = combine == Combine::maximum;
  if (is_floating(dtype)) return builder.number(is_least ? -HUGE_VAL : HUGE_VAL, dtype);
  if (dtype == boolean) return builder.integer(is_least ? 0 : 1, dtype);
  const std::int64_t highest = dtype == int32 ? INT32_MAX : INT64_MAX;
  return builder.integer(is_least ? -highest - 1 : highest, dtype);
}

}  // namespace lamina::detail::codegen
