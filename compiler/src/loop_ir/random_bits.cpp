#include "loop_ir/random_bits.h"

#include "math/scalar_math.h"

namespace lamina::detail::codegen {
namespace {

// An int64 register, on which the kernels' templates write statements.
struct BitsRegister {
  Builder* builder;
  Reg reg;

  BitsRegister with(Op op, BitsRegister other) const {
    return {builder, builder->binary(op, reg, other.reg)};
  }
  BitsRegister with(Op op, std::uint64_t number) const {
    return with(op, BitsRegister{builder, builder->integer(static_cast<std::int64_t>(number))});
  }

  BitsRegister operator+(auto other) const { return with(Op::add, other); }
  BitsRegister operator*(auto other) const { return with(Op::mul, other); }
  BitsRegister operator&(auto other) const { return with(Op::bits_and, other); }
  BitsRegister operator^(auto other) const { return with(Op::bits_xor, other); }
  BitsRegister operator>>(auto other) const { return with(Op::shift_right, other); }
};

BitsRegister product_of_words(BitsRegister x, auto y) { return x.with(Op::mul_words, y); }

}  // namespace

Reg emit_on_bits(Builder& builder, Primitive primitive, std::span<const Reg> operands) {
  const auto operand = [&](std::size_t i) { return BitsRegister{&builder, operands[i]}; };
  if (primitive == Primitive::high_bits)
    return (operand(0) >> (BitsRegister{&builder, builder.neg(operands[1])} & 63)).reg;
  return (primitive == Primitive::share_of
              ? math::share_of_bits<BitsRegister>
              : math::philox_bits<BitsRegister>)(operand(0), operand(1), operand(2))
      .reg;
}

}  // namespace lamina::detail::codegen
