// Reading and writing at listed positions. The `table` is the tensor that the indices point into,
// and the `list` is the one with an element for each index: gather's result, or scatter's values.
#include <atomic>

#include "cpu/indices.h"
#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/runtime/threads.h"
#include "math/elements.h"
#include "math/formulas.h"

namespace lamina::detail::cpu {
namespace {

// The order of a layout's strides. The table's is 0 on the indexed axis.
enum : std::uint8_t { in_table, in_index, in_list };

// An access at a random position costs about as much as this many additions.
constexpr std::int64_t access_work = 4;
// Threads that write parts of one row get this many elements at least, to share few cache lines.
constexpr std::int64_t narrowest_share = 64;

struct Access {
  Access(const PlainNode& table_node, const PlainNode& index_node, const PlainNode& list_node,
         int axis)
      : table(table_node.data),
        index(index_node.elements<std::int64_t>()),
        list(list_node.data),
        extent(extent_of(table_node, axis)),
        stride(table_node.strides[axis]) {
    const int rank = rank_of(list_node);
    for (int i = 0; i < rank; ++i)
      layout.push({extent_of(list_node, i),
                   {i == axis ? 0 : table_node.strides[i], broadcast_stride(index_node, i, rank),
                    list_node.strides[i]}});
  }

  std::byte* table;
  const std::int64_t* index;
  std::byte* list;
  std::int64_t extent, stride;  // of the table's indexed axis
  Layout<3> layout;
};

// Calls move(the table's element, the list's) for each position of a block, in order. Returns false
// at an index that is out of range.
template <class T, auto move>
bool visit_block(const Access& access, const Offsets<3>& offsets, const Axis<3> rows,
                 const Axis<3> columns) {
  const std::int64_t stride = access.stride;
  const auto extent = static_cast<std::uint64_t>(access.extent);
  const bool moves_whole_rows = columns.strides[in_index] == 0 && columns.strides[in_table] == 1 &&
                                columns.strides[in_list] == 1;
  const bool is_dense = stride == 1 && columns.strides[in_table] == 0 &&
                        columns.strides[in_index] == 1 && columns.strides[in_list] == 1;
  for (std::int64_t i = 0; i < rows.extent; ++i) {
    T* table = reinterpret_cast<T*>(access.table) + offsets[in_table] + i * rows.strides[in_table];
    T* list = reinterpret_cast<T*>(access.list) + offsets[in_list] + i * rows.strides[in_list];
    const std::int64_t* index = access.index + offsets[in_index] + i * rows.strides[in_index];
    if (moves_whole_rows) {
      if (static_cast<std::uint64_t>(*index) >= extent) return false;
      table += *index * stride;
      for (std::int64_t j = 0; j < columns.extent; ++j) move(table[j], list[j]);
      continue;
    }
    if (is_dense) {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < columns.extent; ++j) {
        if (static_cast<std::uint64_t>(index[j]) >= extent) return false;
        move(table[index[j]], list[j]);
      }
      continue;
    }
    for (std::int64_t j = 0; j < columns.extent; ++j) {
      const std::int64_t position = index[j * columns.strides[in_index]];
      if (static_cast<std::uint64_t>(position) >= extent) return false;
      move(table[position * stride + j * columns.strides[in_table]],
           list[j * columns.strides[in_list]]);
    }
  }
  return true;
}

using BlockVisitor = bool (*)(const Access&, const Offsets<3>&, Axis<3>, Axis<3>);

template <class T>
void read(T& in_the_table, T& in_the_list) {
  in_the_list = in_the_table;
}
template <class T>
void write(T& in_the_table, T& in_the_list) {
  in_the_table = in_the_list;
}
template <DType dtype>
void accumulate(Stored<dtype>& in_the_table, Stored<dtype>& in_the_list) {
  in_the_table = TypedFormula<Primitive::add, dtype>::apply(in_the_table, in_the_list);
}

BlockVisitor visitor_for(Primitive primitive, DType element) {
  BlockVisitor visitor = nullptr;
  if (primitive == Primitive::scatter_add) {
    ArithmeticDTypes::select(
        element, [&]<DType dtype>() { visitor = visit_block<Stored<dtype>, accumulate<dtype>>; });
  } else {
    AllDTypes::select(element, [&]<DType dtype>() {
      using T = Opaque<dtype>;
      visitor = primitive == Primitive::gather ? visit_block<T, read<T>> : visit_block<T, write<T>>;
    });
  }
  if (!visitor) fail_for_dtype(primitive, element);
  return visitor;
}

// The axis along which threads can write without meeting, or -1. Outer ones keep them farther
// apart.
int axis_to_share(const Layout<3>& layout) {
  int longest = -1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout[axis].strides[in_table] == 0) continue;
    if (layout[axis].extent >= narrowest_share) return axis;
    if (longest < 0 || layout[axis].extent > layout[longest].extent) longest = axis;
  }
  return longest;
}

}  // namespace

void gather(const Call& call, const PlainNode& result) {
  const PlainNode& index = plain(call.input(1));
  const Access access(plain(call.input(0)), index, result, call.axis());
  const BlockVisitor visit = visitor_for(call.primitive, result.dtype);
  std::atomic<bool> valid = true;
  parallel_for(
      access.layout.count(), grain_for(access_work), [&](std::int64_t begin, std::int64_t end) {
        for_each_block(access.layout, begin, end,
                       [&](const Offsets<3>& offsets, const Axis<3>& rows, const Axis<3>& columns) {
                         if (!visit(access, offsets, rows, columns)) valid = false;
                       });
      });
  if (!valid || access.layout.count() == 0) check_indices(index, 0, access.extent);
}

// Each line along the indexed axis is written by one thread, in order. So the last of repeated
// writes wins, and sums have the same bits at any number of threads.
void scatter(const Call& call, const PlainNode& result) {
  const PlainNode& index = plain(call.input(1));
  const Access access(result, index, plain(call.input(2)), call.axis());
  const BlockVisitor visit = visitor_for(call.primitive, result.dtype);
  check_indices(index, 0, access.extent);
  const Layout<3>& layout = access.layout;
  if (layout.count() == 0) return;

  const int shared = axis_to_share(layout);
  const Axis<3> lines = shared < 0 ? Axis<3>{} : layout[shared];
  const std::int64_t grain =
      std::max(grain_for(access_work * (layout.count() / lines.extent)),
               divide_up(narrowest_share, std::max<std::int64_t>(lines.strides[in_table], 1)));
  parallel_for(lines.extent, grain, [&](std::int64_t begin, std::int64_t end) {
    Layout<3> share;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      Axis<3> part = layout[axis];
      if (axis == shared) part.extent = end - begin;
      share.push(part);
    }
    for_each_block(share, 0, share.count(),
                   [&](Offsets<3> offsets, const Axis<3>& rows, const Axis<3>& columns) {
                     for (std::size_t i = 0; i < offsets.size(); ++i)
                       offsets[i] += begin * lines.strides[i];
                     visit(access, offsets, rows, columns);
                   });
  });
}

}  // namespace lamina::detail::cpu
