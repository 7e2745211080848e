// Mistakes that must not compile, each under the words that must explain it.
#include <lamina/lamina.h>

using namespace lamina;

struct WithDouble {
  Tensor weight;
  double rate;
  LAMINA_PYTREE(WithDouble, weight, rate);
};
struct Unregistered {
  Tensor weight;
};
struct Point {
  Tensor x, y;
  LAMINA_PYTREE(Point, x, y);
};

inline Tensor x;
inline const auto f = [](const Tensor& a) { return a; };
inline const auto g = [](const Tensor& a, const Tensor& b) { return a * b; };

void mistakes() {
  // says: Write x.at(i) = v
  x[0] = 1.0;
  // says: Write x.at(i) += v
  x(0, 1) += 1.0;
  // says: x.at(i) is for writing
  x = x.at(0) * 2;
  // says: x.at(i) is for writing
  x.at(0) = x.at(1);
  // says: x.item()
  static_cast<double>(x);
  // says: zeros({3, 4})
  zeros(3);
  // says: randn({3, 4})
  randn(3, x.shape()[0]);
  // says: reshape(x, {3, 4})
  reshape(x, -1, 2);
  // says: keepdim follows the dimensions
  sum(x, true);
  // says: write sum(x)
  x.sum(0);
  // says: write reshape(x, shape)
  x.reshape({2, 3});
  // says: Write grad(f)(x)
  x.backward();
  // says: write amax(x, dim)
  max(x, 0);
  // says: transpose(x, -2, -1)
  transpose(x);
  // says: join conditions with &&
  (x > 0) & (x < 1);
  // says: a temporary vector
  borrow(std::vector<double>(2));
  // says: memory must hold bool
  borrow(std::vector<short>(1).data(), {1});
  // says: output needs memory that can be written
  output(x.data(), {1});

  // says: a floating-point number cannot be part of a tree
  grad([](const WithDouble& a) { return a.weight; })(WithDouble{x, 0.5});
  // says: a floating-point number cannot be part of a tree
  grad([](const std::vector<double>& a) { return Tensor(a[0]); })(std::vector{1.0});
  // says: this type is not a tree
  grad([](const Unregistered& a) { return a.weight; })(Unregistered{x});
  // says: this type is not a tree
  jit([](const Unregistered& a) { return a.weight; })(Unregistered{x});
  // says: a struct cannot hold a tree of Jacobian blocks
  jacrev([](const Point& p) { return p; })(Point{x, x});

  // says: write grad(f)(x)
  grad(f, x);
  // says: write jit(f)(x)
  jit(g, x, 1.0);
  // says: angle brackets: grad<1>(f)
  grad(g, 1);
  // says: write grad_and_value
  value_and_grad(f);
  // says: an integer cannot be differentiated
  grad(f)(2);
  // says: an argument number is out of range
  grad<2>(g)(x, x);
  // says: an argument number is repeated
  grad<0, 0>(g)(x, x);
  // says: Check their number
  grad(g)(x);
  // says: take a Tensor, not a double
  grad([](double a) { return a; })(2.0);
  // says: the function returns a C++ number
  grad([](const Tensor& a) { return a.item(); })(x);
  // says: a gradient needs a function that returns one Tensor
  grad([](const Tensor& a) { return std::pair{a, a}; })(x);
  // says: with has_aux, the function must return std::pair
  grad(f, has_aux)(x);
  // says: the function must return a Tensor or a tree of them
  vjp([](const Tensor&) {}, x);
  // says: the tangents must have the same type as the primals
  jvp(g, std::tuple{x, x}, x);
  // says: a jvp rule takes
  custom_function(f).with_jvp(f)(x);
  // says: a vjp rule takes
  custom_function(f).with_vjp(f)(x);
  // says: a backward rule takes
  custom_function(f).with_vjp([](const Tensor& a) { return std::pair{a, a}; }, f)(x);

  // says: function cannot be called
  vmap(g)(x);
  // says: options have names
  vmap(f, 1);
  // says: options have names
  vmap(g, {0, none});
  // says: options have names
  vmap(g, {none, 0});
  // says: take a Tensor, not a double
  jit([](double a) { return a; })(2.0);
  // says: branches must return the same type
  cond(
      x > 0, [] { return 1; }, [] { return x; });
  // says: must return std::pair{carry, y}
  scan(g, x, x);
  // says: takes (Tensor i, carry)
  fori_loop(
      3, [](int, const Tensor& carry) { return carry; }, x);
  // says: fori_loop counts from 0
  fori_loop(0, 3, g, x);
  // says: include <lamina/eigen.h>
  Eigen::NumTraits<lamina::Real> traits;
}
