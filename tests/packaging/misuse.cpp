// Mistakes that must not compile, each with the words that must explain it. See misuse.cmake.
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

void misuse(const Tensor& x, const double* constant, short* shorts) {
  const auto f = [](const Tensor& a) { return a; };
  const auto g = [](const Tensor& a, const Tensor& b) { return a * b; };

  // says: a floating-point number cannot be part of a tree
  tree_flatten(WithDouble{x, 0.5});
  // says: this type is not a tree
  tree_flatten(Unregistered{x});
  // says: memory must hold bool
  borrow(shorts, {1});
  // says: output needs memory that can be written
  output(constant, {1});

  // says: an integer cannot be differentiated
  grad(f)(2);
  // says: an argument number is out of range
  grad<2>(g)(x, x);
  // says: an argument number is repeated
  grad<0, 0>(g)(x, x);
  // says: the function cannot be called with these arguments
  grad([](double a) { return a; })(2.0);
  // says: the function must return a Tensor or a tree of them
  vjp([](const Tensor&) {}, x);
  // says: a gradient needs a function that returns one Tensor
  grad([](const Tensor& a) { return std::pair{a, a}; })(x);
  // says: the function returns a C.. number
  grad([](const Tensor& a) { return a.item(); })(x);
  // says: with has_aux, the function must return std::pair
  grad(f, has_aux)(x);
  // says: the tangents must have the same type as the primals
  jvp(g, std::tuple{x, x}, x);

  // says: a jvp rule takes
  custom_function(f).with_jvp(f)(x);
  // says: a vjp rule takes
  custom_function(f).with_vjp(f)(x);
  // says: a backward rule takes
  custom_function(f).with_vjp([](const Tensor& a) { return std::pair{a, a}; }, f)(x);

  // says: vmap.*s function cannot be called
  vmap(g)(x);
  // says: a struct cannot hold a tree of Jacobian blocks
  jacrev([](const Point& p) { return p; })(Point{x, x});
}
