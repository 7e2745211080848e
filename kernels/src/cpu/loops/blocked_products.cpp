// The product of two matrices, blocked after Goto and van de Geijn. A block of b is packed to stay
// in the second-level cache, and each band of a's rows sweeps across it, one tile of the result at
// a time. Eigen 3.4's tile fills only 12 of AVX-512's 32 registers, and runs at two thirds of this.
//
// A complex product is a real one of twice the depth and twice the columns. The parts of a and of
// the result stay as they are stored, and each x + iy of b is packed as the square (x y; -y x).
//
// The compiler may fuse multiplications and additions here.
#include "cpu/loops/install.h"
#include "cpu/math/simple_product.h"
#include "cpu/math/transposition.h"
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
// Each step of packing is a short run on another page, which the processor would not fetch ahead.
constexpr std::int64_t steps_ahead = 8;

constexpr std::int64_t least(std::int64_t a, std::int64_t b) { return a < b ? a : b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b * b; }

// Some rows of a, or columns of b. On an axis that counts the parts of complex numbers, the stride
// holds only for the real ones, each of which its imaginary part follows.
template <class T>
struct Lines {
  const T* data;
  std::int64_t count, line_stride, depth_stride;

  Lines part(std::int64_t first, std::int64_t most) const {
    return {data + first * line_stride, least(most, count - first), line_stride, depth_stride};
  }
};

// A panel interleaves `width` lines, so that a tile reads them in order. Missing ones are zeros.
template <int width, class T>
void pack_panel(T* __restrict packed, const Lines<T> lines, std::int64_t depth) {
  if (lines.count < width) std::memset(packed, 0, depth * width * sizeof(T));
  const T* from = lines.data;
  std::int64_t k = 0;
  if (constexpr int side = square_side<T>; lines.depth_stride == 1 && lines.count % side == 0)
    for (; k + side <= depth; k += side, packed += side * width, from += side)
      for (std::int64_t j = 0; j < lines.count; j += side)
        transpose_square<side>(packed + j, width, from + j * lines.line_stride, lines.line_stride);
  for (; k < depth; ++k, packed += width, from += lines.depth_stride) {
#pragma GCC unroll 8
    for (std::int64_t j = 0; j < lines.count; ++j) packed[j] = from[j * lines.line_stride];
  }
}

// Packs as many full panels as there are, and returns how many lines that took.
template <int width, class T>
std::int64_t pack_full_panels(T* __restrict packed, const Lines<T> lines, std::int64_t depth) {
  const std::int64_t count = lines.count / width * width;
  if (lines.line_stride != 1) {
    for (std::int64_t j = 0; j < count; j += width)
      pack_panel<width>(packed + j * depth, lines.part(j, width), depth);
    return count;
  }
  for (std::int64_t k = 0; k < depth; ++k) {
    const T* from = lines.data + k * lines.depth_stride;
    const T* later = lines.data + least(k + steps_ahead, depth - 1) * lines.depth_stride;
    for (std::int64_t j = 0; j < count; j += width) {
      for (int i = 0; i < width; i += cache_line / sizeof(T)) __builtin_prefetch(later + j + i);
      std::memcpy(packed + j * depth + k * width, from + j, width * sizeof(T));
    }
  }
  return count;
}

template <class T>
void pack_complex_rows(T* __restrict packed, const Lines<T> rows, std::int64_t depth) {
  for (std::int64_t k = 0; k < depth; k += 2, packed += 2 * tile_rows) {
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const T* number = rows.data + i * rows.line_stride + k * rows.depth_stride;
      packed[i] = number[0];
      packed[tile_rows + i] = number[1];
    }
  }
}

template <class T, int... lane>
Vector<T> times_i(Vector<T> parts, std::integer_sequence<int, lane...>) {
  return __builtin_shufflevector(parts, -parts,
                                 lane % 2 == 0 ? lanes_of<T> + lane + 1 : lane - 1 ...);
}

