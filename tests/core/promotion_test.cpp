// The dtype of a result, and conversions between dtypes.
#include "support/checks.h"

namespace lamina::test {
namespace {

constexpr DType every_dtype[] = {boolean, int32,   int64,     float16,   bfloat16,
                                 float32, float64, complex64, complex128};

TEST_CASE("two tensors promote as in PyTorch, whatever their ranks") {
  constexpr DType b = boolean, i4 = int32, i8 = int64, f2 = float16, bf = bfloat16, f4 = float32,
                  f8 = float64, c4 = complex64, c8 = complex128;
  constexpr DType expected[9][9] = {
      {b, i4, i8, f2, bf, f4, f8, c4, c8},   // bool
      {i4, i4, i8, f2, bf, f4, f8, c4, c8},  // int32
      {i8, i8, i8, f2, bf, f4, f8, c4, c8},  // int64
      {f2, f2, f2, f2, f4, f4, f8, c4, c8},  // float16
      {bf, bf, bf, f4, bf, f4, f8, c4, c8},  // bfloat16
      {f4, f4, f4, f4, f4, f4, f8, c4, c8},  // float32
      {f8, f8, f8, f8, f8, f8, f8, c8, c8},  // float64
      {c4, c4, c4, c4, c4, c4, c8, c4, c8},  // complex64
      {c8, c8, c8, c8, c8, c8, c8, c8, c8},  // complex128
  };
  for (int row = 0; row < 9; ++row) {
    for (int column = 0; column < 9; ++column) {
      const DType left = every_dtype[row], right = every_dtype[column];
      INFO(left, " with ", right);
      const Tensor result = ones({2}, expected[row][column]);
      CHECK(same(ones({2}, left) * ones({2}, right), result));
      CHECK(same(ones({2}, left) * ones({}, right), result));
      CHECK(same(cat({ones({1}, left), ones({1}, right)}), result));
      CHECK(same(where(tensor({true, false}), ones({}, left), ones({2}, right)), result));
    }
  }
}

TEST_CASE("a C++ number takes the width of what it meets, but keeps its kind") {
  for (const DType dtype : every_dtype) {
    INFO(dtype);
    const Tensor x = ones({2}, dtype);
    CHECK((x * true).dtype() == dtype);
    CHECK((x * 2).dtype() == (dtype == boolean ? int64 : dtype));
    CHECK((0.5 * x).dtype() == (is_differentiable(dtype) ? dtype : float64));
  }
  CHECK((ones({2}, float32) * Complex(0, 1)).dtype() == complex64);
  CHECK((ones({2}, float64) * std::complex<float>(0, 1)).dtype() == complex128);
  CHECK((ones({2}, int32) * Complex(0, 1)).dtype() == complex128);
  CHECK((ones({2}, int32) * Dim(2)).dtype() == int32);
}

TEST_CASE("arithmetic on numbers alone stays weak, and tensor() is not weak") {
  const Tensor narrow_one = ones({}, float32), rate = 0.5;
  CHECK(same(narrow_one * (rate * rate + 1), tensor(1.25, float32)));
  CHECK((narrow_one * sqrt(rate)).dtype() == float32);
  CHECK((narrow_one * tensor(0.5)).dtype() == float64);
  CHECK((narrow_one * (rate * tensor(1.0))).dtype() == float64);
  CHECK((narrow_one * rate.to(float64)).dtype() == float64);
  CHECK((narrow_one * full({}, 0.5)).dtype() == float64);
}

TEST_CASE("a number that int32 cannot hold is never wrapped around") {
  const Tensor x = tensor({1}, int32);
  constexpr std::int64_t big = (std::int64_t{1} << 32) + 1;
  CHECK_FAILS(ValueError, x + big, "int32", "4294967297");
  CHECK(same(x == big, tensor({false})));
  CHECK(same(x < big, tensor({true})));
}

TEST_CASE("each kind of operator has its own rule") {
  const Tensor whole = tensor({1, 4}, int32), z = tensor({Complex(3, 4)}, complex64);
  CHECK(same(-whole, tensor({-1, -4}, int32)));
  CHECK(same(sqrt(whole), tensor({1.0, 2.0})));
  CHECK(same(whole / 2, tensor({0.5, 2.0})));
  CHECK(same(floor_divide(whole, 2), tensor({0, 2}, int32)));
  CHECK(same(whole > 1.5, tensor({false, true})));
  CHECK(same(logical_and(whole, 0.5), tensor({true, true})));
  CHECK(same(abs(z), tensor({5.0}, float32)));
  CHECK(same(imag(z), tensor({4.0}, float32)));
  CHECK(same(sum(whole), 5));
  CHECK(same(sum(whole > 0), 2));
  CHECK(same(cumsum(whole, 0), tensor({1, 5})));
  CHECK(same(matmul(whole, tensor({0.5, 0.5}, float32)), tensor(2.5, float32)));

  CHECK_FAILS(DTypeError, -tensor({true}), "logical");
  CHECK_FAILS(DTypeError, mean(whole), "mean", "int32");
  CHECK_FAILS(DTypeError, lt(z, z), "complex64");
  CHECK_FAILS(DTypeError, where(whole, 1, 0), "where", "bool");
}

TEST_CASE("floats become integers toward zero, and saturate") {
  const Tensor x = tensor({1.9, -1.9, 1e30, -1e30, inf, nan});
  CHECK(same(x.to(int32), tensor({1, -1, INT32_MAX, INT32_MIN, INT32_MAX, 0}, int32)));
  CHECK(same(x.to(int64), tensor({1, -1, INT64_MAX, INT64_MIN, INT64_MAX, 0})));
  CHECK(same(tensor({0.0, -0.0, 1e-320, nan}).to(boolean), tensor({false, false, true, true})));
  CHECK(same(tensor({Complex(2, 3)}).to(float32), tensor({2.0}, float32)));
  CHECK(same(tensor({Complex(0, 3)}).to(boolean), tensor({true})));
}

TEST_CASE("16-bit floats round to the nearest, and ties to even") {
  const auto stored = [](const Tensor& x, DType dtype) { return x.to(dtype).to(float64); };
  CHECK(same(stored(tensor({2049.0, 2051.0, 65504.0, 65520.0, 0x1p-24, 0x1p-25, nan}), float16),
             tensor({2048.0, 2052.0, 65504.0, inf, 0x1p-24, 0.0, nan})));
  CHECK(same(stored(tensor({257.0, 259.0, 0x1p100, -inf, nan}), bfloat16),
             tensor({256.0, 260.0, 0x1p100, -inf, nan})));
}

TEST_CASE("16-bit floats are computed in float32") {
  // Each would stall or overflow in 16 bits.
  CHECK(same(sum(ones({4096}, float16)), tensor(4096.0, float16)));
  CHECK(same(cumsum(ones({1024}, bfloat16), 0)[-1], tensor(1024.0, bfloat16)));
  CHECK(same(dot(ones({4096}, float16), ones({4096}, float16)), tensor(4096.0, float16)));
  CHECK(same(mean(full({4}, 60000.0, float16)), tensor(60000.0, float16)));
  CHECK(same(tensor(0x1p-10, float16) * 0x1p20, tensor(1024.0, float16)));
  CHECK(same(tensor(0.1, float16) == 0.1, true));
}

TEST_CASE("dtypes print by name") {
  std::string names;
  for (const DType dtype : every_dtype) names += to_string(dtype) + " ";
  CHECK(names == "bool int32 int64 float16 bfloat16 float32 float64 complex64 complex128 ");
}

}  // namespace
}  // namespace lamina::test
