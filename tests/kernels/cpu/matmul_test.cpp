// Matrix products. The operands are small whole numbers, so every order of summation is exact.
#include "kernels/cpu/variations.h"

namespace lamina::test {
namespace {

// The operands have the rank of `batch`, plus two.
Tensor naive_matmul(const Tensor& a, const Tensor& b, Shape batch = {}) {
  const std::int64_t rows = a.size(-2), depth = a.size(-1), columns = b.size(-1);
  const std::vector<double> left = a.to_vector(), right = b.to_vector();
  const Shape a_shape = a.shape(), b_shape = b.shape();
  std::vector<double> products;
  for_each_position(batch, [&](Position at) {
    at.resize(at.size() + 2, 0);
    const double *x = left.data() + flat_index(at, a_shape),
                 *y = right.data() + flat_index(at, b_shape);
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < columns; ++j) {
        double total = 0;
        for (std::int64_t k = 0; k < depth; ++k) total += x[i * depth + k] * y[k * columns + j];
        products.push_back(total);
      }
    }
  });
  batch.push_back(rows);
  batch.push_back(columns);
  return tensor(products, batch).to(a.dtype());
}

Tensor whole_numbers(Sampler& sampler, const Shape& shape, DType dtype = float64) {
  return sampler.integers(shape, -9, 10).to(dtype);
}

struct ProductSize {
  std::int64_t rows, depth, columns;
};

TEST_CASE("tiny products of every size") {
  Sampler sampler(17);
  for_each_position({5, 5, 5}, [&](const Position& size) {
    for (const DType dtype : {float32, float64}) {
      const Tensor a = whole_numbers(sampler, {3, size[0] + 1, size[1] + 1}, dtype);
      const Tensor b = whole_numbers(sampler, {3, size[1] + 1, size[2] + 1}, dtype);
      INFO(a.shape(), " by ", b.shape(), " of ", dtype);
      CHECK(same(matmul(a, b), naive_matmul(a, b, {3})));
    }
  });
}

TEST_CASE("products of every kind of shape, from any layout") {
  const ProductSize sizes[] = {{3, 3, 3},   {50, 4, 2},  {2, 3, 9},   {7, 7, 7},   {1, 2500, 1},
                               {37, 45, 1}, {1, 45, 37}, {33, 1, 47}, {3, 700, 2}, {25, 33, 49}};
  Sampler sampler(18);
  for (const ProductSize& size : sizes) {
    for (const DType dtype : {float32, float64}) {
      const Tensor a = whole_numbers(sampler, {size.rows, size.depth}, dtype);
      const Tensor b = whole_numbers(sampler, {size.depth, size.columns}, dtype);
      INFO(a.shape(), " by ", b.shape(), " of ", dtype);
      const Tensor expected = naive_matmul(a, b);
      for (const Tensor& left : layouts_of(a))
        for (const Tensor& right : layouts_of(b)) CHECK(same(matmul(left, right), expected));
    }
  }
}

TEST_CASE("tiles and blocks may be cut short on any side") {
  Sampler sampler(23);
  std::vector<ProductSize> sizes = {{137, 9, 50}, {9, 515, 50}, {9, 258, 490}, {17, 300, 125}};
  for (std::int64_t columns = 2; columns <= 50; ++columns)
    sizes.push_back({2 + columns % 17, 17, columns});
  for (const ProductSize& size : sizes) {
    const Tensor a = whole_numbers(sampler, {size.rows, size.depth}),
                 b = whole_numbers(sampler, {size.depth, size.columns});
    const Tensor expected = naive_matmul(a, b);
    for (const DType dtype : {float32, float64}) {
      INFO(a.shape(), " by ", b.shape(), " of ", dtype);
      const Tensors lefts = layouts_of(a.to(dtype)), rights = layouts_of(b.to(dtype));
      for (std::size_t i = 0; i < lefts.size(); ++i)
        CHECK(same(matmul(lefts[i], rights[i]), expected.to(dtype)));
    }
  }
}

TEST_CASE("matrices may be broadcast or overlapping views") {
  const Tensor x = counting({20}), square = Sampler(19).integers({20, 20}, -9, 10).to(float64);
  for (const Tensor& view : {expand(x, {20, 20}), expand(unsqueeze(x, 1), {20, 20}),
                             expand(tensor(2.0), {20, 20}), unfold(counting({39}), 0, 20, 1)}) {
    CHECK(same(matmul(view, square), naive_matmul(view, square)));
    CHECK(same(matmul(square, view), naive_matmul(square, view)));
  }
}

TEST_CASE("batch axes broadcast") {
  Sampler sampler(20);
  for (const std::int64_t side : {3, 5, 18}) {
    const Tensor a = whole_numbers(sampler, {2, 1, 4, side, side}),
                 b = whole_numbers(sampler, {2, 3, 4, side, side});
    const Tensor expected = naive_matmul(a, b, {2, 3, 4});
    for (const Tensor& left : layouts_of(a)) {
      CHECK(same(matmul(left, b), expected));
      CHECK(same(matmul(expand(left, b.shape()), b), expected));
    }
  }
}

TEST_CASE("products of integers, booleans and complex numbers") {
  Sampler sampler(21);
  for (const std::int64_t columns : {3, 19}) {
    const Tensor a = whole_numbers(sampler, {6, 11}), b = whole_numbers(sampler, {11, columns});
    const Tensor expected = naive_matmul(a, b);
    for (const DType dtype : {int32, int64})
      CHECK(same(matmul(a.to(dtype), b.to(dtype)), expected.to(dtype)));
    CHECK(same(matmul(a > 4, b > 4), naive_matmul(a > 4, b > 4)));
    CHECK(same(matmul(a * Complex{1, 2}, b * Complex{0, 1}), expected * Complex{-2, 1}));
  }
}

