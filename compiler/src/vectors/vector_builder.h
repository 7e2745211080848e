// Writing the vector form. It folds nothing, as the scalar statements were folded already.
#pragma once

#include <lamina/detail/function_ref.h>

#include "loop_ir/ir.h"
#include "vectors/lanes.h"

namespace lamina::detail::codegen {

// What a scalar register becomes: a scalar to which each next lane adds `step`, or a vector.
// Lanes that do not fit one register go on in `upper`.
struct Value {
  Reg reg = 0, upper = 0;
  std::int64_t step = 0;

  bool is_vector() const { return step == irregular; }
  bool varies() const { return step != 0; }
  Reg half(int which) const { return which == 1 && upper != 0 ? upper : reg; }
};

// The integers of a mask that selects among such numbers.
constexpr DType mask_for(DType dtype) { return size_of(dtype) == 4 ? int32 : int64; }

class VectorBuilder {
 public:
  // It appends to that block. A register holds `register_lanes` doubles.
  VectorBuilder(Module& module, std::uint32_t block, int register_lanes)
      : module_(module), block_(block), register_lanes_(register_lanes) {}

  int lanes() const { return lanes_; }
  // In one register.
  std::uint8_t lanes_of(DType dtype) const { return is_split(dtype) ? lanes_ / 2 : lanes_; }
  void set_lanes(int lanes) { lanes_ = lanes; }
  DType dtype(Value value) const { return module_[value.reg].dtype; }
  // For a mask that no comparison has given a width.
  DType mask_dtype() const { return is_split(int64) ? int32 : int64; }

  // ---- Single statements. They take their dtype and lanes from their operands.

  Reg emit(const Statement& statement);
  Reg constant(DType dtype, std::int64_t bits);
  Reg integer(std::int64_t value) { return constant(int64, value); }
  Reg binary(Op op, Reg a, Reg b);
  Reg select(Reg condition, Reg a, Reg b);
  Reg shuffle(Reg a, Reg b, std::vector<std::int64_t> picks);
  // As Builder::nest.
  void nest(Statement statement, FunctionRef<void(Reg, bool is_first)> body);
  void when(Reg condition, FunctionRef<void()> body, bool is_seldom = false);

  // ---- All the lanes of a value.

  // It converts numbers, and gives booleans as masks of that dtype.
  Value vector(Value value, DType dtype);
  // A statement that works on each lane alone, with these operands for its own.
  Value lanewise(Statement statement, Value a, Value b = {}, Value c = {});
  Value select(Value condition, Value a, Value b) {
    return lanewise({.op = Op::select}, condition, a, b);
  }
  Value load(DType dtype, Reg pointer, Value position);
  // To the neighbours from that position on.
  void store(DType dtype, Reg pointer, Reg position, Value value);

  Value variable(Value first, DType dtype);
  Value read(Value variable);
  void assign(Value variable, Value value);
  void assign_first_lane(Value variable, Reg scalar);

  // ---- From a vector to a scalar. `dtype` is the scalar's.

  Reg lane(Value vector, int which, DType dtype);
  Reg any(Value mask);
  Reg total(Value vector, Combine combine, DType dtype);

 private:
  bool is_split(DType dtype) const { return size_of(dtype) == 8 && lanes_ > register_lanes_; }
  // The statement, for each register that such lanes take, with those halves of the operands.
  Value by_halves(Statement statement, Value a, Value b = {}, Value c = {});
  Value positions_of_halves(Reg first, std::int64_t step, DType dtype);
  DType shared_dtype(Value a, Value b) const;
  Reg as_mask_lane(Reg scalar, DType dtype);
  Value converted(Value vector, DType to);
  Reg combined(Combine combine, Reg a, Reg b);

  Module& module_;
  std::uint32_t block_;
  int register_lanes_, lanes_ = 1;
};

}  // namespace lamina::detail::codegen
