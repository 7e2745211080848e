// The value of each elementwise formula, in the vector loops and on 0-d tensors.
#include <functional>
#include <numbers>

#include "kernels/cpu/variations.h"

namespace lamina::test {
namespace {

using Reals = std::vector<double>;
using Reference = long double;

struct UnaryFunction {
  const char* name;
  Tensor (*on_tensors)(Tensor);
  Reference (*on_numbers)(Reference);
};

#define FROM_LIBM(name)                                           \
  {                                                               \
    #name, lamina::name, [](Reference x) { return std::name(x); } \
  }
const UnaryFunction unary_functions[] = {
    FROM_LIBM(sqrt),
    FROM_LIBM(exp),
    FROM_LIBM(exp2),
    FROM_LIBM(expm1),
    FROM_LIBM(log),
    FROM_LIBM(log2),
    FROM_LIBM(log10),
    FROM_LIBM(log1p),
    FROM_LIBM(sin),
    FROM_LIBM(cos),
    FROM_LIBM(tan),
    FROM_LIBM(asin),
    FROM_LIBM(acos),
    FROM_LIBM(atan),
    FROM_LIBM(sinh),
    FROM_LIBM(cosh),
    FROM_LIBM(tanh),
    FROM_LIBM(asinh),
    FROM_LIBM(acosh),
    FROM_LIBM(atanh),
    FROM_LIBM(erf),
    FROM_LIBM(erfc),
    FROM_LIBM(floor),
    FROM_LIBM(ceil),
    FROM_LIBM(trunc),
    FROM_LIBM(abs),
    {"neg", neg, [](Reference x) { return -x; }},
    {"square", square, [](Reference x) { return x * x; }},
    {"reciprocal", reciprocal, [](Reference x) { return 1 / x; }},
    {"rsqrt", rsqrt, [](Reference x) { return 1 / std::sqrt(x); }},
    {"sigmoid", sigmoid, [](Reference x) { return 1 / (1 + std::exp(-x)); }},
    {"round", [](Tensor x) { return round(std::move(x)); },
     [](Reference x) { return std::rint(x); }},
};
#undef FROM_LIBM

struct BinaryFunction {
  const char* name;
  Tensor (*on_tensors)(Tensor, Tensor);
  Reference (*on_numbers)(Reference, Reference);
};

#define FROM_LIBM(name)                                                           \
  {                                                                               \
    #name, lamina::name, [](Reference x, Reference y) { return std::name(x, y); } \
  }
const BinaryFunction binary_functions[] = {
    FROM_LIBM(atan2),
    FROM_LIBM(hypot),
    FROM_LIBM(pow),
    FROM_LIBM(copysign),
    FROM_LIBM(fmod),
    {"add", add, [](Reference x, Reference y) { return x + y; }},
    {"sub", sub, [](Reference x, Reference y) { return x - y; }},
    {"mul", mul, [](Reference x, Reference y) { return x * y; }},
    {"div", operator/, [](Reference x, Reference y) { return x / y; }},
    {"xlogy", xlogy,
     [](Reference x, Reference y) { return x == 0 && !std::isnan(y) ? x : x * std::log(y); }},
};
#undef FROM_LIBM

// Where functions change their behaviour, and their implementations change their method.
Reals landmarks() {
  Reals values{nan};
  for (const double x :
       {0.0,  1e-310, 1e-40, 1e-20, 1e-9,  0.5,   1.0,   1.5,   2.0,   2.5,  3.0,  10.0,  27.0,
        45.0, 88.0,   89.0,  103.0, 105.0, 709.0, 711.0, 744.0, 747.0, 1e10, 1e30, 1e200, inf}) {
    values.push_back(x);
    values.push_back(-x);
  }
  return values;
}

// Within a few units in the last place, and with the right sign if it is zero.
Verdict agrees(double actual, Reference exact, DType dtype) {
  const bool single = dtype == float32;
  const double expected = single ? static_cast<float>(exact) : static_cast<double>(exact);
  const double epsilon = single ? 0x1p-23 : 0x1p-52,
               smallest_normal = single ? 0x1p-126 : 0x1p-1022;
  bool right =
      std::abs(actual - expected) <= 5 * epsilon * std::max(std::abs(expected), smallest_normal);
  if (std::isnan(expected)) right = std::isnan(actual);
  if (std::isinf(expected)) right = actual == expected;
  if (exact == 0) right = actual == 0 && std::signbit(actual) == std::signbit(expected);
  if (right) return {};
  return {to_string(tensor({actual, expected})) + " are the result and what it should be"};
}

// The results for a list, and then those for each of its elements as a 0-d tensor.
Reals whole_then_singly(const std::function<Tensor(const Index&)>& compute) {
  Reals results = compute(slice()).to_vector();
  for (std::size_t i = 0, count = results.size(); i < count; ++i)
    results.push_back(compute(i).item());
  return results;
}

TEST_CASE("functions of one real number agree with libm") {
  Sampler sampler(1);
  const Tensor points =
      cat({tensor(landmarks()), sampler.reals({100}, -1, 1), sampler.reals({100}, -20, 20)});
  for (const DType dtype : {float32, float64}) {
    const Tensor x = points.to(dtype);
    const Reals inputs = x.to_vector();
    for (const UnaryFunction& function : unary_functions) {
      const std::string name = function.name;
      const Reals results =
          whole_then_singly([&](const Index& i) { return function.on_tensors(x[i]); });
      for (std::size_t i = 0; i < results.size(); ++i) {
        const double input = inputs[i % inputs.size()];
        // Where exp(-x) overflows, sigmoid gives 0 for a subnormal number.
        if (name == "sigmoid" && input < -88) continue;
        INFO(name, " of ", input, " in ", dtype, ", result ", i);
        CHECK(agrees(results[i], function.on_numbers(input), dtype));
      }
    }
  }
}

TEST_CASE("functions of two real numbers agree with libm") {
  const Tensor points = tensor(landmarks());
  const Dim count = points.size(0);
  for (const DType dtype : {float32, float64}) {
    const Tensor x = flatten(expand(unsqueeze(points, 1), {count, count})).to(dtype);
    const Tensor y = tile(points, {count}).to(dtype);
    const Reals firsts = x.to_vector(), seconds = y.to_vector();
    for (const BinaryFunction& function : binary_functions) {
      const Reals results =
          whole_then_singly([&](const Index& i) { return function.on_tensors(x[i], y[i]); });
      for (std::size_t i = 0; i < results.size(); ++i) {
        const double first = firsts[i % firsts.size()], second = seconds[i % seconds.size()];
        INFO(std::string(function.name), " of ", first, " and ", second, " in ", dtype, ", result ",
             i);
        CHECK(agrees(results[i], function.on_numbers(first, second), dtype));
      }
    }
  }
}

TEST_CASE("results that are whole numbers are exact") {
  for (const DType dtype : {float32, float64}) {
    const auto list = [&](const Literal& values) { return tensor(values, dtype); };
    CHECK(same(exp(list({0, 0})), list({1, 1})));
    CHECK(same(cos(list({0, 0})), list({1, 1})));
    CHECK(same(exp2(list({-2, 3, 20})), list({0.25, 8, 1048576})));
    CHECK(same(log2(list({0.25, 8, 1048576})), list({-2, 3, 20})));
    CHECK(same(pow(list({2, 3, 10, -5, 49}), list({10, 4, 3, 3, 0.5})),
               list({1024, 81, 1000, -125, 7})));
    CHECK(same(hypot(list({3, 5, 8}), list({4, 12, 15})), list({5, 13, 17})));
  }
}

TEST_CASE("a value's bits do not depend on its position or on the length") {
  for (const DType dtype : {float32, float64}) {
    const Tensor x = Sampler(2).reals({100}, 0, 1).to(dtype);
    for (const UnaryFunction& function : unary_functions) {
      INFO(std::string(function.name), " in ", dtype);
      const Tensor whole = function.on_tensors(x);
      for (int length = 1; length <= 35; ++length)
        CHECK(same(function.on_tensors(narrow(x, 0, length, length)),
                   narrow(whole, 0, length, length)));
    }
  }
}

TEST_CASE("logaddexp neither overflows nor loses infinities") {
  const Tensor x = tensor({1000, -1000, -inf, inf, -inf, nan, 0, 1}),
               y = tensor({1000, 0, -inf, inf, 2, 0, nan, 2});
  CHECK(near(logaddexp(x, y), tensor({1000 + std::numbers::ln2, 0, -inf, inf, 2, nan, nan,
                                      std::log(std::exp(1.0) + std::exp(2.0))})));
}

TEST_CASE("comparisons and extremes treat NaN as IEEE 754 and PyTorch do") {
  for (const DType dtype : {float32, float64}) {
    // Repeated, so that both the vector loop and its remainder meet each case.
    const auto list = [](const Literal& values, DType of) {
      return tile(tensor(values, of), {29});
    };
    const Tensor x = list({1, 2, nan, 1, -inf}, dtype), y = list({2, 2, 1, nan, -inf}, dtype);
    CHECK(same(x < y, list({1, 0, 0, 0, 0}, boolean)));
    CHECK(same(x <= y, list({1, 1, 0, 0, 1}, boolean)));
    CHECK(same(y > x, x < y));
    CHECK(same(y >= x, x <= y));
    CHECK(same(x == y, list({0, 1, 0, 0, 1}, boolean)));
    CHECK(same(x != y, list({1, 0, 1, 1, 0}, boolean)));
    CHECK(same(maximum(x, y), list({2, 2, nan, nan, -inf}, dtype)));
    CHECK(same(minimum(x, y), list({1, 2, nan, nan, -inf}, dtype)));
    CHECK(same(isnan(x), list({0, 0, 1, 0, 0}, boolean)));
    CHECK(same(isinf(x), list({0, 0, 0, 0, 1}, boolean)));
    CHECK(same(isfinite(x), list({1, 1, 0, 1, 0}, boolean)));
    CHECK(same(sign(x), list({1, 1, 0, 1, -1}, dtype)));
    CHECK(same(where(x < y, x, y), list({1, 2, 1, nan, -inf}, dtype)));
  }
}

TEST_CASE("arithmetic on booleans is logic") {
  const auto list = [](const Literal& values) { return tile(tensor(values, boolean), {33}); };
  const Tensor x = list({0, 0, 1, 1}), y = list({0, 1, 0, 1});
  for (const Tensor& either : {x || y, x + y, maximum(x, y)})
    CHECK(same(either, list({0, 1, 1, 1})));
  for (const Tensor& both : {x && y, x * y, minimum(x, y)}) CHECK(same(both, list({0, 0, 0, 1})));
  CHECK(same(logical_xor(x, y), list({0, 1, 1, 0})));
  CHECK(same(!x, list({1, 1, 0, 0})));
  CHECK(sum(x + y).item<int>() == 3 * 33);
}

TEST_CASE("integer division rounds as asked, and never traps") {
  for (const DType dtype : {int32, int64}) {
    const std::int64_t lowest = dtype == int32 ? INT32_MIN : INT64_MIN;
    const auto list = [&](const Literal& values) { return tensor(values, dtype); };
    const Tensor x = list({7, -7, 7, -7, 6, 5, lowest}), y = list({2, 2, -2, -2, -3, 0, -1});
    CHECK(same(floor_divide(x, y), list({3, -4, -4, 3, -2, 0, lowest})));
    CHECK(same(div(x, y, "trunc"), list({3, -3, -3, 3, -2, 0, lowest})));
    CHECK(same(remainder(x, y), list({1, 1, -1, -1, 0, 0, 0})));
    CHECK(same(fmod(x, y), list({1, -1, 1, -1, 0, 0, 0})));
    CHECK(same(floor_divide(x[-1], y[-1]), list(lowest)));
    CHECK(same(remainder(x[-2], y[-2]), list(0)));
  }
}

TEST_CASE("integers wrap around") {
  const Tensor x = tensor({INT64_MAX, INT64_MIN});
  CHECK(same(x + 1, tensor({INT64_MIN, INT64_MIN + 1})));
  CHECK(same(abs(x), x));
  CHECK(same(x[0] * 2, tensor(-2)));
  CHECK(same(pow(tensor({3, -2, 0, 2, 2, 1, -1, -1}), tensor({4, 3, 0, 64, -1, -5, -5, -4})),
             tensor({81, -8, 1, 0, 0, 1, -1, 1})));
}

TEST_CASE("floor division of reals agrees with its remainder") {
  const Tensor x = tensor({1.0, -7.5, 7.5, 1.0, -1.0, inf}),
               y = tensor({0.1, 2.0, -2.0, 0.0, inf, 2.0});
  CHECK(same(floor_divide(x, y), tensor({9.0, -4.0, -4.0, inf, -1.0, nan})));
  CHECK(near(remainder(x, y), tensor({0.1, 0.5, -0.5, nan, inf, nan})));
}

TEST_CASE("complex functions are accurate, near 0 too") {
  const Complex z{0.3, -0.4}, far{-2, 3}, tiny{1e-20, -2e-20};
  const Tensor x = tensor({z, far, tiny});
  CHECK(relatively_near(expm1(x), tensor({std::exp(z) - 1.0, std::exp(far) - 1.0, tiny})));
  CHECK(relatively_near(log1p(x), tensor({std::log(z + 1.0), std::log(far + 1.0), tiny})));
  CHECK(near(exp2(x), tensor({std::pow(2.0, z), std::pow(2.0, far), 1.0})));
  CHECK(near(exp2(log2(x)), x));
  CHECK(near(tanh(x[0]), tensor(std::tanh(z))));
  CHECK(near(x.to(complex64) / x[1].to(complex64), tensor({z / far, 1.0, 0.0}, complex64), 1e-6));
  CHECK(same(complex(real(x), -imag(x)), conj(x)));
  CHECK(same(pow(zeros({2}, complex128), tensor({0.0, 2.0})), tensor({1.0, 0.0}, complex128)));
  CHECK(same(isinf(tensor({Complex{1, inf}, Complex{nan, 0}})), tensor({true, false})));
}

TEST_CASE("random bits are those of Philox4x32-10") {
  // With a key and a counter of 0, its authors' first two words are 6627e8d5 and e169c58d.
  manual_seed(0);
  CHECK(rand({}).item() == std::ldexp(0xe169c58d6627e8d5 >> 11, -53));
  const Tensor draws = at_any_thread_count([] {
    manual_seed(0);
    return rand({70001});
  });
  CHECK(draws[0].item() == std::ldexp(0xe169c58d6627e8d5 >> 11, -53));
  CHECK(near(mean(draws), tensor(0.5), 0.005));
}

}  // namespace
}  // namespace lamina::test
