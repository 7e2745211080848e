// The table of primitives, and a call of one. Everything that Lamina computes is such a call.
#pragma once

#include "primitives/elementwise_table.h"
#include "primitives/special_table.h"
#include "tensor/nodes.h"

// The primitives that are not rows of the elementwise table: ROW(name, family, attributes), then
// the inputs, if there is more than one. Attributes that end in "..." take the rest of the call's
// numbers, in turn. Inputs agree in dtype, but for indices, which are int64.
// clang-format off
#define LAMINA_OTHER_PRIMITIVES(ROW)                                                               \
  ROW(convert,      elementwise, "dtype stays_weak")                                               \
  ROW(wrap_index,   elementwise, "extent") /* checks an index, and counts from the end */          \
  ROW(detach,       identity,    "")                                                               \
  ROW(contiguous,   identity,    "")                                                               \
  ROW(own,          identity,    "") /* copies it if it is borrowed */                             \
  ROW(transfer,     identity,    "device")                                                         \
  ROW(reshape,      layout,      "shape...")                                                       \
  ROW(permute,      layout,      "order...")                                                       \
  ROW(expand,       layout,      "shape...")                                                       \
  ROW(slice,        layout,      "start... count... step...") /* a Range for each axis */          \
  ROW(update_slice, layout,      "start... count... step...") /* (x, part) */                      \
  ROW(concatenate,  layout,      "axis extents...") /* (pieces...) */                              \
  ROW(unfold,       layout,      "axis size step")                                                 \
  ROW(sum,          reduce,      "axes...") /* each is kept, with extent 1 */                      \
  ROW(prod,         reduce,      "axes...")                                                        \
  ROW(max,          reduce,      "axes...")                                                        \
  ROW(min,          reduce,      "axes...")                                                        \
  ROW(argmax,       reduce,      "axis")                                                           \
  ROW(argmin,       reduce,      "axis")                                                           \
  ROW(cumsum,       along_axis,  "axis")                                                           \
  ROW(cumprod,      along_axis,  "axis")                                                           \
  ROW(recur,        along_axis,  "axis") /* (a, b) of one shape: s[i] = a[i] s[i - 1] + b[i] */    \
  ROW(argsort,      along_axis,  "axis descending")                                                \
  ROW(fft,          along_axis,  "axis inverse halves") /* complex; times n^(-halves / 2) */       \
  ROW(real_fft,     along_axis,  "axis inverse halves length doubled") /* see prim::real_fft */    \
  ROW(gather,       indexed,     "axis") /* (x, index): it broadcasts on the other axes */         \
  ROW(scatter,      indexed,     "axis") /* (x, index, values as gather would give) */             \
  ROW(scatter_add,  indexed,     "axis") /* (x, index, values) */                                  \
  ROW(iota,         source,      "count device") /* (): int64 */                                   \
  ROW(size,         source,      "size") /* (): a weak integer */                                  \
  ROW(matmul,       matrices,    "") /* (a, b) of one rank, with batch axes that broadcast */      \
  ROW(substitute,   matrices,    "upper unit") /* (a, b) likewise: solves a triangular system */   \
  ROW(lu,           matrices,    "") /* see Note [packed factors] */                               \
  ROW(swap_order,   matrices,    "")                                                               \
  ROW(cholesky,     matrices,    "")                                                               \
  ROW(qr,           matrices,    "")                                                               \
  ROW(eigh,         matrices,    "vectors")                                                        \
  ROW(svd,          matrices,    "vectors")
// clang-format on

// Note [packed factors]. A primitive has one result, so a factorisation packs its factors. These
// take float64 or complex128, never throw, and get their derivatives from their operators.
//
//   lu          m × n           m × (n + 1)       L and U, then the row that each was swapped with
//   swap_order  m × 1           m × 1             from that column, each row's place in the input
//   cholesky    n × n           n × n             U, with NaN from the pivot at which it failed
//   qr          m × n, m >= n   n × (m + n)       row i is Q's column i, then R's row i
//   eigh        n × n           n × (1 + n)       an eigenvalue, ascending, then its vector
//   svd         m × n, m >= n   n × (1 + m + n)   a singular value, then U's column and Vh's row
//
// The last two are n × 1 without `vectors`, and all NaN if they fail.

