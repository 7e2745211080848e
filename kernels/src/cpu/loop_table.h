// The inner loops: serial code on raw memory, chosen once for the processor.
//
// Note [Private copies]. The linker keeps one copy of each inline function and template instance,
// so one that was compiled for AVX-512 could end up being called on any processor. Whatever a file
// under loops/ compiles must therefore be inlined, or be in the set's namespace or an unnamed one.
// That is why the headers they share with portable code open an unnamed namespace, and why they
// leave std::complex to portable_loops.cpp. tests/kernels/cpu/private_symbols.cmake checks it.
#pragma once

#include "matrices/job.h"
#include "strides/axis.h"

namespace lamina::detail::cpu {

// Contiguous operands, of which the loop ignores those beyond its arity. `result` may be one.
using ElementwiseLoop = void (*)(void* result, const void* x, const void* y, const void* z,
                                 std::int64_t count);

// The strides are the target's, then the source's.
using CopyLoop = void (*)(void* target, const void* source, const Axis<2>& rows,
                          const Axis<2>& columns);

// One result for each position of `kept`, whose strides are the result's, then the source's.
using ReduceLoop = void (*)(void* result, const void* source, const Axis<2>& kept,
                            const Axis<1>& reduced);

struct ReduceLoops {
  ReduceLoop along;   // finishes one result at a time
  ReduceLoop across;  // advances many results together; the source's kept stride must be 1
};

struct Matrix {
  const std::byte* data;
  std::int64_t row_stride, column_stride;
};

// result = a b, where a is rows × depth. The result's columns are adjacent.
struct Product {
  std::byte* result;
  std::int64_t result_stride;
  Matrix a, b;
  std::int64_t rows, depth, columns;
  bool subtracts = false;  // result -= a b, for the blocked loop alone
};

// The batch's strides are the result's, a's and b's.
using ProductLoop = void (*)(const Product& first, const Axis<3>& batch);

inline constexpr std::int64_t tiny_extent = 4;

struct ProductLoops {
  ProductLoop simple;
  ProductLoop blocked;  // not for booleans
  // For a result of one column or a few rows. Each operand has a stride of 1, and none less.
  ProductLoop vector;                          // not for booleans
  ProductLoop tiny[tiny_extent][tiny_extent];  // by depth - 1 and columns - 1; for real floats
};

// A row-major matrix, or a block of one.
struct Rows {
  std::byte* data;
  std::int64_t stride, count, length;
};

// For float64 and complex128. They are the functions of those names in matrices/.
struct FactorLoops {
  void (*factorize)(const MatrixJob& job, std::byte* result, std::byte* work);
  void (*eliminate)(const Rows& a, std::int64_t first, std::int64_t last);
  void (*factor_positive_definite)(const Rows& a);
  void (*substitute)(const Matrix& a, bool is_upper, bool is_unit, const Rows& b);
};

// A row of the special functions' table, on contiguous elements. `result` may be `x`.
using SpecialLoop = void (*)(Primitive, int order, double* result, const double* x,
                             std::int64_t count);

// Transforms as many lines at once as a vector has lanes. See cpu/fourier/lines.h.
struct FourierLines;
struct TangledLine;
struct FourierLoop {
  void (*run)(const FourierLines&);
  void (*untangle)(const TangledLine&, std::int64_t first_pair, std::int64_t last_pair);
  int lanes;
};

// The loops whose operands have one dtype. Null where a primitive does not apply to it.
struct Loops {
  ElementwiseLoop formulas[formula_count];
  ElementwiseLoop convert_to[dtype_count];
  CopyLoop copy;
  ReduceLoops sum, prod, max, min, argmax, argmin;
  ProductLoops matmul;
  FactorLoops factors;
  SpecialLoop special;  // float64
  FourierLoop fourier;  // under the dtype of the complex numbers' parts
};

struct LoopTable {
  Loops by_dtype[dtype_count];

  [[gnu::always_inline]] Loops& operator[](DType dtype) {
    return by_dtype[static_cast<std::size_t>(dtype)];
  }
};

// Throws a DeviceError if LAMINA_ISA names a set that cannot be used.
const Loops& loops_for(DType dtype);

// Each fills in its part of the table.
void install_portable_loops(LoopTable& table);
namespace baseline {
void install_loops(LoopTable& table);
}
namespace avx2 {
void install_loops(LoopTable& table);
}
namespace avx512 {
void install_loops(LoopTable& table);
}

}  // namespace lamina::detail::cpu
