// What the host passes to each kernel, by value. The pointers are the device's.
#pragma once

#include "math/portability.h"
#include "matrices/job.h"
#include "strides/axis.h"

namespace lamina::detail::cuda {

inline constexpr int block_size = 256;
// A kernel's arguments must fit in 4 KB.
inline constexpr int most_axes = 24;

template <std::size_t N>
struct Place {
  LAMINA_ANYWHERE std::int64_t operator[](std::size_t operand) const { return offsets[operand]; }
  std::int64_t offsets[N] = {};
};

// Turns a flat position into an offset in each of N operands. A kernel that needs a coordinate
// gets it as one more "operand", whose stride is 0 on every other axis.
template <std::size_t N>
struct Walk {
  LAMINA_ANYWHERE Place<N> at(std::int64_t position) const {
    // A GPU divides 32-bit integers several times as fast.
    return count <= UINT32_MAX ? at_as<std::uint32_t>(position) : at_as<std::uint64_t>(position);
  }

  template <class Index>
  LAMINA_ANYWHERE Place<N> at_as(std::int64_t position) const {
    Place<N> place;
    auto rest = static_cast<Index>(position);
    LAMINA_ROLLED
    for (int axis = 0; axis < rank; ++axis) {
      Index coordinate = rest;
      if (axis + 1 < rank) {
        const auto extent = static_cast<Index>(axes[axis].extent);
        rest /= extent;
        coordinate -= rest * extent;
      }
      for (std::size_t i = 0; i < N; ++i)
        place.offsets[i] += static_cast<std::int64_t>(coordinate) * axes[axis].strides[i];
    }
    return place;
  }

  std::int64_t count = 0;
  int rank = 0;
  Axis<N> axes[most_axes];  // the innermost first
};

// ---- elementwise: a thread takes one pack, a few neighbours along the innermost axis

// As many as make one 16-byte access of the widest operand.
constexpr int pack_length(std::size_t widest) {
  return widest <= 2 ? 8 : static_cast<int>(16 / widest);
}

struct ElementwiseArguments {
  static constexpr std::size_t most_inputs = 3, of_result = 3, along_line = 4;
  struct Input {
    const void* data;  // null for a number from the CPU, which is in `value`
    alignas(16) unsigned char value[16];
  };

  Walk<5> packs;
  Axis<4> line;
  Input inputs[most_inputs];
  void* result;
};

// ---- reductions: a block takes several outputs, with `lanes` threads for each

struct ReduceArguments {
  static constexpr std::size_t of_result = 0, of_source = 1;

  Walk<2> outputs;
  Walk<1> terms;
  int lanes;                // a power of two
  bool lanes_are_adjacent;  // otherwise adjacent threads take adjacent outputs
  // Blocks may split the terms. Each split then writes a row of states, for a second pass.
  std::int64_t splits, terms_per_split;
  bool reads_states;
  const void* source;
  void* result;
};
inline constexpr std::size_t largest_state = 16;

// ---- running totals: a thread takes one chunk of a line

struct ScanArguments {
  static constexpr std::size_t of_result = 0, of_source = 1, of_totals = 2, along_line = 3;

  Walk<4> chunks;
  Axis<3> line;  // the stride of the totals is from one chunk to the next
  std::int64_t chunk_length;
  const void* source;
  void* result;  // null to write each chunk's total; otherwise those are read, already scanned
  void* totals;
};

// A thread takes a whole line: joining chunks would need products of factors, which may overflow.
struct RecurArguments {
  static constexpr std::size_t of_result = 0, of_factors = 1, of_terms = 2;

  Walk<3> starts;
  Axis<3> line;
  const void *factors, *terms;
  void* result;
};

// ---- sorting

struct alignas(16) SortEntry {
  std::int64_t position;
  std::uint64_t key;
};

struct SortKeyArguments {
  static constexpr std::size_t of_entries = 0, of_source = 1, along_line = 2;

  Walk<3> elements;
  bool descending;
  const void* source;
  SortEntry* entries;
};

// Merges each line's sorted runs in pairs. A thread writes one piece of a pair.
struct MergeArguments {
  std::int64_t line_length, run_length, piece_length, pieces_per_line, pieces;
  const SortEntry* source;
  SortEntry* result;
};

// ---- indices

// The first bad index since the host last looked.
struct IndexFault {
  std::uint32_t is_set;
  std::int64_t index, extent;
  const char* operator_name;  // the host's pointer, only carried
};

struct IndexCheck {
  std::int64_t extent;
  IndexFault* fault;
  const char* operator_name;
};

struct WrapIndexArguments {
  static constexpr std::size_t of_result = 0, of_index = 1;

  Walk<2> elements;
  IndexCheck check;
  const std::int64_t* index;
  std::int64_t* result;
};

// The indices point into the `table`, and the `list` has an element for each of them.
struct IndexedArguments {
  static constexpr std::size_t of_table = 0, of_index = 1, of_list = 2, along_list = 3;

  Walk<4> elements;
  IndexCheck check;
  std::int64_t table_stride;
  const std::int64_t* index;
  void *table, *list;
  // Laid out as the table: the last position in the list that writes each element. May be null.
  std::uint64_t* claims;
};

struct IotaArguments {
  std::int64_t count;
  std::int64_t* result;
};

// ---- products: a thread takes one element of the result

struct ProductArguments {
  static constexpr std::size_t of_result = 0, of_a = 1, of_b = 2;

  Walk<3> elements;
  Axis<3> depth;
  const void *a, *b;
  void* result;
};

// ---- factorisations

// Each member's input is in the place that input_place gives.
struct FactorArguments {
  MatrixJob job;
  void *result, *work;
  // The rest are for the kernels that run around cuSOLVER, and hold a part for each member.
  int* statuses = nullptr;  // cuSOLVER's
  int* not_finite = nullptr;
  const std::int64_t* swaps = nullptr;
  const double* values = nullptr;
};

}  // namespace lamina::detail::cuda
