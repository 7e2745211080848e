// The product of two matrices, blocked after Goto and van de Geijn. A block of b is packed to stay
// in the second-level cache, and each band of a's rows sweeps across it, one tile of the result at
// a time. Eigen 3.4's tile fills only 12 of AVX-512's 32 registers, and runs at two thirds of this.
//
// The processor does not fetch a transposed b ahead of its packing. So with few rows, a block is
// one panel, and the tiles fetch the next while they run.
//
// A complex product is a real one of twice the depth and twice the columns. The parts of a and of
// the result stay as they are stored, and each x + iy of b is packed as the square (x y; -y x).
//
// The compiler may fuse multiplications and additions here.
#include "cpu/loops/install.h"
#include "cpu/math/lookahead.h"
#include "cpu/math/packing.h"
#include "cpu/math/simple_product.h"
#include "cpu/runtime/buffers.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

// A tile's sums take three quarters of the vector registers, and its operands the rest.
constexpr bool has_32_registers = vector_bytes == 64;
constexpr int tile_rows = has_32_registers ? 8 : 6;
constexpr int tile_vectors = has_32_registers ? 3 : 2;

constexpr std::int64_t block_depth = 256;
constexpr std::int64_t block_rows = 16 * tile_rows;
// With block_depth, under half of the second-level cache of processors that have these vectors.
constexpr std::int64_t block_tiles = 10;
// Up to so many rows, packing b would be a large part of the work, and so would waiting for it.
constexpr std::int64_t most_rows_without_packing = 2 * tile_rows, most_rows_by_panel = 256;
// An operand up to this size is likely to be in a cache already.
constexpr std::int64_t most_cached_bytes = std::int64_t{128} * 1024;
// A tile gives its Lookahead a turn at this interval along the depth: about 200 cycles.
constexpr std::int64_t steps_per_turn = 384 / (tile_rows * tile_vectors);

// Where a tile goes. It is added to what is there, unless it is the first along the depth.
template <class T>
struct Target {
  T* data;
  std::int64_t stride, columns;
  bool is_first;

  Target from(std::int64_t row, std::int64_t column) const {
    return {data + row * stride + column, stride, columns - column, is_first};
  }
};

// Some columns of b, which are adjacent and fill whole vectors.
template <class T>
struct Panel {
  const T* data;
  std::int64_t depth, depth_stride;
};

template <int vectors, bool fetches, class T>
[[gnu::noinline]] void multiply_tile(const Target<T>& target, const Lines<T>& a,
                                     const Panel<T>& panel, Lookahead& lookahead) {
  constexpr int lanes = lanes_of<T>;
  // Rows past the end repeat the last, and are not stored.
  std::int64_t offsets[tile_rows];
  Vector<T> sums[tile_rows][vectors];
#pragma GCC unroll 8
  for (int i = 0; i < tile_rows; ++i) {
    const std::int64_t row = least(i, a.count - 1);
    offsets[i] = row * a.line_stride;
    for (int v = 0; v < vectors; ++v) {
      sums[i][v] = Vector<T>{};
      __builtin_prefetch(target.data + row * target.stride + v * lanes, 1);
    }
  }

  const T *column = a.data, *b = panel.data;
  const std::int64_t a_step = a.depth_stride, b_step = panel.depth_stride;
  for (std::int64_t left = panel.depth; left > 0;) {
    if constexpr (fetches) lookahead.take_turn();
    std::int64_t steps = fetches ? least(left, steps_per_turn) : left;
    for (left -= steps; steps > 0; --steps, column += a_step, b += b_step) {
      Vector<T> row[vectors];
      for (int v = 0; v < vectors; ++v) row[v] = load(b + v * lanes);
#pragma GCC unroll 8
      for (int i = 0; i < tile_rows; ++i)
        for (int v = 0; v < vectors; ++v) sums[i][v] += column[offsets[i]] * row[v];
    }
  }

  const Target<T> to = target;
  const std::int64_t rows = a.count;
  const auto store_sums = [&](bool is_whole, bool is_first) __attribute__((always_inline)) {
    const FirstLanes<T> rest(least(to.columns - (vectors - 1) * lanes, lanes));
#pragma GCC unroll 8
    for (int i = 0; i < tile_rows; ++i) {
      if (!is_whole && i == rows) break;
#pragma GCC unroll 3
      for (int v = 0; v < vectors; ++v) {
        T* place = to.data + i * to.stride + v * lanes;
        if (!is_whole && v == vectors - 1)
          rest.store(place, is_first ? sums[i][v] : rest.load(place) + sums[i][v]);
        else store(place, is_first ? sums[i][v] : load(place) + sums[i][v]);
      }
    }
  };
  // The common cases get copies without branches.
  if (rows < tile_rows || to.columns < vectors * lanes) store_sums(false, to.is_first);
  else if (to.is_first) store_sums(true, true);
  else store_sums(true, false);
}

