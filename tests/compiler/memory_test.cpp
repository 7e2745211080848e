// Values that share memory: reshapes, writes in place, and results that are made where they end up.
#include <random>
#include <sstream>

#include "support/checks.h"

namespace lamina::test {
namespace {

// Each step takes earlier values, which stay in use. All have the same number of elements.
Tensors tangle(unsigned seed, const Tensor& x) {
  std::mt19937 dice(seed);
  Tensors values{exp(x)};
  const auto pick = [&] {
    return values[values.size() - 1 - dice() % std::min<std::size_t>(values.size(), 4)];
  };
  const auto written = [](Tensor a, const Tensor& b) {
    a.at(slice(2, 4)) = b(slice(5, 7)) + 1;
    return a;
  };
  for (int step = 0; step < 7; ++step) {
    Tensor a = pick();
    const Tensor b = reshape(pick(), a.shape());
    switch (dice() % 9) {
      case 0: a = sin(a) + b; break;
      case 1:
      case 2: a = reshape(a, a.dim() == 1 ? x.shape() : Shape{-1}); break;
      case 3: a = written(a, b); break;
      case 4: a.at(slice(0, 3)) += b(slice(1, 4)); break;
      case 5: a = cat({a, cos(b)}); break;
      case 6: a = transpose(a, 0, -1); break;
      case 7:
        a = cond(
            sum(x) > 0, [&] { return written(a, b); }, [&] { return a; });
        break;
      default:
        a = fori_loop(
            2, [&](const Tensor&, const Tensor& c) { return written(c, c); }, a);
    }
    if (a.numel() == x.numel()) {
      values.push_back(a);
      continue;
    }
    if (dice() % 2 == 0) a = written(a, a);
    values.insert(values.begin(), a);
    while (values.size() < 5) values.push_back(values.back());
  }
  Tensors results;
  for (int i = 0; i < 3; ++i) {
    const Tensor& chosen = values[dice() % values.size()];
    results.push_back(dice() % 2 == 0 ? chosen : 2 * chosen);
  }
  return results;
}

Verdict compiles_alike(const std::function<Tensors(const Tensor&)>& f) {
  const Tensor x = reshape(sin(arange(40 * 50)), {40, 50});
  return all_near(jit(f)(x), f(x));
}

TEST_CASE("a value is not made in an output while a reshape of it is needed") {
  for (const bool is_swapped : {false, true}) {
    const auto pair = [&](const Tensor& a, const Tensor& b) {
      return is_swapped ? Tensors{b, a} : Tensors{a, b};
    };
    CHECK(compiles_alike([&](const Tensor& x) {
      Tensor a = exp(x), b = reshape(a, {-1});
      b.at(slice(100, 200)) = 0.0;
      return pair(a * 2, b);
    }));
    CHECK(compiles_alike([&](const Tensor& x) {
      Tensor a = exp(x), flat = reshape(a, {-1});
      a.at(slice(10, 20)) = 0.0;
      return pair(flat * 2, a);
    }));
    for (const bool writes_whole : {false, true})
      CHECK(compiles_alike([&](const Tensor& x) {
        Tensor piece = exp(x), flat = reshape(piece, {-1}), whole = cat({piece, sin(x)});
        (writes_whole ? whole : flat).at(slice(10, 30)) = 0.0;
        return pair(whole, flat * 2);
      }));
  }
}

TEST_CASE("a piece of a concatenation that may be empty is not read") {
  const auto pad_to_four = [](const Tensor& x) {
    return 2 * cat({exp(x), zeros({4 - x.shape()[0], x.shape()[1]})});
  };
  const auto compiled = jit(pad_to_four, {.dynamic_shapes = true});
  for (const int rows : {0, 2, 4}) {
    const Tensor x = ones({rows, 5000});
    CHECK(near(compiled(x), pad_to_four(x)));
  }
}

TEST_CASE("random reshapes, writes and concatenations of the same values agree with eager code") {
  CHECK(compiles_alike([](const Tensor& x) {
    Tensors all;
    for (unsigned seed = 0; seed < 60; ++seed)
      for (const Tensor& result : tangle(seed, x + seed / 64.0)) all.push_back(result);
    return all;
  }));
}

TEST_CASE("a loop that reads a few rows of its carry writes to it in place") {
  const auto plan_with = [](const std::function<void(Tensor&, const Tensor&)>& change) {
    const auto step = [&](const Tensor& i, Tensor table) {
      change(table, i + 1);
      return table;
    };
    const std::string plan =
        jit([&](const Tensor& x) { return fori_loop(99, step, 2 * x); }).plan(ones({2000, 100}));
    std::istringstream lines(plan.substr(plan.find("loop of")));
    std::string inside;
    for (std::string line; std::getline(lines, line);)
      inside += line.starts_with("  kernel") ? line : "";
    return inside;
  };
  for (const std::string& kernels :
       {plan_with([](Tensor& c, const Tensor& i) { c.at(i) = c[0] + c[i - 1]; }),
        plan_with(
            [](Tensor& c, const Tensor& i) { c.at(i) = transpose(c, 0, 1)(slice(), i - 1) / 2; }),
        plan_with([](Tensor& c, const Tensor&) { c.at(0) = c[1] / 2 + c[0]; })}) {
    CHECK(mentions(kernels, {"100 on lanes"}));
    CHECK(!mentions(kernels, {"2000"}));
  }
}

}  // namespace
}  // namespace lamina::test
