#include "vectors/vector_builder.h"

#include <utility>

namespace lamina::detail::codegen {

Reg VectorBuilder::emit(const Statement& statement) {
  const auto reg = static_cast<Reg>(module_.statements.size());
  module_.statements.push_back(statement);
  if (statement.op != Op::constant) module_.blocks[block_].push_back(reg);
  return reg;
}

Reg VectorBuilder::constant(DType dtype, std::int64_t bits) {
  return emit({.op = Op::constant, .dtype = dtype, .number = bits});
}

Reg VectorBuilder::binary(Op op, Reg a, Reg b) {
  const Statement& first = module_[a];
  const DType dtype = !compares(op)     ? first.dtype
                      : first.lanes > 1 ? mask_for(first.dtype)
                                        : boolean;
  return emit({.op = op, .dtype = dtype, .lanes = first.lanes, .a = a, .b = b});
}

Reg VectorBuilder::select(Reg condition, Reg a, Reg b) {
  const Statement& first = module_[a];
  return emit({.op = Op::select,
               .dtype = first.dtype,
               .lanes = first.lanes,
               .a = condition,
               .b = a,
               .c = b});
}

Reg VectorBuilder::shuffle(Reg a, Reg b, std::vector<std::int64_t> picks) {
  module_.tables.push_back(std::move(picks));
  return emit({.op = Op::shuffle,
               .dtype = module_[a].dtype,
               .lanes = module_[a].lanes,
               .a = a,
               .b = b,
               .number = std::ssize(module_.tables) - 1});
}

void VectorBuilder::nest(Statement statement, FunctionRef<void(Reg, bool)> body) {
  statement.number = std::ssize(module_.blocks);
  module_.blocks.resize(statement.number + block_count(statement));
  const Reg reg = emit(statement);
  const std::uint32_t outer = block_;
  for (int i = 0; i < block_count(statement); ++i) {
    block_ = statement.number + i;
    body(reg, i == 0);
  }
  block_ = outer;
}

void VectorBuilder::when(Reg condition, FunctionRef<void()> body, bool is_seldom) {
  nest({.op = Op::branch, .a = condition, .b = is_seldom ? constant(boolean, 1) : 0},
       [&](Reg, bool is_first) {
         if (is_first) body();
       });
}

Value VectorBuilder::by_halves(Statement statement, Value a, Value b, Value c) {
  statement.lanes = lanes_of(statement.dtype);
  const auto half = [&](int which) {
    statement.a = a.half(which);
    statement.b = b.half(which);
    statement.c = c.half(which);
    return emit(statement);
  };
  return {half(0), is_split(statement.dtype) ? half(1) : 0, irregular};
}

Value VectorBuilder::positions_of_halves(Reg first, std::int64_t step, DType dtype) {
  return {first, is_split(dtype) ? binary(Op::add, first, integer(step * lanes_of(dtype))) : 0};
}

Reg VectorBuilder::as_mask_lane(Reg scalar, DType dtype) {
  if (module_[scalar].dtype != boolean) return scalar;
  const Reg all = constant(dtype, -1);
  return select(scalar, all, constant(dtype, 0));
}

Value VectorBuilder::converted(Value vector, DType to) {
  if (dtype(vector) == to) return vector;
  if (is_split(dtype(vector)) == is_split(to))
    return by_halves({.op = Op::convert, .dtype = to}, vector);
  if (!is_split(to))
    return by_halves({.op = Op::narrow, .dtype = to}, {vector.reg}, {vector.upper});
  const auto half = [&](int which) {
    return emit(
        {.op = Op::widen, .dtype = to, .lanes = lanes_of(to), .a = vector.reg, .number = which});
  };
  return {half(0), half(1), irregular};
}

Value VectorBuilder::vector(Value value, DType dtype) {
  if (value.reg == 0) return value;
  if (value.is_vector()) return converted(value, dtype);
  if (!value.varies())
    return by_halves({.op = Op::splat, .dtype = dtype}, {as_mask_lane(value.reg, dtype)});
  const DType own = this->dtype(value);
  return converted(by_halves({.op = Op::ramp, .dtype = own, .number = value.step},
                             positions_of_halves(value.reg, value.step, own)),
                   dtype);
}

// Only masks differ in their dtypes, and a boolean that is still a scalar can take any.
DType VectorBuilder::shared_dtype(Value a, Value b) const {
  DType first = dtype(a), second = b.reg != 0 ? dtype(b) : first;
  if (first == boolean) first = second;
  if (second == boolean) second = first;
  return first == second && first != boolean ? first : mask_dtype();
}

Value VectorBuilder::lanewise(Statement statement, Value a, Value b, Value c) {
  if (statement.op == Op::convert) return vector(a, statement.dtype);
  const bool selects = statement.op == Op::select;
  const DType operands = selects ? shared_dtype(b, c) : shared_dtype(a, b);
  if (!selects || a.varies()) a = vector(a, selects ? mask_for(operands) : operands);
  b = vector(b, operands);
  c = vector(c, operands);
  if (statement.op != Op::reinterpret && statement.op != Op::look_up)
    statement.dtype = compares(statement.op) ? mask_for(operands) : operands;
  return by_halves(statement, a, b, c);
}

Value VectorBuilder::load(DType dtype, Reg pointer, Value position) {
  const Value loaded = by_halves(
      {.op = Op::load, .dtype = dtype}, {pointer},
      position.step == 1 ? positions_of_halves(position.reg, 1, dtype) : vector(position, int64));
  return dtype == boolean ? converted(loaded, mask_dtype()) : loaded;
}

void VectorBuilder::store(DType dtype, Reg pointer, Reg position, Value value) {
  if (dtype == boolean) value = vector(value, this->dtype(value) == int32 ? int32 : mask_dtype());
  value = vector(value, dtype);
  by_halves({.op = Op::store, .dtype = dtype}, {pointer}, positions_of_halves(position, 1, dtype),
            value);
}

Value VectorBuilder::variable(Value first, DType dtype) {
  if (dtype == boolean) dtype = mask_dtype();
  return by_halves({.op = Op::variable, .dtype = dtype}, vector(first, dtype));
}

Value VectorBuilder::read(Value variable) {
  return by_halves({.op = Op::read, .dtype = dtype(variable)}, variable);
}

void VectorBuilder::assign(Value variable, Value value) {
  by_halves({.op = Op::assign, .dtype = dtype(variable)}, variable, vector(value, dtype(variable)));
}

void VectorBuilder::assign_first_lane(Value variable, Reg scalar) {
  const Reg old = read(variable).reg,
            changed = binary(Op::with_first_lane, old, as_mask_lane(scalar, dtype(variable)));
  binary(Op::assign, variable.reg, changed);
}

Reg VectorBuilder::lane(Value vector, int which, DType dtype) {
  const DType held = this->dtype(vector);
  const Reg scalar = emit({.op = Op::lane,
                           .dtype = held,
                           .a = vector.half(which / lanes_of(held)),
                           .b = integer(which % lanes_of(held))});
  return dtype == boolean ? binary(Op::ne, scalar, constant(held, 0)) : scalar;
}

Reg VectorBuilder::any(Value mask) {
  return emit({.op = Op::any,
               .dtype = boolean,
               .a = mask.upper != 0 ? binary(Op::either, mask.reg, mask.upper) : mask.reg});
}

Reg VectorBuilder::combined(Combine combine, Reg a, Reg b) {
  if (combine <= Combine::product) return binary(combine == Combine::sum ? Op::add : Op::mul, a, b);
  const Reg wins = combine == Combine::maximum ? binary(Op::lt, b, a) : binary(Op::lt, a, b);
  return select(binary(Op::either, wins, binary(Op::ne, a, a)), a, b);
}

// The lanes are combined pairwise.
Reg VectorBuilder::total(Value vector, Combine combine, DType dtype) {
  if (dtype == boolean) {
    if (combine == Combine::sum || combine == Combine::maximum) return any(vector);
    return emit(
        {.op = Op::invert, .dtype = boolean, .a = any(lanewise({.op = Op::invert}, vector))});
  }
  Reg rest = vector.upper != 0 ? combined(combine, vector.reg, vector.upper) : vector.reg;
  for (int distance = lanes_of(dtype) / 2; distance > 0; distance /= 2) {
    std::vector<std::int64_t> partners(lanes_of(dtype));
    for (int i = 0; i < lanes_of(dtype); ++i) partners[i] = i ^ distance;
    rest = combined(combine, rest, shuffle(rest, 0, std::move(partners)));
  }
  return lane({rest}, 0, dtype);
}

}  // namespace lamina::detail::codegen