// Calls use.operator()<vectors>() with the fewest vectors that hold so many columns.
template <class T, int vectors = tile_vectors>
void with_tile_width(std::int64_t columns, const auto& use) {
  if constexpr (vectors > 1)
    if (columns <= (vectors - 1) * lanes_of<T>)
      return with_tile_width<T, vectors - 1>(columns, use);
  use.template operator()<vectors>();
}

// Equal blocks, so that the last is not a short one.
constexpr std::int64_t depth_of_blocks(std::int64_t depth) {
  if (depth <= block_depth) return depth;
  return round_up(parts_in(depth, parts_in(depth, block_depth)), 16);
}

template <class T>
class BlockedProduct {
 public:
  BlockedProduct(const Product& product, bool is_complex)
      : p_(product),
        is_complex_(is_complex),
        depth_(depth_of_blocks(p_.depth)),
        packs_a_(p_.a.column_stride != 1 && (is_complex || p_.columns > tile_columns)),
        packs_b_(is_complex || p_.subtracts || p_.rows > most_rows_without_packing ||
                 p_.b.column_stride != 1 || !is_cached(p_.depth * p_.b.row_stride)),
        goes_by_panel_(!is_complex && !packs_a_ && p_.rows <= most_rows_by_panel &&
                       p_.b.row_stride == 1 && !is_cached(p_.depth * p_.columns)),
        width_(
            least(round_up(p_.columns, lanes), (goes_by_panel_ ? 1 : block_tiles) * tile_columns)),
        bytes_(depth_ * (width_ + (packs_a_ ? block_rows : 0)) * element_bytes),
        packed_b_(static_cast<T*>(allocate_buffer(bytes_))),
        packed_a_(packed_b_ + depth_ * width_) {}
  BlockedProduct(const BlockedProduct&) = delete;
  BlockedProduct& operator=(const BlockedProduct&) = delete;
  ~BlockedProduct() { free_buffer(packed_b_, bytes_); }

  void multiply(T* result, const T* a, const T* b) const {
    for (std::int64_t j = 0; j < p_.columns; j += width_) {
      for (std::int64_t k = 0; k < p_.depth; k += depth_) {
        const std::int64_t depth = depth_from(k);
        const Lines<T> rows{a + k * p_.a.column_stride, p_.rows, p_.a.row_stride,
                            p_.a.column_stride};
        const Lines<T> columns = block_at(b, k, j);
        const Target<T> target{result + j, p_.result_stride, columns.count,
                               k == 0 && !p_.subtracts};
        Panel<T> panels[block_tiles];
        make_panels(panels, columns, depth);
        Lookahead lookahead = lookahead_after(b, k, j);
        for (std::int64_t i = 0; i < p_.rows; i += block_rows)
          multiply_block(target.from(i, 0), rows.part(i, block_rows), panels, lookahead);
      }
    }
  }

 private:
  static constexpr std::int64_t lanes = lanes_of<T>, element_bytes = sizeof(T);
  static constexpr std::int64_t tile_columns = tile_vectors * lanes;

  static bool is_cached(std::int64_t count) { return count <= most_cached_bytes / element_bytes; }

  std::int64_t depth_from(std::int64_t k) const { return least(depth_, p_.depth - k); }

  Lines<T> block_at(const T* b, std::int64_t k, std::int64_t j) const {
    return Lines<T>{b + k * p_.b.row_stride, p_.columns, p_.b.column_stride, p_.b.row_stride}.part(
        j, width_);
  }

  // For the block of b that follows the one at row k and column j.
  Lookahead lookahead_after(const T* b, std::int64_t k, std::int64_t j) const {
    if (!goes_by_panel_) return {};
    const std::int64_t turns =
        parts_in(p_.rows, tile_rows) * parts_in(depth_from(k), steps_per_turn);
    k = k + depth_ < p_.depth ? k + depth_ : 0;
    if (k == 0) j += width_;
    if (j >= p_.columns) return {};
    const Lines<T> next = block_at(b, k, j);
    return {next.data, next.count, depth_from(k) * element_bytes, next.line_stride * element_bytes,
            turns};
  }

