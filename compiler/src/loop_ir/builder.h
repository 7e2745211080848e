// Writing the loop IR. Constants fold, and a pure statement that is already in scope is reused.
#pragma once

#include <lamina/detail/function_ref.h>

#include <array>
#include <map>
#include <optional>

#include "loop_ir/ir.h"

namespace lamina::detail::codegen {

class Builder {
 public:
  // Unless it is strict, a product with a structural zero is zero.
  explicit Builder(bool is_strict) : is_strict_(is_strict) {}

  // Drops what is dead, but for `kept`.
  Module finish(const std::vector<Reg>& kept = {});
  const Statement& operator[](Reg reg) const { return module_[reg]; }
  Shifted as_shifted(Reg reg) const { return module_.as_shifted(reg); }
  DType dtype(Reg reg) const { return module_[reg].dtype; }

  Reg integer(std::int64_t value, DType dtype = int64) {
    return pure({.op = Op::constant, .dtype = dtype, .number = value});
  }
  Reg number(double value, DType dtype);
  // Of a constant that is an integer or a boolean.
  std::optional<std::int64_t> known(Reg reg) const;
  Reg pointer(std::int64_t argument) {
    return pure({.op = Op::pointer, .is_pointer = true, .number = argument});
  }
  Reg size(std::int64_t argument) { return pure({.op = Op::size, .number = argument}); }
  Reg address(Reg base, Reg bytes) {
    return known(bytes) == 0 ? base
                             : pure({.op = Op::address, .is_pointer = true, .a = base, .b = bytes});
  }
  Reg buffer(Reg arena, std::int64_t start, std::int64_t bytes) {
    return emit(
        {.op = Op::buffer, .is_pointer = true, .a = arena, .b = integer(start), .number = bytes});
  }

  // The operands have one dtype.
  Reg binary(Op op, Reg a, Reg b);
  Reg add(Reg a, Reg b) { return binary(Op::add, a, b); }
  Reg sub(Reg a, Reg b) { return binary(Op::sub, a, b); }
  Reg mul(Reg a, Reg b) { return binary(Op::mul, a, b); }
  // See Note [structural zeros].
  Reg structural(Reg a);
  Reg neg(Reg a);
  Reg invert(Reg a);
  Reg select(Reg condition, Reg a, Reg b);
  // As Tensor::to does it.
  Reg convert(Reg a, DType to);
  Reg function(std::int64_t which, Reg a, Reg b = 0) {
    return pure({.op = Op::function, .dtype = dtype(a), .a = a, .b = b, .number = which});
  }

  Reg load(DType dtype, Reg base, Reg offset) {
    return pure({.op = Op::load, .dtype = dtype, .a = base, .b = offset, .number = epoch_});
  }
  // No earlier load stands for a later one.
  void forget_loads() { ++epoch_; }

  Reg emit(const Statement& statement);
  // Writes it with that number, unless it is in scope already with any. Returns whether it did.
  bool emit_once(const Statement& statement, std::int64_t number);
  Reg variable(Reg first, Lanes lanes = Lanes::one);
  Reg read(Reg variable) {
    return emit({.op = Op::read,
                 .dtype = dtype(variable),
                 .is_pointer = module_[variable].is_pointer,
                 .a = variable});
  }
  void assign(Reg variable, Reg value) { emit({.op = Op::assign, .a = variable, .b = value}); }
  void library(std::vector<Reg> words);

  // `body` gets the statement's register, and for a branch also whether it is the first block.
  void nest(Op op, Reg a, FunctionRef<void(Reg, bool is_first)> body);
  // Gives the vector loop that was just written a body for its edges. See Note [edges].
  void add_edges(Reg loop, std::int64_t head, std::int64_t tail, FunctionRef<void()> body);
  // Lets threads share the open kernel. See Op::kernel.
  void share_kernel(Reg kernel, Reg grain, bool has_fixed_runs);
  // Writes statements in front of any kernels that are open.
  void before_kernel(FunctionRef<void()> write);

 private:
  Reg pure(const Statement& statement);
  Reg push(const Statement& statement, std::uint32_t block);
  bool is_visible(Reg reg) const;

  Reg simplified(Op op, Reg a, Reg b);
  bool is_number(Reg reg, double value) const;

  bool is_strict_;
  Module module_;
  std::vector<std::uint32_t> open_{0};                    // the blocks, outermost first
  std::vector<std::uint32_t> block_of_{0}, depth_of_{0};  // by register, and by block
  std::size_t kernel_depth_ = 0;
  std::vector<Reg> table_ = std::vector<Reg>(256);  // the pure statements, by open addressing
  std::size_t table_count_ = 0;
  std::map<std::array<Reg, 3>, Reg> emitted_once_;
  std::int64_t epoch_ = 0;
};

}  // namespace lamina::detail::codegen