// On both sides of the choice of a loop, and of the edges of tiles and blocks.
constexpr ProductSize sizes_for_any_dtype[] = {
    {5, 5, 5},    {6, 6, 6},     {1, 300, 1},  {37, 45, 1},  {3, 45, 37},  {4, 45, 37},
    {8, 259, 2},  {33, 1, 47},   {15, 64, 64}, {16, 64, 64}, {137, 9, 25}, {17, 259, 19},
    {17, 9, 490}, {1, 290, 270}, {70, 290, 1}, {2, 40, 70},  {3, 99, 3}};

TEST_CASE("complex products of every kind of shape, from any layout") {
  Sampler sampler(24);
  for (const ProductSize& size : sizes_for_any_dtype) {
    const Shape left{2, size.rows, size.depth}, right{2, size.depth, size.columns};
    const Tensor p = whole_numbers(sampler, left), q = whole_numbers(sampler, left),
                 r = whole_numbers(sampler, right), s = whole_numbers(sampler, right);
    const Tensor expected = complex(naive_matmul(p, r, {2}) - naive_matmul(q, s, {2}),
                                    naive_matmul(p, s, {2}) + naive_matmul(q, r, {2}));
    for (const DType dtype : {complex64, complex128}) {
      INFO(left, " by ", right, " of ", dtype);
      const Tensors as = layouts_of(complex(p, q).to(dtype)),
                    bs = layouts_of(complex(r, s).to(dtype));
      for (std::size_t i = 0; i < as.size(); ++i)
        CHECK(same(matmul(as[i], bs[i]), expected.to(dtype)));
    }
  }
}

TEST_CASE("integer products wrap around, at every kind of shape") {
  Sampler sampler(25);
  for (const ProductSize& size : sizes_for_any_dtype) {
    const Tensor a = sampler.integers({size.rows, size.depth}, -9, 10),
                 b = sampler.integers({size.depth, size.columns}, -9, 10);
    // It is odd, and fills all the bits of either dtype.
    const Tensor large = tensor(std::int64_t{0x6a09e667'5be0cd19});
    const Tensor expected = naive_matmul(a, b) * large * large;
    for (const DType dtype : {int32, int64}) {
      INFO(a.shape(), " by ", b.shape(), " of ", dtype);
      const Tensors as = layouts_of((a * large).to(dtype)), bs = layouts_of((b * large).to(dtype));
      for (std::size_t i = 0; i < as.size(); ++i)
        CHECK(all(matmul(as[i], bs[i]) == expected.to(dtype)).item<bool>());
    }
  }
}

TEST_CASE("threads share out a complex product") {
  Sampler sampler(26);
  for (const ProductSize& size : {ProductSize{131, 90, 77}, ProductSize{45, 120, 203}}) {
    const Tensor a = sampler.complexes({size.rows, size.depth}),
                 b = sampler.complexes({size.depth, size.columns});
    const Tensor product = at_any_thread_count([&] { return matmul(a, b); });
    CHECK(near(product, matmul(real(a), real(b)) - matmul(imag(a), imag(b)) +
                            Complex(0, 1) * (matmul(real(a), imag(b)) + matmul(imag(a), real(b)))));
  }
}

TEST_CASE("a thread's part of a few complex rows may be one column") {
  Sampler sampler(27);
  const Tensor a = whole_numbers(sampler, {2, 9000}), b = whole_numbers(sampler, {9000, 9});
  const Tensor product = at_any_thread_count([&] {
    return matmul(a * Complex{1, 2}, b * Complex{0, 1});
  });
  CHECK(same(product, naive_matmul(a, b) * Complex{-2, 1}));
}

TEST_CASE("an empty inner dimension gives zeros") {
  CHECK(same(matmul(ones({30, 0}), ones({0, 20})), zeros({30, 20})));
  CHECK(same(matmul(ones({0, 3, 3}), ones({0, 3, 3})), zeros({0, 3, 3})));
}

TEST_CASE("a product does not skip NaN times zero") {
  for (const std::int64_t side : {2, 5, 30})
    CHECK(same(matmul(zeros({side, side}), full({side, side}, nan)), full({side, side}, nan)));
}

TEST_CASE("threads share out a product, or a batch") {
  struct Case {
    std::int64_t batch;
    ProductSize size;
  };
  const Case cases[] = {{1, {131, 90, 77}}, {1, {45, 120, 203}}, {1, {401, 300, 1}},
                        {1, {1, 300, 401}}, {1, {15001, 3, 3}},  {1, {3, 40001, 2}},
                        {1, {1, 70001, 1}}, {5, {70, 110, 75}},  {4001, {3, 3, 3}}};
  Sampler sampler(22);
  for (const Case& each : cases) {
    const Tensor a = whole_numbers(sampler, {each.batch, each.size.rows, each.size.depth});
    const Tensor b = whole_numbers(sampler, {each.batch, each.size.depth, each.size.columns});
    INFO(a.shape(), " by ", b.shape());
    CHECK(
        same(at_any_thread_count([&] { return matmul(a, b); }), naive_matmul(a, b, {each.batch})));
  }
}

}  // namespace
}  // namespace lamina::test