  void make_panels(Panel<T>* panels, const Lines<T>& block, std::int64_t depth) const {
    const bool is_real = !std::floating_point<T> || !is_complex_;
    const std::int64_t done =
        is_real && packs_b_ ? pack_adjacent<tile_columns>(packed_b_, block, depth) : 0;
    for (std::int64_t j = 0; j < block.count; j += tile_columns, ++panels) {
      const Lines<T> columns = block.part(j, tile_columns);
      T* room = packed_b_ + j * depth;
      *panels = {room, depth, round_up(columns.count, lanes)};
      if (!packs_b_ && columns.count % lanes == 0)
        *panels = {columns.data, depth, columns.depth_stride};
      else if (!is_real) pack_complex_columns(room, columns, depth);
      else if (j >= done)
        with_tile_width<T>(columns.count,
                           [&]<int vectors>() { pack_columns<vectors>(room, columns, depth); });
    }
    if (p_.subtracts) negate_b(round_up(block.count, lanes) * depth);
  }

  void negate_b(std::int64_t count) const {
    for (std::int64_t i = 0; i < count; ++i) packed_b_[i] = -packed_b_[i];
  }

  void pack_a(const Lines<T>& rows, std::int64_t depth) const {
    if (std::floating_point<T> && is_complex_) {
      for (std::int64_t i = 0; i < rows.count; i += tile_rows)
        pack_complex_rows<tile_rows>(packed_a_ + i * depth, rows.part(i, tile_rows), depth);
      return;
    }
    for (std::int64_t i = pack_adjacent<tile_rows>(packed_a_, rows, depth); i < rows.count;
         i += tile_rows)
      pack_elements<tile_rows>(packed_a_ + i * depth, rows.part(i, tile_rows), 0, depth);
  }

  void multiply_block(const Target<T>& target, const Lines<T>& rows, const Panel<T>* panels,
                      Lookahead& lookahead) const {
    const std::int64_t depth = panels->depth;
    if (packs_a_) pack_a(rows, depth);
    for (std::int64_t i = 0; i < rows.count; i += tile_rows) {
      Lines<T> band = rows.part(i, tile_rows);
      if (packs_a_) band = {packed_a_ + i * depth, band.count, 1, tile_rows};
      const Panel<T>* panel = panels;
      for (std::int64_t j = 0; j < target.columns; j += tile_columns, ++panel) {
        const Target<T> tile = target.from(i, j);
        with_tile_width<T>(tile.columns, [&]<int vectors>() {
          if (lookahead.is_done()) multiply_tile<vectors, false>(tile, band, *panel, lookahead);
          else multiply_tile<vectors, true>(tile, band, *panel, lookahead);
        });
      }
    }
  }

  Product p_;
  bool is_complex_;
  std::int64_t depth_;  // of the largest block of b
  bool packs_a_;        // rows that are contiguous, or are used once, are read in place
  bool packs_b_;        // and so are adjacent columns that few rows use
  bool goes_by_panel_;
  std::int64_t width_;  // of the largest block of b
  std::size_t bytes_;
  T *packed_b_, *packed_a_;
};

template <class T>
[[gnu::noinline]] void multiply_batch(const Product& first, const Axis<3>& batch, bool is_complex) {
  const BlockedProduct<T> product(first, is_complex);
  for_each_product<T>(first, batch,
                      [&](T* result, const T* a, const T* b) { product.multiply(result, a, b); });
}

template <class T>
void blocked_product(const Product& first, const Axis<3>& batch) {
  multiply_batch<T>(first, batch, false);
}

template <class Part>
void complex_product(const Product& first, const Axis<3>& batch) {
  Product parts = first;
  parts.depth *= 2;
  parts.columns *= 2;
  parts.result_stride *= 2;
  parts.a.row_stride *= 2;
  Axis<3> members = batch;
  for (std::int64_t& stride : members.strides) stride *= 2;
  multiply_batch<Part>(parts, members, true);
}

}  // namespace

void install_blocked_products(LoopTable& table) {
  table[float32].matmul.blocked = blocked_product<float>;
  table[float64].matmul.blocked = blocked_product<double>;
  table[complex64].matmul.blocked = complex_product<float>;
  table[complex128].matmul.blocked = complex_product<double>;
  // Unsigned numbers wrap around, to the same bits.
  table[int32].matmul.blocked = blocked_product<std::uint32_t>;
  table[int64].matmul.blocked = blocked_product<std::uint64_t>;
}

}  // namespace lamina::detail::cpu::LAMINA_SET
