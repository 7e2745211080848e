// A number that is read out of a differentiated tensor has lost its derivative.
#include <sstream>
#include <thread>

#include "support/derivatives.h"

namespace lamina::test {
namespace {

// x times a number that `read` takes from x.
Function scaled_by_read(double (*read)(const Tensor&)) { return OF_X(sum(x) * read(x)); }

double by_item(const Tensor& x) { return x[0].item(); }

TEST_CASE("a result that is made after a read is refused, and the message names the read") {
  const std::pair<const char*, double (*)(const Tensor&)> reads[] = {
      {"item", by_item},
      {"item", [](const Tensor& x) { return x[0].item<std::complex<double>>().real(); }},
      {"to_vector", [](const Tensor& x) { return double{x.to_vector<float>()[0]}; }},
      {"data", [](const Tensor& x) { return *x.data(); }},
      {"write_into", [](const Tensor& x) {
         double numbers[2];
         write_into(output(numbers, {2}), x);
         return numbers[0];
       }}};
  for (const auto& each : reads) {
    const Function f = scaled_by_read(each.second);
    for (const Function& derivative : {gradient_of(f), slope_of(f), both_jacobians(f)[0],
                                       both_jacobians(f)[1], OF_X(vjp(f, x).first)})
      CHECK_FAILS(TransformError, derivative(tensor({1.0, 2.0})), each.first, "detach(x).item()");
  }
}

TEST_CASE("a constant result counts as made after any read") {
  const Function through_numbers = OF_X(tensor(x.to_vector())[1]);
  CHECK_FAILS(TransformError, gradient_of(through_numbers)(ones({2})), "to_vector");
  CHECK_FAILS(TransformError, slope_of(through_numbers)(ones({2})), "to_vector");
}

TEST_CASE("a read counts at each level that differentiates the tensor") {
  const Function logs_late = [](const Tensor& x) {
    Tensor cube = x * x * x;
    CHECK(cube.item() == 8);
    return cube;
  };
  CHECK(same(gradient_of(logs_late)(tensor(2.0)), 12.0));
  CHECK(same(slope_of(logs_late)(tensor(2.0)), 12.0));
  CHECK_FAILS(TransformError, gradient_of(gradient_of(logs_late))(tensor(2.0)), "item");
  CHECK_FAILS(TransformError, slope_of(gradient_of(logs_late))(tensor(2.0)), "item");

  // The inner level does not differentiate what is read, and the outer one does.
  const Function inner_slope = [](const Tensor& a) {
    return gradient_of(OF_X(x * a.item()))(tensor(1.0));
  };
  CHECK(same(inner_slope(tensor(3.0)), 3.0));
  CHECK_FAILS(TransformError, gradient_of(inner_slope)(tensor(3.0)), "item");
}

TEST_CASE("a read in a body, a rule or a function without rules is seen too") {
  const Function in_loop = [](const Tensor& a) {
    return fori_loop(
        2, [&](const Tensor&, const Tensor& c) { return c * (a + 1).item(); }, a);
  };
  CHECK_FAILS(TransformError, gradient_of(in_loop)(tensor(3.0)), "item");
  const Function without_rules = custom_function(OF_X(x * x.item()));
  CHECK_FAILS(TransformError, slope_of(without_rules)(tensor(3.0)), "item");

  const Function squared =
      custom_function(OF_X(x * x)).with_vjp([](const Tensor& x, const Tensor&, const Tensor& d) {
        return 2 * x.item() * d;
      });
  CHECK(same(gradient_of(squared)(tensor(3.0)), 6.0));
  CHECK_FAILS(TransformError, gradient_of(gradient_of(squared))(tensor(3.0)), "item");
}

TEST_CASE("a graph that was traced with a read refuses to differentiate what was read") {
  const auto f = [](const Tensor& x, const Tensor& y) { return x * y * y.item(); };
  const auto graph = make_graph(f, {.mode = TraceMode::real})(tensor(2.0), tensor(3.0));
  CHECK(same(grad(graph)(2.0, tensor(3.0)), 9.0));
  CHECK_FAILS(TransformError, grad<1>(graph)(tensor(2.0), 3.0), "item", "detach");
  CHECK_FAILS(TransformError, jacfwd<1>(graph)(tensor(2.0), 3.0), "item", "detach");
}

TEST_CASE("printing, comparing, and reading integers or constants stay free") {
  std::ostringstream text;
  const Tensor gain = tensor(4.0);
  const Function f = [&](const Tensor& x) {
    text << x << Real(x[0]) << detach(x[0]).item();
    const int steps = x[1].item<int>() + static_cast<int>(Real(x[0]));
    const Tensor largest = x[argmax(x).item<int>()];
    return nonzero(x).numel() == 2 && static_cast<bool>(x[0] < 2) ? gain.item() * steps * largest
                                                                  : x[0];
  };
  CHECK(has_derivative(f, tensor({1.0, 3.0}), tensor({0.0, 16.0})));
  CHECK(text.str().starts_with("[1. 3.]11"));
}

TEST_CASE("aux and integer outputs may be made after a read") {
  const auto f = [](const Tensor& x) {
    const Tensor y = x * x;
    return std::pair{y, tensor(y.item() + 1)};
  };
  CHECK(same(grad(f, has_aux)(3.0).second, 10.0));
  CHECK(same(std::get<2>(jvp(f, 3.0, 1.0, has_aux)), 10.0));
  CHECK_FAILS(TransformError, jvp(f, 3.0, 1.0), "item");
  const auto counted = [](const Tensor& x) {
    const Tensor y = x * x;
    return std::pair{y, tensor(y.item() > 1 ? 1 : 0)};
  };
  CHECK(same(jvp(counted, 3.0, 1.0).second.first, 6.0));
}

TEST_CASE("a scope refuses only the results that a read can have reached") {
  Tape tape;
  Tensor w = tape.watch(3.0);
  const Tensor first = w;
  for (const double expected : {9.0, 2.25}) {
    const Tensor loss = w * w;
    CHECK(loss.item() == expected);
    w = tape.watch(w - 0.25 * tape.gradient(loss, w));
  }
  CHECK(same(tape.gradient(w * w, w), 1.5));
  CHECK_FAILS(TransformError, tape.gradient(first * first, first), "Tape::gradient", "item");

  DualLevel level;
  const Tensor x = level.make_dual(3.0, 1.0), y = x * x, z = x * y.item();
  CHECK(same(level.unpack_dual(y).second, 6.0));
  CHECK_FAILS(TransformError, level.unpack_dual(z), "item");
}

TEST_CASE("a tape's gradient may be read on any thread, and does not stop later gradients") {
  Tape tape;
  const Tensor x = tape.watch(tensor({3.0, 4.0})), slope = tape.gradient(sum(x * x), x);
  CHECK(linalg::vector_norm(slope).item() == 10);
  CHECK(static_cast<double>(Real(slope[0])) == 6);
  std::thread([&] { CHECK(slope.to_vector()[1] == 8); }).join();
  CHECK(same(tape.gradient(x[0] * x[1], x), tensor({4.0, 3.0})));
}

}  // namespace
}  // namespace lamina::test
