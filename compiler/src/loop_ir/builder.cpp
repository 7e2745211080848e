#include "loop_ir/builder.h"

#include <cmath>
#include <span>

#include "loop_ir/arithmetic.h"

namespace lamina::detail::codegen {
namespace {

std::size_t hash_of(const Statement& s) {
  std::uint64_t hash = static_cast<std::uint64_t>(s.op) * 16 + static_cast<std::uint64_t>(s.dtype);
  for (const std::uint64_t word :
       {std::uint64_t{s.a} << 32 | s.b, std::uint64_t{s.c}, static_cast<std::uint64_t>(s.number)}) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return hash;
}

// A structural zero is a constant of its own, since only it absorbs a product, and may be left out
// of a sum: 0 times NaN is not 0, and -0 + 0 is not -0.
Statement vanished(DType dtype) { return {.op = Op::constant, .dtype = dtype, .c = 1}; }

}  // namespace

Module Builder::finish(const std::vector<Reg>& kept) {
  for (Statement& statement : module_.statements)
    if (statement.op == Op::constant) statement.c = 0;
  remove_dead_code(module_, kept);
  return std::move(module_);
}

Reg Builder::push(const Statement& statement, std::uint32_t block) {
  module_.statements.push_back(statement);
  block_of_.push_back(block);
  return static_cast<Reg>(block_of_.size() - 1);
}

Reg Builder::emit(const Statement& statement) {
  return module_.blocks[open_.back()].emplace_back(push(statement, open_.back()));
}

bool Builder::is_visible(Reg reg) const {
  const std::uint32_t block = block_of_[reg];
  return depth_of_[block] < open_.size() && open_[depth_of_[block]] == block;
}

bool Builder::emit_once(const Statement& statement, std::int64_t number) {
  Reg& earlier = emitted_once_[{statement.a, statement.b, statement.c}];
  if (earlier != 0 && is_visible(earlier)) return false;
  earlier = emit(statement);
  module_.statements[earlier].number = number;
  return true;
}

Reg Builder::pure(const Statement& statement) {
  const auto slot_for = [&](const Statement& wanted) -> Reg& {
    std::size_t slot = hash_of(wanted);
    while (table_[slot &= table_.size() - 1] != 0 && module_[table_[slot]] != wanted) ++slot;
    return table_[slot];
  };
  if (2 * table_count_ >= table_.size())
    for (const Reg reg : std::exchange(table_, std::vector<Reg>(4 * table_.size())))
      if (reg != 0) slot_for(module_[reg]) = reg;
  Reg& slot = slot_for(statement);
  if (slot == 0) ++table_count_;
  if (slot == 0 || !is_visible(slot))
    slot = statement.op == Op::constant ? push(statement, 0) : emit(statement);
  return slot;
}

Reg Builder::number(double value, DType dtype) {
  if (!is_floating(dtype)) return integer(static_cast<std::int64_t>(value), dtype);
  return integer(
      std::bit_cast<std::int64_t>(dtype == float32 ? double{static_cast<float>(value)} : value),
      dtype);
}

std::optional<std::int64_t> Builder::known(Reg reg) const {
  const Statement& statement = module_[reg];
  return statement.op == Op::constant && !is_floating(statement.dtype)
             ? std::optional(statement.number)
             : std::nullopt;
}

bool Builder::is_number(Reg reg, double value) const {
  const Statement& s = module_[reg];
  return s.op == Op::constant &&
         (is_floating(s.dtype) ? s.real() : static_cast<double>(s.number)) == value;
}

// 0 if no rule applies. A constant operand of a commutative statement is b.
Reg Builder::simplified(Op op, Reg a, Reg b) {
  const DType type = dtype(a);
  const auto adds_nothing = [&](Reg reg) {
    return is_number(reg, 0) && (!is_floating(type) || module_[reg].c != 0);
  };
  const Statement left = module_[a];
  switch (op) {
    case Op::add:
      if (adds_nothing(b)) return a;
      if (adds_nothing(a)) return b;
      if (known(b) && left.op == Op::add && known(left.b)) return add(left.a, add(left.b, b));
      return 0;
    case Op::sub:
      if (adds_nothing(b)) return a;
      if (adds_nothing(a)) return neg(b);
      if (is_floating(type)) return 0;
      if (left.op == Op::add && (left.a == b || left.b == b)) return left.a == b ? left.b : left.a;
      return a == b ? integer(0, type) : known(b) ? add(a, neg(b)) : 0;
    case Op::mul:
      if (is_number(b, 1)) return a;
      if (is_number(b, -1)) return neg(a);
      return adds_nothing(b) ? b : adds_nothing(a) ? a : 0;
    case Op::div: return is_number(b, 1) || (is_floating(type) && adds_nothing(a)) ? a : 0;
    case Op::both: return known(b) == 1 || a == b ? a : known(b) == 0 ? b : 0;
    case Op::either: return known(b) == 0 || a == b ? a : known(b) == 1 ? b : 0;
    default: return 0;
  }
}

Reg Builder::binary(Op op, Reg a, Reg b) {
  const bool commutes = op == Op::add || op == Op::mul || op == Op::eq || op == Op::ne ||
                        op == Op::both || op == Op::either;
  const auto is_constant = [&](Reg reg) { return module_[reg].op == Op::constant; };
  if (commutes && (is_constant(a) != is_constant(b) ? is_constant(a) : a > b)) std::swap(a, b);
  const DType type = dtype(a);
  if (is_constant(a) && is_constant(b)) {
    if (const Reg simpler = module_[a].c != 0 || module_[b].c != 0 ? simplified(op, a, b) : 0)
      return simpler;
    return integer(apply(op, type, module_[a].number, module_[b].number),
                   compares(op) ? boolean : type);
  }
  if (const Reg simpler = simplified(op, a, b)) return simpler;
  return pure({.op = op, .dtype = compares(op) ? boolean : type, .a = a, .b = b});
}

Reg Builder::structural(Reg a) {
  return !is_strict_ && is_number(a, 0) ? pure(vanished(dtype(a))) : a;
}

Reg Builder::neg(Reg a) {
  const Statement s = module_[a];
  if (s.op == Op::constant)
    return s.c != 0 ? a : integer(apply(Op::neg, s.dtype, s.number, 0), s.dtype);
  return s.op == Op::neg ? s.a : pure({.op = Op::neg, .dtype = s.dtype, .a = a});
}

Reg Builder::invert(Reg a) {
  if (const auto value = known(a)) return integer(*value == 0 ? 1 : 0, boolean);
  return module_[a].op == Op::invert ? module_[a].a
                                     : pure({.op = Op::invert, .dtype = boolean, .a = a});
}

Reg Builder::select(Reg condition, Reg a, Reg b) {
  if (const auto value = known(condition)) return *value != 0 ? a : b;
  if (module_[condition].op == Op::invert) return select(module_[condition].a, b, a);
  if (module_[a].op == Op::select && module_[a].a == condition) a = module_[a].b;
  if (module_[b].op == Op::select && module_[b].a == condition) b = module_[b].c;
  const Statement x = module_[a], y = module_[b];
  if (a == b || (x.op == Op::constant && y.op == Op::constant && x.number == y.number))
    return x.c != 0 ? b : a;
  if (x.dtype == boolean)
    return binary(Op::either, binary(Op::both, condition, a),
                  binary(Op::both, invert(condition), b));
  return pure({.op = Op::select, .dtype = x.dtype, .a = condition, .b = a, .c = b});
}

Reg Builder::convert(Reg a, DType to) {
  const DType from = dtype(a);
  if (from == to) return a;
  if (to == boolean) return binary(Op::ne, a, number(0, from));
  if (from == boolean) {
    const Reg one = number(1, to);
    return select(a, one, number(0, to));
  }
  const auto cast = [&](Reg fitting) {
    const Statement s = module_[fitting];
    if (s.op == Op::constant && s.c != 0 && is_floating(to)) return pure(vanished(to));
    return s.op == Op::constant ? integer(converted(s.number, from, to), to)
                                : pure({.op = Op::convert, .dtype = to, .a = fitting});
  };
  if (!is_floating(from) || is_floating(to)) return cast(a);
  const std::int64_t highest = to == int32 ? INT32_MAX : INT64_MAX;
  const Reg limit = number(static_cast<double>(highest) + 1, from), zero = number(0, from);
  const Reg is_high = binary(Op::le, limit, a), is_low = binary(Op::le, a, neg(limit)),
            is_number = binary(Op::eq, a, a);
  const Reg fits = binary(Op::both, is_number, invert(binary(Op::either, is_high, is_low)));
  const Reg inside = cast(select(fits, a, zero)),
            bounded = select(is_low, integer(-highest - 1, to), inside);
  return select(is_high, integer(highest, to), bounded);
}

Reg Builder::variable(Reg first, Lanes lanes) {
  return emit({.op = Op::variable,
               .dtype = dtype(first),
               .is_pointer = module_[first].is_pointer,
               .a = first,
               .number = static_cast<int>(lanes)});
}

void Builder::library(std::vector<Reg> words) {
  emit({.op = Op::library, .number = std::ssize(module_.lists)});
  module_.lists.push_back(std::move(words));
  forget_loads();
}

void Builder::nest(Op op, Reg a, FunctionRef<void(Reg, bool)> body) {
  const auto first = static_cast<std::uint32_t>(module_.blocks.size());
  const std::uint32_t end = first + (op == Op::branch ? 2 : 1);
  module_.blocks.resize(first + 2);
  depth_of_.resize(first + 2, static_cast<std::uint32_t>(open_.size()));
  const Reg reg = push({.op = op, .a = a, .number = first}, first);
  const bool is_in_kernel = kernel_depth_ > 0;
  if (op == Op::kernel && !is_in_kernel) kernel_depth_ = open_.size();
  for (std::uint32_t block = first; block < end; ++block) {
    if (!is_in_kernel) forget_loads();
    open_.push_back(block);
    body(reg, block == first);
    open_.pop_back();
  }
  if (op == Op::kernel && !is_in_kernel) kernel_depth_ = 0;
  if (!is_in_kernel) forget_loads();
  module_.blocks[open_.back()].push_back(reg);
}

void Builder::add_edges(Reg loop, std::int64_t head, std::int64_t tail, FunctionRef<void()> body) {
  const Reg first = integer(head), last = integer(tail);
  module_.statements[loop].b = first;
  module_.statements[loop].c = last;
  open_.push_back(static_cast<std::uint32_t>(general_body(module_[loop])));
  body();
  open_.pop_back();
}

void Builder::share_kernel(Reg kernel, Reg grain, bool has_fixed_runs) {
  module_.statements[kernel].a = grain;
  module_.statements[kernel].b = has_fixed_runs ? grain : 0;
}

void Builder::before_kernel(FunctionRef<void()> write) {
  if (kernel_depth_ == 0) return write();
  const std::vector<std::uint32_t> inside = open_;
  const std::size_t depth = std::exchange(kernel_depth_, 0);
  open_.resize(depth);
  write();
  open_ = inside;
  kernel_depth_ = depth;
}

}  // namespace lamina::detail::codegen
