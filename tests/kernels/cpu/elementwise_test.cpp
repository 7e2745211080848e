// Elementwise kernels and copies, over strides and broadcasts.
#include "kernels/cpu/variations.h"

namespace lamina::test {
namespace {

Tensor naive_difference(const Tensor& a, const Tensor& b, const Shape& shape) {
  const std::vector<double> x = a.to_vector(), y = b.to_vector();
  const Shape a_shape = a.shape(), b_shape = b.shape();
  std::vector<double> differences;
  for_each_position(shape, [&](const Position& at) {
    differences.push_back(x[flat_index(at, a_shape)] - y[flat_index(at, b_shape)]);
  });
  return tensor(differences, shape).to(a.dtype());
}

TEST_CASE("every length is computed to its end") {
  Sampler sampler(3);
  for (const DType dtype : {int32, int64, float32, float64}) {
    for (const std::int64_t length : awkward_lengths) {
      INFO(length, " of ", dtype);
      const Tensor a = sampler.integers({length}, -99, 99).to(dtype),
                   b = sampler.integers({length}, -99, 99).to(dtype);
      CHECK(same(a - b, naive_difference(a, b, {length})));
      CHECK(same(a - b[0], naive_difference(a, b[0], {length})));
    }
  }
}

TEST_CASE("operands broadcast from any layout") {
  struct Case {
    Shape a, b, result;
  };
  const Case cases[] = {
      {{3, 3}, {3, 1}, {3, 3}},
      {{2, 1, 4}, {3, 1}, {2, 3, 4}},
      {{700, 3}, {3}, {700, 3}},
      {{700, 3}, {700, 1}, {700, 3}},
      {{301, 3, 1}, {301, 1, 3}, {301, 3, 3}},
      {{41, 50}, {41, 1}, {41, 50}},
      {{9, 130}, {130}, {9, 130}},
      {{3, 1}, {1, 2100}, {3, 2100}},
      {{3, 1, 70, 20}, {2, 70, 1}, {3, 2, 70, 20}},
      {{2, 1, 3, 1, 4, 1, 5, 1}, {3, 1, 2, 1, 2, 1, 3}, {2, 3, 3, 2, 4, 2, 5, 3}},
      {{0, 3}, {3}, {0, 3}},
  };
  Sampler sampler(4);
  for (const Case& each : cases) {
    for (const DType dtype : {float32, float64}) {
      INFO(each.a, " and ", each.b, " of ", dtype);
      const Tensor a = sampler.integers(each.a, -999, 999).to(dtype),
                   b = sampler.integers(each.b, -999, 999).to(dtype);
      const Tensor expected = naive_difference(a, b, each.result);
      for (const Tensor& left : layouts_of(a)) CHECK(same(left - b, expected));
      for (const Tensor& right : layouts_of(b)) CHECK(same(a - right, expected));
    }
  }
}

TEST_CASE("where takes operands of different widths and shapes") {
  Sampler sampler(5);
  const Tensor condition = sampler.booleans({40, 1, 9}), x = sampler.complexes({7, 9}),
               y = sampler.complexes({40, 7, 1});
  const std::vector<bool> picks = condition.to_vector<bool>();
  const std::vector<Complex> firsts = x.to_vector<Complex>(), seconds = y.to_vector<Complex>();
  std::vector<Complex> expected;
  for_each_position({40, 7, 9}, [&](const Position& at) {
    expected.push_back(picks[flat_index(at, condition.shape())]
                           ? firsts[flat_index(at, x.shape())]
                           : seconds[flat_index(at, y.shape())]);
  });
  for (const Tensor& mask : layouts_of(condition))
    CHECK(same(where(mask, x, y), tensor(expected, {40, 7, 9})));
}

TEST_CASE("threads share an elementwise kernel without changing it") {
  Sampler sampler(6);
  for (const Shape& shape : {Shape{7, 15001}, Shape{33335, 3}}) {
    const Tensor a = sampler.reals(shape), row = sampler.reals({shape[1]}),
                 column = sampler.reals({shape[0], 1});
    CHECK(same(at_any_thread_count([&] { return a - row; }), naive_difference(a, row, shape)));
    CHECK(
        same(at_any_thread_count([&] { return column - a; }), naive_difference(column, a, shape)));
    CHECK(near(at_any_thread_count([&] { return log(exp(a)); }), a));
  }
}

TEST_CASE("a result may take over an operand's buffer") {
  const Tensor x = counting({50, 51}), row = counting({51});
  Tensor temporary = x + 1.0;
  const double* const buffer = temporary.data();
  const Tensor result = sqrt(square(std::move(temporary) + row)) - row;
  CHECK(result.data() == buffer);
  CHECK(same(result, x + 1.0));
}

TEST_CASE("copies follow any strides, for every width of element") {
  const ThreadCount threads(3);
  for (const Shape& shape :
       {Shape{5, 3, 2}, Shape{2, 67, 35}, Shape{1, 300, 3}, Shape{3, 170, 199}}) {
    const Tensor x = Sampler(7).integers(shape, 0, 3);
    const std::vector<std::int64_t> values = x.to_vector<std::int64_t>();
    std::vector<std::int64_t> transposed;
    for_each_position({shape[0], shape[2], shape[1]}, [&](const Position& at) {
      transposed.push_back(values[flat_index({at[0], at[2], at[1]}, shape)]);
    });
    const Tensor expected = tensor(transposed, {shape[0], shape[2], shape[1]});
    for (const DType dtype : {boolean, float16, int32, float64, complex128}) {
      INFO(shape, " of ", dtype);
      CHECK(same(contiguous(transpose(x.to(dtype), 1, 2)), expected.to(dtype)));
    }
  }
}

TEST_CASE("transposes are copied in squares, whatever is left over on either side") {
  Sampler sampler(23);
  for (const DType dtype : {boolean, float16, float32, float64}) {
    for (const int rows : {2, 7, 8, 9, 33, 70}) {
      for (const int columns : {4, 8, 13, 41}) {
        const Tensor x = sampler.integers({2, rows, columns}, -1, 3).to(dtype);
        const std::vector<double> elements = x.to_vector();
        std::vector<double> expected;
        for_each_position({2, columns, rows}, [&](const Position& at) {
          expected.push_back(elements[flat_index({at[0], at[2], at[1]}, x.shape())]);
        });
        INFO(x.shape(), " of ", dtype);
        CHECK(contiguous(transpose(x, 1, 2)).to_vector() == expected);
      }
    }
  }
}

TEST_CASE("rows of any width are copied, whole or from every second element") {
  for (const DType dtype : {float16, float32, float64, complex128}) {
    for (std::int64_t width = 1; width <= 70; ++width) {
      for (const std::int64_t step : {1, 2}) {
        const std::int64_t extent = (width - 1) * step + 2;
        const Tensor rows = counting({3, extent}).to(dtype)(ellipsis, slice(1, extent, step));
        const Tensor expected = unsqueeze(arange(3), 1) * extent + arange(width) * step + 1;
        INFO(width, " of ", dtype, ", ", step, " apart");
        CHECK(same(contiguous(rows), expected.to(dtype)));
      }
    }
  }
}

TEST_CASE("a copy into strided memory leaves the gaps alone") {
  std::vector<double> memory(40, -1.0);
  write_into(output(memory.data(), {3, 9}, {1, 4}), counting({3, 9}));
  for (std::size_t i = 0; i < memory.size(); ++i) {
    const std::size_t row = i % 4, column = i / 4;
    CHECK(memory[i] == (row < 3 && column < 9 ? static_cast<double>(row * 9 + column) : -1.0));
  }
}

}  // namespace
}  // namespace lamina::test
