// The special functions over their whole ranges, in each instruction set.
#include <cmath>

#include "kernels/cpu/variations.h"
#include "support/derivatives.h"
#include "support/special_values.h"

namespace lamina::test {
namespace {

Function derivative_of_order(Function f, int order) {
  for (int step = 0; step < order; ++step) f = slope_of(f);
  return f;
}

TEST_CASE("special functions and their derivatives keep their relative accuracy") {
  constexpr int orders[] = {0, 1, 2, 3, 7};
  for (const SpecialValues& table : special_values()) {
    const auto column = [&](std::size_t i) {
      std::vector<double> all;
      all.reserve(table.rows.size());
      for (const std::vector<double>& row : table.rows) all.push_back(row[i]);
      return tensor(all);
    };
    for (std::size_t i = 1; i < table.rows[0].size(); ++i) {
      INFO(std::string(table.name), " at order ", orders[i - 1]);
      const Function f = derivative_of_order(table.function, orders[i - 1]);
      CHECK(relatively_near(f(column(0)), column(i), i == 1 ? 2e-14 : 5e-13));
    }
  }
}

TEST_CASE("special functions agree with the C library between the listed points") {
  const auto agrees = [](Tensor (*ours)(Tensor), long double (*theirs)(long double), double low) {
    const Tensor x = Sampler(1).reals({2000}, low, 40);
    std::vector<double> expected = x.to_vector();
    for (double& value : expected) value = static_cast<double>(theirs(value));
    return near(ours(x), tensor(expected), 1e-14);
  };
  CHECK(agrees(
      lgamma, [](long double x) { return std::lgamma(x); }, -40));
  CHECK(agrees(
      special::erfcx, [](long double x) { return std::exp(x * x) * std::erfc(x); }, -2));
  CHECK(agrees(
      special::j0, [](long double x) -> long double { return ::j0(x); }, -40));
  CHECK(agrees(
      special::j1, [](long double x) -> long double { return ::j1(x); }, -40));
  CHECK(agrees(
      special::y0, [](long double x) -> long double { return ::y0(x); }, 0));
  CHECK(agrees(
      special::y1, [](long double x) -> long double { return ::y1(x); }, 0));
  const Tensor x = Sampler(2).reals({2000}, 0, 60), y = Sampler(3).reals({2000}, -37, 0);
  CHECK(near((i0(x) * special::k1(x) + special::i1(x) * special::k0(x)) * x, ones_like(x), 1e-14));
  CHECK(near(special::ndtri(special::ndtr(y)), y, 1e-14));
}

TEST_CASE("special functions at poles, infinities and outside their domains") {
  const Tensor x = tensor({-inf, -1.0, 0.0, inf, nan});
  CHECK(same(lgamma(x), tensor({inf, inf, inf, inf, nan})));
  CHECK(same(lgamma(tensor({1.0, 2.0, -1e300})), tensor({0.0, 0.0, inf})));
  CHECK(near(lgamma(tensor({5e-324, -5e-324})), full({2}, 744.4400719213812)));
  CHECK(same(digamma(x), tensor({nan, nan, -inf, inf, nan})));
  CHECK(same(polygamma(1, x), tensor({nan, inf, inf, 0.0, nan})));
  CHECK(same(polygamma(2, x), tensor({nan, -inf, -inf, 0.0, nan})));
  CHECK(relatively_near(polygamma(200, 100.0), tensor(-9.125424691096223e-28)));
  CHECK(same(erfinv(x), tensor({nan, -inf, 0.0, nan, nan})));
  CHECK(
      same(special::ndtri(tensor({-0.1, 0.0, 0.5, 1.0, 1.1})), tensor({nan, -inf, 0.0, inf, nan})));
  CHECK(same(sinc(x), tensor({nan, 0.0, 1.0, nan, nan})));
  CHECK(same(special::y0(x), tensor({nan, nan, -inf, nan, nan})));
  CHECK(same(special::y1(x), tensor({nan, nan, -inf, nan, nan})));
  CHECK(same(special::k0(x), tensor({nan, nan, inf, 0.0, nan})));
  CHECK(same(special::k1(x), tensor({nan, nan, inf, 0.0, nan})));
  CHECK(same(derivative_of_order(special::k0, 5)(tensor({0.0, 1e-200})), full({2}, -inf)));
  CHECK(same(special::j0(0.0), tensor(1.0)));
}

TEST_CASE("a special function's bits depend on neither layout, neighbours nor threads") {
  const Tensor x = Sampler(1).reals({67, 61}, -12, 12);
  const Tensor expected = at_any_thread_count([&] { return lgamma(x); });
  for (const Tensor& stored : layouts_of(x)) CHECK(same(lgamma(stored), expected));
  for (int i = 0; i < 20; ++i) CHECK(same(lgamma(x(3, i)), expected(3, i)));
  CHECK(same(lgamma(x + 0.0), expected));
  CHECK(same(lgamma(zeros({0, 3})), zeros({0, 3})));
}

}  // namespace
}  // namespace lamina::test
