// Converting between dtypes.
#include "kernels/cpu/variations.h"

namespace lamina::test {
namespace {

// Every number from 0 up that a format with so many bits of significand and exponent can hold.
std::vector<double> numbers_of_format(int significand_bits, int exponent_bits) {
  const int bias = (1 << (exponent_bits - 1)) - 1, steps = 1 << significand_bits;
  std::vector<double> numbers;
  for (int exponent = 0; exponent <= 2 * bias; ++exponent)
    for (int step = 0; step < steps; ++step)
      numbers.push_back(std::ldexp(exponent == 0 ? step : steps + step,
                                   std::max(exponent, 1) - bias - significand_bits));
  return numbers;
}

TEST_CASE("small whole numbers survive every conversion") {
  const DType dtypes[] = {int32, int64, float16, bfloat16, float32, float64, complex64, complex128};
  const Tensor numbers = Sampler(8).integers({131}, -100, 100);
  for (const DType from : dtypes) {
    for (const DType to : dtypes) {
      INFO(from, " to ", to);
      CHECK(same(numbers.to(from).to(to).to(int64), numbers));
      CHECK(same(flip(numbers.to(from), 0).to(to).to(int64), flip(numbers, 0)));
      CHECK(same(numbers.to(from)[5].to(to).to(int64), numbers[5]));
    }
    CHECK(same(numbers.to(from).to(boolean), numbers != 0));
    CHECK(same((numbers > 0).to(from).to(int64), where(numbers > 0, 1, 0)));
  }
}

TEST_CASE("floats become integers toward zero, and saturate") {
  for (const DType from : {float32, float64}) {
    const Tensor x =
        tile(tensor({2.9, -2.9, nan, inf, -inf, 0x1p31, -0x1p31, 0x1p63, -1e30}, from), {9});
    const std::int64_t large = std::int64_t{1} << 31;
    CHECK(same(x.to(int32), tile(tensor({2, -2, 0, INT32_MAX, INT32_MIN, INT32_MAX, INT32_MIN,
                                         INT32_MAX, INT32_MIN},
                                        int32),
                                 {9})));
    CHECK(same(
        x.to(int64),
        tile(tensor({2, -2, 0, INT64_MAX, INT64_MIN, large, -large, INT64_MAX, INT64_MIN}), {9})));
  }
}

TEST_CASE("whatever is not zero is true") {
  CHECK(same(tensor({0.0, -0.0, 1e-310, nan}).to(boolean), tensor({false, false, true, true})));
  CHECK(same(tensor({Complex{0, 0}, Complex{0, 1}}).to(boolean), tensor({false, true})));
  CHECK(same(tensor({256, std::int64_t{1} << 40}).to(boolean), tensor({true, true})));
}

TEST_CASE("16-bit floats round once, to the nearest, and ties to even") {
  for (const DType dtype : {float16, bfloat16}) {
    INFO(dtype);
    const std::vector<double> numbers =
        dtype == float16 ? numbers_of_format(10, 5) : numbers_of_format(7, 8);
    std::vector<double> ties, evens;
    for (std::size_t i = 0; i + 1 < numbers.size(); ++i) {
      ties.push_back((numbers[i] + numbers[i + 1]) / 2);
      evens.push_back(numbers[i + i % 2]);
    }
    const auto rounded = [&](const Tensor& x) { return x.to(dtype).to(float64); };
    const Tensor exact = tensor(numbers), halfway = tensor(ties);
    CHECK(same(rounded(exact), exact));
    CHECK(same(rounded(-exact), -exact));
    CHECK(same(rounded(halfway), tensor(evens)));
    CHECK(same(rounded(halfway.to(float32)), tensor(evens)));
    // These would be ties, if they were rounded to float32 first.
    CHECK(same(rounded(halfway * (1 + 1e-12)), exact[slice(1)]));
    CHECK(same(rounded(halfway * (1 - 1e-12)), exact[slice(0, -1)]));

    const double largest = numbers.back(), gap = largest - numbers[numbers.size() - 2];
    CHECK(
        same(rounded(tensor({largest + 0.49 * gap, largest + 0.5 * gap, 1e300, -inf, nan, 1e-300})),
             tensor({largest, inf, inf, -inf, nan, 0.0})));
    CHECK(std::signbit(rounded(tensor(-0.0)).item()));
  }
}

}  // namespace
}  // namespace lamina::test
