// Elementwise composites whose textbook formula overflows, cancels or rounds too soon.
#include "support/every_way.h"

namespace lamina::test {
namespace {

TEST_CASE("logit is accurate near one half, and steep at both ends") {
  // The second is mpmath's.
  CHECK(always_gives(OF_X(logit(x)), tensor({0.5 - 0x1p-54, 0.5 - 1e-9, 0.0, 1.0, 1e-310, 2.0}),
                     tensor({-0x1p-52, -4.0000001089168791e-9, -inf, inf, std::log(1e-310), nan})));
  for (const double p : {0.0, 1e-200, 0.25, 0.5, 1 - 0x1p-53, 1.0})
    CHECK(always_has_derivative(OF_X(logit(x)), p, 1 / (p * (1 - p))));
  CHECK(has_second_derivative(OF_X(logit(x)), 0.5 + 0x1p-40, 0x1p-35));
}

TEST_CASE("logit's eps limits both ends alike, even where 1 - eps rounds to 1") {
  for (const double eps : {1e-9, 1e-60}) {
    const double limit = std::log((1 - eps) / eps);
    CHECK(relatively_near(logit(tensor({0.0, 1.0}, float32), eps), tensor({-limit, limit}, float32),
                          1e-6));
  }
  CHECK(always_has_derivative(OF_X(logit(x, 1e-20)), 1.0, 0.0));
}

TEST_CASE("round to decimals works over the whole range") {
  const Tensor at = cat({tensor({1e300, 2.5, 0.0, inf, nan}), 3e15 + arange(64)});
  CHECK(always_gives(OF_X(stack({round(x, 2), round(x, 10), round(x, 400)})), at,
                     stack({at, at, at}), 0));
  CHECK(same(round(tensor({1e308, -2.5, inf}), -400), tensor({0.0, 0.0, inf})));
  CHECK(relatively_near(round(tensor(1.26e-308), 309), 1.3e-308));
  CHECK(same(round(tensor({3e38, 1.5}, float32), 5), tensor({3e38, 1.5}, float32)));
  CHECK(same(round(tensor(1.26e-39, float32), 40), tensor(1.3e-39, float32)));
  CHECK(has_derivative(OF_X(round(x, 2)), 1e300, 0.0));
}

TEST_CASE("integers round exactly, or not at all") {
  const std::int64_t time = 1'700'000'000'123'456'789, rounded = 1'700'000'000'123'457'000;
  CHECK(always_gives(OF_X(round(x, -3)), tensor({time, -time, 1500, 2500, -2500, -3500, 499}),
                     tensor({rounded, -rounded, 2000, 2000, -2000, -4000, 0})));
  CHECK(same(round(tensor(time), -19), tensor(0)));
  CHECK(same(round(tensor(INT32_MAX, int32), -10), tensor(0, int32)));
  CHECK(always_refuses(OF_X(round(x, -1)), tensor(INT32_MAX, int32), {"round", "does not fit"}));
  CHECK_FAILS(ValueError, round(tensor(INT64_MIN), -19), "int64");
}

TEST_CASE("lerp holds where its ends are far apart, or infinite") {
  const Tensor cases = tensor({{-1e308, 1e308, 0.75},
                               {1.0, inf, 0.0},
                               {-inf, 2.0, 1.0},
                               {inf, 2.0, 0.25},
                               {inf, inf, 0.5},
                               {-inf, inf, 0.5}});
  CHECK(always_gives(OF_X(lerp(x[0], x[1], x[2])), transpose(cases, 0, 1),
                     tensor({5e307, 1.0, 2.0, inf, inf, nan})));
  CHECK(always_has_derivative(OF_X(lerp(x[0], x[1], 0.75)), tensor({-1e308, 1e308}),
                              tensor({0.25, 0.75})));
}

TEST_CASE("a remainder has the slope of the multiple that it takes off") {
  // 0.1 is stored a little above a tenth, so it goes into 1 only nine times.
  CHECK(always_has_derivative(OF_X(fmod(1.0, x)), 0.1, -9.0));
  CHECK(always_has_derivative(OF_X(fmod(-1.0, x)), 0.1, 9.0));
  CHECK(always_has_derivative(OF_X(fmod(1.0, x)), inf, 0.0));
  CHECK(always_has_derivative(OF_X(remainder(1.0, x)), 0.1, -9.0));
  const Function nearest = OF_X(remainder(Real(1.0), Real(x)).tensor());
  CHECK(same(nearest(0.1), std::remainder(1.0, 0.1)));
  CHECK(always_has_derivative(nearest, 0.1, -10.0));
}

TEST_CASE("tgamma of a Real that holds a tensor is as accurate as that of a double") {
  const Function gamma = vmap(OF_X(tgamma(Real(x)).tensor()));
  const Tensor counts = arange(1, 23).to(float64);
  CHECK(always_gives(gamma, counts + 1, cumprod(counts, 0), 0));
  std::vector<double> points = {170.5, 171.6, 1e-300, -1e-300, -1 + 0x1p-50, -172 + 0x1p-40, 180};
  for (int i = 0; i < 900; ++i) points.push_back(0.377 * i - 169.01);
  std::vector<double> expected = points;
  for (double& each : expected)
    each = static_cast<double>(std::tgamma(static_cast<long double>(each)));
  CHECK(always_gives(gamma, tensor(points), tensor(expected), 3e-15));
  CHECK(relatively_near(gamma(tensor({30.5}, float32)), tensor({4.8226969334909086e31}, float32),
                        1e-7));
  const Tensor at = tensor(150.25), value = std::tgamma(150.25);
  CHECK(has_derivative(OF_X(tgamma(Real(x)).tensor()), at, value * digamma(at), 1e-14));
  CHECK(has_second_derivative(OF_X(tgamma(Real(x)).tensor()), at,
                              value * (square(digamma(at)) + polygamma(1, at)), 1e-14));
}

TEST_CASE("fma of Reals that hold tensors does not round its product") {
  const Function fused = OF_X(fma(Real(x[0]), Real(x[1]), Real(x[2])).tensor());
  const std::vector<double> triples = {0.1, 10,   -1,     1.1, 1e305, -1.1e305, 2,   1e308, -1e308,
                                       inf, 0.25, -1e308, 0.3, 0.7,   0.9,      inf, 0,     1};
  std::vector<double> expected;
  for (std::size_t i = 0; i < triples.size(); i += 3)
    expected.push_back(std::fma(triples[i], triples[i + 1], triples[i + 2]));
  CHECK(always_gives(vmap(fused), tensor(triples, {-1, 3}), tensor(expected), 0));
  CHECK(same(fused(tensor({0.1, 10.0, -1.0}, float32)),
             tensor(std::fma(0.1F, 10.0F, -1.0F), float32)));
  CHECK(has_derivative(fused, tensor({2.0, 3.0, 4.0}), tensor({3.0, 2.0, 1.0})));
  CHECK(has_second_derivative(fused, tensor({2.0, 3.0, 4.0}),
                              tensor({{0, 1, 0}, {1, 0, 0}, {0, 0, 0}}, float64)));
}

TEST_CASE("complex quotients and magnitudes do not square their parts") {
  for (const auto& [size, dtype] : {std::pair{1e200, complex128},
                                    {1e-200, complex128},
                                    {1e30, complex64},
                                    {1e-30, complex64}}) {
    const Tensor z = tensor(Complex(3, 4) * size, dtype);
    CHECK(near(z / conj(z), tensor(Complex(-0.28, 0.96), dtype), 1e-6));
    CHECK(near(reciprocal(z) * abs(z), tensor(Complex(0.6, -0.8), dtype), 1e-6));
  }
}

TEST_CASE("an operator on 16-bit floats rounds only its result") {
  // The products 80,000 and 90,000 are beyond float16, and the results are exact in it.
  const auto half = [](const Literal& values) { return tensor(values, float16); };
  const Tensor offset = half({{-60000.0}}), big = half({{40000.0}});
  CHECK(always_gives(OF_X(add(offset, x, 2)), big, half({{20000.0}})));
  CHECK(always_gives(OF_X(addmm(offset, x, x)), half({{300.0}}), half({{30000.0}})));
  CHECK(same(sub(-offset, big, 2), half({{-20000.0}})));
  CHECK(same(addr(big, half({300.0}), half({-300.0}), 2), half({{-10000.0}})));
  CHECK(same(addmm(big, big, big, 0, 0x1p-16), half({{24416.0}})));
  CHECK(same(index_add(offset, 0, tensor({0}), big, 2), half({{20000.0}})));
  CHECK(same(linalg::cross(half({300.0, 300.0, 0.0}), half({300.0, 301.0, 0.0})),
             half({0.0, 0.0, 300.0})));
  CHECK(same(diff(half({-60000.0, 8000.0, 60000.0}), {.n = 2}), half({-16000.0})));
  CHECK(same(lerp(offset, big, 0.75), half({{15000.0}})));
  // 17 times 17 needs nine bits.
  const Tensor seventeen = full({1, 1}, 17, bfloat16);
  CHECK(same(addmm(full({1}, -288, bfloat16), seventeen, seventeen), ones({1, 1}, bfloat16)));
}

}  // namespace
}  // namespace lamina::test
