// jacrev, jacfwd and hessian.
#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

// At a = (1, 2) and b = 3 its Jacobian is [[3, 0 | 1], [0, 3 | 2], [2, 4 | 0]].
Tensors two_outputs(const Tensor& a, const Tensor& b) { return {a * b, dot(a, a)}; }

TEST_CASE("a Jacobian has the output's dimensions, then the input's") {
  const Tensor coefficients = counting({4, 1, 2, 3});
  const Function linear = OF_X(tensordot(coefficients, x));
  for (const std::int64_t chunk_size : {1, 3, 4, 99})
    for (const Function& jacobian : both_jacobians(linear, {chunk_size}))
      CHECK(same(jacobian(ones({2, 3})), coefficients));
  CHECK(has_derivative(linear, ones({2, 3}), coefficients));
  CHECK(has_derivative(OF_X(x * tensor({1.0, 2.0})), 5.0, tensor({1.0, 2.0})));
  CHECK(has_derivative(OF_X(x), ones({2}), eye(2)));
}

TEST_CASE("constant and empty sides give blocks of zeros") {
  for (const JacobianOptions& options : {JacobianOptions{}, JacobianOptions{.chunk_size = 2}}) {
    for (const Function& jacobian : both_jacobians(OF_X(ones({3})), options)) {
      CHECK(same(jacobian(ones({2})), zeros({3, 2})));
      CHECK(same(jacobian(ones({0})), zeros({3, 0})));
    }
    for (const Function& jacobian : both_jacobians(OF_X(x[slice(0, 0)]), options))
      CHECK(same(jacobian(ones({2})), zeros({0, 2})));
  }
}

TEST_CASE("float32 stays float32") {
  for (const Function& jacobian : both_jacobians(OF_X(x * x)))
    CHECK(same(jacobian(ones({2}, float32)), 2 * eye(2, float32)));
}

TEST_CASE("each output leaf holds a block for each selected argument") {
  const Tensor a = tensor({1.0, 2.0}), b = tensor(3.0);
  for (const JacobianOptions& options : {JacobianOptions{}, JacobianOptions{.chunk_size = 2}}) {
    for (const auto& blocks :
         {jacrev<1, 0>(two_outputs, options)(a, b), jacfwd<1, 0>(two_outputs, options)(a, b)}) {
      CHECK(same(std::get<0>(blocks[0]), a));
      CHECK(same(std::get<1>(blocks[0]), 3.0 * eye(2)));
      CHECK(same(std::get<0>(blocks[1]), 0.0));
      CHECK(same(std::get<1>(blocks[1]), tensor({2.0, 4.0})));
    }
  }
}

TEST_CASE("the Jacobian in a struct is a struct, and aux comes back unmapped") {
  const auto f = [](const Layer& layer) {
    const Tensor y = layer.weight * layer.bias;
    return std::pair{y, y};
  };
  const Layer at = {tensor({1.0, 2.0}), tensor(3.0)};
  const JacobianOptions chunked = {.chunk_size = 1};
  for (const auto& [jacobian, aux] :
       {jacrev(f, has_aux)(at), jacfwd(f, has_aux)(at), jacfwd(f, has_aux, chunked)(at)}) {
    CHECK(same(jacobian.weight, 3.0 * eye(2)));
    CHECK(same(jacobian.bias, at.weight));
    CHECK(same(aux + 1.0, tensor({4.0, 7.0})));
  }
}

TEST_CASE("hessian takes tensors, outputs of any shape, and several arguments") {
  const Function f = OF_X(stack({x[0] * x[0] * x[1], x[1]}));
  const Tensor expected = tensor({{{6, 4}, {4, 0}}, {{0, 0}, {0, 0}}}, float64);
  CHECK(same(hessian(f)(tensor({2.0, 3.0})), expected));
  CHECK(same(hessian(f, {.chunk_size = 1})(tensor({2.0, 3.0})), expected));

  const auto g = [](const Tensor& a, const Tensor& b) { return dot(a, a) * b; };
  const auto [by_a, by_b] = hessian<0, 1>(g)(tensor({1.0, 2.0}), 3.0);
  CHECK(same(std::get<0>(by_a), 6.0 * eye(2)));
  CHECK(same(std::get<1>(by_a), tensor({2.0, 4.0})));
  CHECK(same(std::get<0>(by_b), tensor({2.0, 4.0})));
  CHECK(same(std::get<1>(by_b), 0.0));
}

TEST_CASE("a Jacobian can be mapped, and its function may read values") {
  for (const Function& jacobian : both_jacobians(OF_X(x * x[0]), {.chunk_size = 1}))
    CHECK(same(vmap(jacobian)(tensor({{1.0, 2.0}, {3.0, 4.0}})),
               tensor({{{2, 0}, {2, 1}}, {{6, 0}, {4, 3}}}, float64)));
  CHECK(has_derivative(OF_X(x[0] > 0 ? x[x > 0] : -x), tensor({1.0, -1.0}), tensor({{1.0, 0.0}})));
}

TEST_CASE("Jacobians take and give real numbers") {
  for (const Function& jacobian : both_jacobians(OF_X(abs(x * 1.0)))) {
    CHECK_FAILS(DTypeError, jacobian(tensor({1, 2})), "jac", "argument 0", "int64");
    CHECK_FAILS(DTypeError, jacobian(ones({2}, complex128)), "argument 0", "complex128");
  }
  for (const Function& jacobian : both_jacobians(OF_X(x * Complex(0, 1))))
    CHECK_FAILS(DTypeError, jacobian(ones({2})), "output", "complex128");
  for (const Function& jacobian : both_jacobians(OF_X(argsort(x))))
    CHECK_FAILS(DTypeError, jacobian(ones({2})), "output", "int64");
  for (const Function& jacobian : both_jacobians(OF_X(x), {.chunk_size = 0}))
    CHECK_FAILS(ValueError, jacobian(ones({2})), "jac", "chunk_size");
}

}  // namespace
}  // namespace lamina::test