template <class T>
void pack_complex_columns(T* __restrict packed, const Lines<T> columns, std::int64_t depth) {
  constexpr int lanes = lanes_of<T>;
  const std::int64_t width = round_up(columns.count, lanes);
  const std::int64_t in_vectors = columns.line_stride == 1 ? columns.count / lanes * lanes : 0;
  if (columns.count < width) std::memset(packed, 0, depth * width * sizeof(T));
  for (std::int64_t k = 0; k < depth; k += 2, packed += 2 * width) {
    const T* from = columns.data + k * columns.depth_stride;
    const T* later = columns.data + least(k + 2 * steps_ahead, depth - 2) * columns.depth_stride;
    for (std::int64_t j = 0; j < in_vectors; j += lanes) {
      __builtin_prefetch(later + j);
      const Vector<T> parts = load(from + j);
      store(packed + j, parts);
      store(packed + width + j, times_i<T>(parts, std::make_integer_sequence<int, lanes>()));
    }
    for (std::int64_t j = in_vectors; j < columns.count; j += 2) {
      const T x = from[j * columns.line_stride], y = from[j * columns.line_stride + 1];
      packed[j] = packed[width + j + 1] = x;
      packed[j + 1] = y;
      packed[width + j] = -y;
    }
  }
}

// Where a tile goes. It is added to what is there, unless it is the first along the depth.
template <class T>
struct Target {
  T* data;
  std::int64_t stride, columns;
  bool is_first;
};

template <class T, int vectors>
void store_partial_tile(const Target<T> target, const Vector<T> (&sums)[tile_rows][vectors],
                        std::int64_t rows) {
  for (std::int64_t i = 0; i < rows; ++i) {
    T* row = target.data + i * target.stride;
    const T* values = reinterpret_cast<const T*>(sums[i]);
    for (int j = 0; j < vectors * lanes_of<T>; ++j)
      if (j < target.columns) row[j] = target.is_first ? values[j] : row[j] + values[j];
  }
}

template <int vectors, class T>
[[gnu::noinline]] void multiply_tile(const Target<T>& target, const Lines<T>& a, const T* b,
                                     std::int64_t depth) {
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

  const T* column = a.data;
  const std::int64_t step = a.depth_stride;
  for (std::int64_t k = 0; k < depth; ++k, column += step, b += vectors * lanes) {
    Vector<T> row[vectors];
    for (int v = 0; v < vectors; ++v) row[v] = load(b + v * lanes);
#pragma GCC unroll 8
    for (int i = 0; i < tile_rows; ++i)
      for (int v = 0; v < vectors; ++v) sums[i][v] += column[offsets[i]] * row[v];
  }

  const Target<T> to = target;
  if (a.count < tile_rows || to.columns < vectors * lanes) {
    // A copy, because the sums stay in registers only if their address is never taken.
    Vector<T> spilled[tile_rows][vectors];
#pragma GCC unroll 8
    for (int i = 0; i < tile_rows; ++i)
      for (int v = 0; v < vectors; ++v) spilled[i][v] = sums[i][v];
    return store_partial_tile<T, vectors>(to, spilled, a.count);
  }
#pragma GCC unroll 8
  for (int i = 0; i < tile_rows; ++i) {
    for (int v = 0; v < vectors; ++v) {
      T* place = to.data + i * to.stride + v * lanes;
      store(place, to.is_first ? sums[i][v] : load(place) + sums[i][v]);
    }
  }
}

// Calls use.operator()<vectors>() with the fewest vectors that hold so many columns.
template <class T, int vectors = tile_vectors>
void with_tile_width(std::int64_t columns, const auto& use) {
  if constexpr (vectors > 1)
    if (columns <= (vectors - 1) * lanes_of<T>)
      return with_tile_width<T, vectors - 1>(columns, use);
  use.template operator()<vectors>();
}

template <class T>
class BlockedProduct {
 public:
  BlockedProduct(const Product& product, bool is_complex)
      : p_(product),
        is_complex_(is_complex),
        depth_(least(p_.depth, block_depth)),
        width_(least(round_up(p_.columns, lanes_of<T>), block_columns)),
        packs_a_(p_.a.column_stride != 1 && (is_complex || p_.columns > tile_columns)),
        bytes_(depth_ * (width_ + (packs_a_ ? block_rows : 0)) * sizeof(T)),
        packed_b_(static_cast<T*>(allocate_buffer(bytes_))),
        packed_a_(packed_b_ + depth_ * width_) {}
  BlockedProduct(const BlockedProduct&) = delete;
  BlockedProduct& operator=(const BlockedProduct&) = delete;
  ~BlockedProduct() { free_buffer(packed_b_, bytes_); }

