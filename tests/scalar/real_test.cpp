#include <iomanip>
#include <sstream>

#include "support/checks.h"

// Outside Lamina's namespace, whose operators would hide the standard's.
namespace templated_code {
namespace {

using namespace lamina;
using namespace lamina::test;
using lamina::test::nan;

const std::vector<double> awkward_numbers = {0.0,
                                             -0.0,
                                             0.3,
                                             -0.5,
                                             0.5,
                                             1.0,
                                             -1.0,
                                             1.5,
                                             2.5,
                                             -3.5,
                                             4.0,
                                             64.0,
                                             -7.25,
                                             0.49999999999999994,
                                             1e-310,
                                             -1e-300,
                                             1e300,
                                             0x1p-1022,
                                             0x1.fffffffffffffp1023,
                                             0x1.fffffffffffffp9,
                                             inf,
                                             -inf,
                                             nan};

// f of Reals that hold tensors, not constants, for each element of the arguments.
template <class F, class... Columns>
Tensor on_held_reals(F f, const Columns&... columns) {
  return vmap([&](const auto&... each) { return Real(f(Real(each)...)).tensor(); })(
      tensor(columns)...);
}

template <class F>
Verdict agrees_with_double(F f, double tolerance) {
  std::vector<double> xs, ys, expected, of_constants;
  for (const double x : awkward_numbers)
    for (const double y : awkward_numbers) {
      xs.push_back(x);
      ys.push_back(y);
      expected.push_back(f(x, y));
      of_constants.push_back(static_cast<double>(f(Real(x), Real(y))));
    }
  if (Verdict verdict = same(tensor(of_constants), tensor(expected)); !verdict) return verdict;
  return relatively_near(on_held_reals(f, xs, ys), tensor(expected), tolerance);
}

#define CHECK_LIKE_DOUBLE(tolerance, ...)           \
  CHECK(agrees_with_double(                         \
      []<class T>(T x, [[maybe_unused]] T y) -> T { \
        using namespace std;                        \
        return __VA_ARGS__;                         \
      },                                            \
      tolerance))

template <class F>
Verdict decides_like_double(F f) {
  for (const double x : awkward_numbers)
    for (const double y : {x, 1.0, nan}) {
      long held = 0;
      grad([&](const Real& z) {
        held = f(z, Real(y));
        return z;
      })(Real(x));
      if (held != f(x, y) || f(Real(x), Real(y)) != f(x, y))
        return {"it differs at " + to_string(Tensor(x))};
    }
  return {};
}

#define CHECK_DECIDES_LIKE_DOUBLE(...)                                       \
  CHECK(decides_like_double([]<class T>(T x, [[maybe_unused]] T y) -> long { \
    using namespace std;                                                     \
    return __VA_ARGS__;                                                      \
  }))

TEST_CASE("Real has the values of <cmath>, at awkward numbers too") {
  CHECK_LIKE_DOUBLE(1e-13, sin(x) * cos(y));
  CHECK_LIKE_DOUBLE(1e-13, tan(x));
  CHECK_LIKE_DOUBLE(1e-13, atan2(x, y) / exp(y));
  CHECK_LIKE_DOUBLE(1e-13, asin(x) * acos(x) * atan(x) * sinh(y) * cosh(y) * tanh(y));
  CHECK_LIKE_DOUBLE(1e-13, asinh(x) * acosh(x) * atanh(y) * erf(y) * erfc(y));
  CHECK_LIKE_DOUBLE(1e-13, log(x) * log2(x) * log10(x) * log1p(x) * exp2(y) * expm1(y));
  CHECK_LIKE_DOUBLE(1e-13, pow(x, y));
  CHECK_LIKE_DOUBLE(1e-13, sqrt(x) + pow(y, 2));
  CHECK_LIKE_DOUBLE(1e-13, hypot(x, y));
  CHECK_LIKE_DOUBLE(1e-13, lgamma(x) + 10);
  CHECK_LIKE_DOUBLE(1e-12, tgamma(x));
  CHECK_LIKE_DOUBLE(1e-15, cbrt(x));
  CHECK_LIKE_DOUBLE(0, floor(x) + 3 * ceil(x) + 9 * trunc(x) + fabs(y));
  CHECK_LIKE_DOUBLE(0, round(x));
  CHECK_LIKE_DOUBLE(0, rint(x));
  CHECK_LIKE_DOUBLE(0, fmod(x, y));
  CHECK_LIKE_DOUBLE(0, remainder(x, y));
  CHECK_LIKE_DOUBLE(0, copysign(x, y));
  CHECK_LIKE_DOUBLE(0, fmin(x, y));
  CHECK_LIKE_DOUBLE(0, fmax(x, y));
  CHECK_LIKE_DOUBLE(0, min(x, y));
  CHECK_LIKE_DOUBLE(0, max(x, y));
  CHECK_LIKE_DOUBLE(0, fdim(x, y));
  CHECK_LIKE_DOUBLE(0, logb(x));
  CHECK_LIKE_DOUBLE(0, nextafter(x, y));
  CHECK_LIKE_DOUBLE(0, ldexp(x, 2000) + scalbn(y, -1070));
  CHECK_LIKE_DOUBLE(0, modf(x, &y));
  CHECK_LIKE_DOUBLE(0, (modf(x, &y), y));
  CHECK_LIKE_DOUBLE(0, fma(x, 0.5, 1.0) + (++y, y -= 2, y /= 4, y *= -x, y--));
}

TEST_CASE("Real's tests and integers are those of <cmath>") {
  CHECK_DECIDES_LIKE_DOUBLE((x < y) + 2 * (x <= y) + 4 * (x > y) + 8 * (x >= y) + 16 * (x != y));
  CHECK_DECIDES_LIKE_DOUBLE(isnan(x) + 2 * isinf(x) + 4 * isfinite(x) + 8 * isnormal(x));
  CHECK_DECIDES_LIKE_DOUBLE(signbit(x) + 2 * islessgreater(x, y) + 4 * isunordered(x, y));
  CHECK_DECIDES_LIKE_DOUBLE(isless(x, y) + 2 * isgreaterequal(x, y) + 4 * static_cast<bool>(x));
  CHECK_DECIDES_LIKE_DOUBLE(fpclassify(x) + 8 * (FP_ZERO != fpclassify(x)) +
                            16 * (fpclassify(x) == fpclassify(y)));
  CHECK_DECIDES_LIKE_DOUBLE(abs(x) < 100 ? lround(x) + 1000 * lrint(x) + static_cast<int>(x)
                                         : ilogb(x));
}

TEST_CASE("Real's own functions have the right derivatives") {
  const auto slope = [](auto f, double x) { return static_cast<double>(grad(f)(Real(x))); };
  CHECK(slope([](const Real& x) { return cbrt(x); }, -8) == doctest::Approx(1.0 / 12));
  CHECK(slope([](const Real& x) { return cbrt(x); }, 0) == inf);
  CHECK(slope(grad([](const Real& x) { return cbrt(x); }), 8) == doctest::Approx(-1.0 / 144));
  CHECK(slope([](const Real& x) { return remainder(x, 3); }, 0) == 1);
  CHECK(slope([](const Real& y) { return remainder(-8, y); }, 3) == 3);
  CHECK(slope([](const Real& x) { return fmax(x, nan); }, 2) == 1);
  CHECK(slope([](const Real& x) { return fmin(sqrt(x), 4); }, -1) == 0);
  CHECK(slope([](const Real& x) { return round(x) + logb(x) + nextafter(x, 9); }, 2.5) == 1);
  CHECK(slope([](Real x) { return modf(x, &x); }, -2) == 1);
  CHECK(slope([](const Real& x) { return lerp(x, 1, 0.25); }, 2) == 0.75);
  CHECK(slope([](const Real& x) { return tgamma(x); }, -0.5) == doctest::Approx(-0.1293535898));
  int integer = 0;
  CHECK(slope([&](const Real& x) { return frexp(x, &integer); }, 12) == 1.0 / 16);
  CHECK(integer == 4);
  CHECK(slope([&](const Real& y) { return remquo(8, y, &integer); }, 3) == -3);
  CHECK(integer == 3);
}

TEST_CASE("hypot of three keeps its range, and its curvature on an axis") {
  const auto length = [](const Tensor& v) {
    const std::vector<Real> x = to_reals(v);
    return hypot(x[0], x[1], x[2]).tensor();
  };
  for (const auto& [dtype, scale] : {std::pair{float64, 1e200},
                                     {float64, 1e-200},
                                     {float64, 1.0},
                                     {float32, 1e30},
                                     {float32, 1e-30}}) {
    const auto [slope, value] = grad_and_value(length)(tensor({2.0, -3.0, 6.0}, dtype) * scale);
    const double tolerance = dtype == float64 ? 1e-15 : 1e-6;
    CHECK(relatively_near(value, tensor(7 * scale, dtype), tolerance));
    CHECK(near(slope, tensor({2.0, -3.0, 6.0}, dtype) / 7, tolerance));
  }
  CHECK(same(grad(length)(zeros({3})), zeros({3})));
  CHECK(same(jacfwd(length)(zeros({3})), zeros({3})));
  CHECK(same(vmap(length)(tensor({{1.0, -inf, nan}, {1.0, 0.0, nan}})), tensor({inf, nan})));
  CHECK(near(hessian(length)(tensor({0.0, 0.0, 2.0})),
             tensor({{0.5, 0.0, 0.0}, {0.0, 0.5, 0.0}, {0.0, 0.0, 0.0}})));
}

TEST_CASE("a Real is a leaf of a tree") {
  struct Spring {
    Real stiffness, length;
    LAMINA_PYTREE(Spring, stiffness, length);
  };
  const auto energy = [](const Spring& s) { return s.stiffness * s.length * s.length; };
  const auto [slope, value] = grad_and_value(energy)(Spring{2, 3});
  CHECK((value == 18 && slope.stiffness == 9 && slope.length == 12));
  CHECK(jvp(energy, Spring{2, 3}, Spring{1, 0}).second == 9);

  const auto product = [](const std::array<Real, 2>& x) { return x[0] * x[0] * x[1]; };
  const auto second = hessian(product)(std::array<Real, 2>{3, 5});
  CHECK((second[0][0] == 10 && second[0][1] == 6 && second[1][1] == 0));

  const Real batch = vmap([](const Tensor& x) { return Real(x) + 1; })(counting({3}));
  CHECK(same(vmap([](const Real& x) { return x * x; })(batch).tensor(), tensor({1.0, 4.0, 9.0})));
  CHECK_FAILS(ShapeError, from_reals({1, batch}), "from_reals", "element 1", "[3]");
}

TEST_CASE("Reals come from and go to tensors of any layout and real dtype") {
  const Tensor turned = transpose(counting({2, 3}), 0, 1);
  const auto round_trip = [](const Tensor& x) { return from_reals(to_reals(x)); };
  CHECK(same(round_trip(turned), flatten(turned)));
  CHECK(same(round_trip(turned.to(int32)), flatten(turned)));
  CHECK(same(round_trip(turned.to(float32)), flatten(turned).to(float32)));
  CHECK(same(round_trip(zeros({0, 2})), zeros({0})));
  CHECK(same(jacrev(round_trip)(tensor(2.0)), ones({1})));
  CHECK(same(from_reals({Real(tensor(1.0, float32)) * 2, 3}), tensor({2.0, 3.0}, float32)));

  float memory = 1;
  const Real copy(borrow(&memory, {}));
  memory = 2;
  CHECK(copy == 1);

  CHECK_FAILS(ShapeError, Real(ones({1})), "Real", "to_reals");
  CHECK_FAILS(DTypeError, to_reals(ones({2}, complex128)), "to_reals", "complex128");
  CHECK_FAILS(TransformError,
              grad([](const Real& x) { return x * static_cast<double>(x); })(Real(1)),
              "lose the derivative");
}

TEST_CASE("Real prints as a double, and has its limits") {
  std::ostringstream text;
  text << std::setprecision(3) << Real(1.0 / 3);
  grad([&](const Real& x) { return text << ' ' << x, x; })(Real(2.0 / 3));
  CHECK(text.str() == "0.333 0.667");
  CHECK(std::numeric_limits<Real>::epsilon() == std::numeric_limits<double>::epsilon());
  CHECK(std::numeric_limits<const Real>::digits == 53);
}

}  // namespace
}  // namespace templated_code
