// What grad, vjp, jvp and hvp say when they are misused. What types can catch is in packaging/.
#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

Tensor network_loss(const Tensor& x, const Network& network) { return sum(network(x)); }
Network unchanged(const Network& network) { return network; }

TEST_CASE("an integer or boolean leaf cannot be differentiated, and is named by its path") {
  Network network = sample_network();
  network.layers[0].weight = ones({4, 3}, int64);
  const Tensor input = ones({3});
  CHECK_FAILS(DTypeError, grad<1>(network_loss)(input, network),
              "grad: ", "argument 1 at layers.0.weight", "int64");
  CHECK_FAILS(DTypeError, vjp(network_loss, input, network),
              "vjp: ", "argument 1 at layers.0.weight");

  const Function total = OF_X(sum(x * 0.5));
  const Tensor flags = tensor({true, false});
  CHECK_FAILS(DTypeError, gradient_of(total)(flags), "argument 0", "bool");
  CHECK_FAILS(DTypeError, jvp(total, flags, flags), "jvp: ", "argument 0", "bool");
  CHECK_FAILS(DTypeError, hvp(total, flags, flags), "hvp: ", "argument 0", "bool");
}

TEST_CASE("a gradient needs one real number") {
  const Tensor at = ones({2});
  CHECK_FAILS(TransformError, gradient_of(OF_X(x * x))(at), "grad: ", "[2]", "jacrev");
  CHECK_FAILS(TransformError, gradient_of(OF_X(sum(x, 0, true)))(at), "[1]", "jacrev");
  CHECK_FAILS(TransformError, hvp(OF_X(x * x), at, at), "hvp: ", "[2]");
  CHECK_FAILS(DTypeError, gradient_of(OF_X(argmax(x)))(at), "grad: ", "int64");
  CHECK_FAILS(DTypeError, gradient_of(OF_X(sum(x) > 0))(at), "bool");
  CHECK_FAILS(DTypeError, gradient_of(OF_X(sum(x) * Complex(0, 1)))(at), "complex128");
}

TEST_CASE("tangents and cotangents must match in structure, shape and dtype") {
  const Network network = sample_network();
  Network shorter = network, reshaped = network, narrowed = network;
  shorter.layers.pop_back();
  reshaped.layers[1].bias = ones({1});
  narrowed.layers[1].bias = ones({2}, float32);

  CHECK_FAILS(TransformError, jvp(unchanged, network, shorter), "jvp: ", "layers");
  CHECK_FAILS(ShapeError, jvp(unchanged, network, reshaped), "layers.1.bias", "[1]", "[2]");
  CHECK_FAILS(DTypeError, jvp(unchanged, network, narrowed), "layers.1.bias", "float32", "float64");

  const auto pullback = vjp(unchanged, network).second;
  CHECK_FAILS(TransformError, pullback(shorter), "layers");
  CHECK_FAILS(ShapeError, pullback(reshaped), "layers.1.bias", "[1]", "[2]");
  CHECK_FAILS(DTypeError, pullback(narrowed), "layers.1.bias", "float32", "float64");
  CHECK(same(pullback(network).layers[1].bias, network.layers[1].bias));

  CHECK_FAILS(ShapeError, hvp(OF_X(sum(x)), ones({2}), ones({3})), "hvp: ", "[3]", "[2]");
}

TEST_CASE("a complex number does not pass for a real tangent") {
  CHECK_FAILS(DTypeError, jvp(OF_X(x * x), tensor(1.0), Tensor(Complex(0, 1))), "complex");
}

TEST_CASE("an undefined argument or output is refused") {
  CHECK_FAILS(ValueError, gradient_of(OF_X(tensor(1.0)))(Tensor()), "undefined");
  CHECK_FAILS(ValueError, gradient_of(OF_X(Tensor()))(tensor(1.0)), "undefined");
  CHECK_FAILS(ValueError, slope_of(OF_X(Tensor()))(tensor(1.0)), "undefined");
}

}  // namespace
}  // namespace lamina::test