  void multiply(T* result, const T* a, const T* b) const {
    for (std::int64_t j = 0; j < p_.columns; j += block_columns) {
      for (std::int64_t k = 0; k < p_.depth; k += block_depth) {
        const std::int64_t depth = least(block_depth, p_.depth - k);
        const Lines<T> rows{a + k * p_.a.column_stride, p_.rows, p_.a.row_stride,
                            p_.a.column_stride};
        const Lines<T> columns =
            Lines<T>{b + k * p_.b.row_stride, p_.columns, p_.b.column_stride, p_.b.row_stride}.part(
                j, block_columns);
        pack_b(columns, depth);
        if (p_.subtracts) negate_b(round_up(columns.count, lanes_of<T>) * depth);
        for (std::int64_t i = 0; i < p_.rows; i += block_rows)
          multiply_block({result + i * p_.result_stride + j, p_.result_stride, columns.count,
                          k == 0 && !p_.subtracts},
                         rows.part(i, block_rows), depth);
      }
    }
  }

 private:
  static constexpr std::int64_t tile_columns = tile_vectors * lanes_of<T>;
  static constexpr std::int64_t block_columns = block_tiles * tile_columns;

  void pack_b(const Lines<T>& columns, std::int64_t depth) const {
    if (std::floating_point<T> && is_complex_) {
      for (std::int64_t j = 0; j < columns.count; j += tile_columns)
        pack_complex_columns(packed_b_ + j * depth, columns.part(j, tile_columns), depth);
      return;
    }
    const std::int64_t done = pack_full_panels<tile_columns>(packed_b_, columns, depth);
    if (done == columns.count) return;
    with_tile_width<T>(columns.count - done, [&]<int vectors>() {
      constexpr int width = vectors * lanes_of<T>;
      T* last = packed_b_ + done * depth;
      const Lines<T> rest = columns.part(done, width);
      if (rest.count == width) pack_full_panels<width>(last, rest, depth);
      else pack_panel<width>(last, rest, depth);
    });
  }

  void negate_b(std::int64_t count) const {
    for (std::int64_t i = 0; i < count; ++i) packed_b_[i] = -packed_b_[i];
  }

  void pack_a(const Lines<T>& rows, std::int64_t depth) const {
    if (std::floating_point<T> && is_complex_) {
      for (std::int64_t i = 0; i < rows.count; i += tile_rows)
        pack_complex_rows(packed_a_ + i * depth, rows.part(i, tile_rows), depth);
      return;
    }
    const std::int64_t done = pack_full_panels<tile_rows>(packed_a_, rows, depth);
    if (done < rows.count)
      pack_panel<tile_rows>(packed_a_ + done * depth, rows.part(done, tile_rows), depth);
  }

  void multiply_block(const Target<T>& target, const Lines<T>& rows, std::int64_t depth) const {
    if (packs_a_) pack_a(rows, depth);
    for (std::int64_t i = 0; i < rows.count; i += tile_rows) {
      Lines<T> band = rows.part(i, tile_rows);
      if (packs_a_) band = {packed_a_ + i * depth, band.count, 1, tile_rows};
      for (std::int64_t j = 0; j < target.columns; j += tile_columns) {
        const Target<T> tile{target.data + i * target.stride + j, target.stride, target.columns - j,
                             target.is_first};
        with_tile_width<T>(tile.columns, [&]<int vectors>() {
          multiply_tile<vectors>(tile, band, packed_b_ + j * depth, depth);
        });
      }
    }
  }

  Product p_;
  bool is_complex_;
  std::int64_t depth_, width_;  // of the largest block of b
  bool packs_a_;                // rows that are contiguous, or are used once, are read in place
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