namespace lamina::detail {

#define LAMINA_ENUMERATOR(name, ...) name,
#define LAMINA_SPECIAL_ENUMERATOR(name) name,
enum class Primitive : std::uint8_t {
  LAMINA_ELEMENTWISE_PRIMITIVES(LAMINA_ENUMERATOR) LAMINA_OTHER_PRIMITIVES(LAMINA_ENUMERATOR)
      LAMINA_SPECIAL_PRIMITIVES(LAMINA_SPECIAL_ENUMERATOR)
};
#undef LAMINA_ENUMERATOR
#undef LAMINA_SPECIAL_ENUMERATOR

// The rows of the elementwise table come first.
inline constexpr std::size_t formula_count = static_cast<std::size_t>(Primitive::convert);
constexpr bool has_formula(Primitive primitive) { return primitive < Primitive::convert; }
// Those of the special functions come last.
constexpr bool is_special(Primitive primitive) { return primitive >= Primitive::lgamma; }

// The members of a family share their shape and batching rules. Elementwise inputs broadcast.
enum class Family : std::uint8_t {
  elementwise,
  identity,
  layout,
  reduce,
  along_axis,
  indexed,
  source,
  matrices
};

// How an elementwise operator picks the dtype that it computes in, and that of its result.
enum class Promotion : std::uint8_t {
  same,        // the operands' common dtype
  to_float,    // as `same`, but integers become float64
  compare,     // as `same`, with a boolean result
  logical,     // operands become boolean
  select,      // a boolean, then operands as `same`
  to_real,     // a complex operand, and a real result
  to_complex,  // real operands, and a complex result
};

// Sets of Kind, as the elementwise table spells them.
namespace kinds {
inline constexpr std::uint8_t B = 1, I = 2, F = 4, C = 8;
inline constexpr std::uint8_t IF = I | F, FC = F | C, BIF = B | IF, IFC = IF | C, BIFC = B | IFC;
}  // namespace kinds

struct PrimitiveInfo {
  const char* name;
  Family family;
  const char* attribute_names = "";
  Promotion promotion = Promotion::same;
  std::uint8_t kinds = kinds::BIFC;

  constexpr bool computes_in(Kind kind) const { return (kinds >> static_cast<int>(kind) & 1) != 0; }
};

#define LAMINA_FORMULA_INFO(name, arity, promotion, in, ...) \
  {#name, Family::elementwise, "", Promotion::promotion, kinds::in},
#define LAMINA_OTHER_INFO(name, family, attributes) {#name, Family::family, attributes},
#define LAMINA_SPECIAL_INFO(name) \
  {#name, Family::elementwise, "order", Promotion::to_float, kinds::F},
inline constexpr PrimitiveInfo primitive_table[] = {
    LAMINA_ELEMENTWISE_PRIMITIVES(LAMINA_FORMULA_INFO) LAMINA_OTHER_PRIMITIVES(LAMINA_OTHER_INFO)
        LAMINA_SPECIAL_PRIMITIVES(LAMINA_SPECIAL_INFO)};
#undef LAMINA_FORMULA_INFO
#undef LAMINA_OTHER_INFO
#undef LAMINA_SPECIAL_INFO

inline constexpr std::size_t primitive_count = std::size(primitive_table);
constexpr const PrimitiveInfo& info_of(Primitive primitive) {
  return primitive_table[static_cast<std::size_t>(primitive)];
}

// An input, borrowed from the caller. One made from an rvalue is donated: the caller will not read
// it again, so if it is its buffer's only owner, the result may overwrite it.
struct Operand {
  Operand(const Tensor& input, bool is_donated = false) : tensor(&input), donated(is_donated) {}
  Operand(Tensor&& input) : tensor(&input), donated(true) {}

  const Tensor& operator*() const { return *tensor; }
  const Tensor* operator->() const { return tensor; }
  bool is_expendable() const { return donated && is_sole_owner(*tensor); }

  const Tensor* tensor;
  bool donated;
};

using Operands = SmallVector<Operand, 3>;
using Attributes = SmallVector<Dim, 12>;

struct Call {
  Primitive primitive;
  std::span<const Operand> inputs;
  DimSpan attributes;

  const Tensor& input(std::size_t i) const { return *inputs[i]; }
  int axis() const { return static_cast<int>(attributes[0].value()); }
  int order() const { return static_cast<int>(attributes[0].value()); }
};

// One axis of a slice: `count` positions from `start`. A step of 0 picks `start` and drops the
// axis.
struct Range {
  Dim start, count, step = 1;

  static Range at(Dim position) { return {position, 1, 0}; }
  bool drops_axis() const { return identical(step, 0); }
};

inline Range range_at(DimSpan attributes, std::size_t axis) {
  return {attributes[3 * axis], attributes[3 * axis + 1], attributes[3 * axis + 2]};
}
inline void append_range(Attributes& attributes, const Range& range) {
  for (const Dim field : {range.start, range.count, range.step}) attributes.push_back(field);
}

inline Dim to_attribute(DType dtype) { return static_cast<int>(dtype); }
inline Dim to_attribute(Device device) { return device.is_cpu() ? -1 : device.index(); }
inline DType dtype_attribute(Dim attribute) { return static_cast<DType>(attribute.value()); }
Device device_attribute(Dim attribute);
Axes axes_attribute(DimSpan attributes);

constexpr DType formula_result_dtype(Promotion promotion, DType operand) {
  switch (promotion) {
    case Promotion::compare: return boolean;
    case Promotion::to_real: return real_dtype(operand);
    case Promotion::to_complex: return complex_dtype(operand);
    default: return operand;
  }
}

// Throws if the inputs are on different devices. A 0-d tensor on the CPU mixes with any.
Device common_device(std::span<const Operand> inputs);
// Each primitive's shape rule. It reads only the inputs' types, so they may be wrapped.
TensorType result_type(const Call& call);
Shape slice_shape(DimSpan ranges);

// Computes a call whose inputs are all plain.
Tensor evaluate(const Call& call);

}  // namespace lamina::detail
