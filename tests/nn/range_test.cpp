// Layers and losses at the infinities, far from 0, and where a step of their formula overflows.
#include "support/every_way.h"

namespace lamina::test {
namespace {

TEST_CASE("an activation has its limits at the infinities") {
  const Function all = OF_X(stack({nn::gelu(x), nn::gelu(x, "tanh"), nn::silu(x), nn::softplus(x),
                                   nn::leaky_relu(x, 0), nn::elu(x, 0)}));
  for (const DType dtype : {float64, float32}) {
    CHECK(always_gives(all, tensor({-inf, inf, nan}, dtype),
                       expand(tensor({0.0, inf, nan}, dtype), {6, 3})));
    for (const double far : {-inf, inf}) {
      INFO(far, " in ", dtype);
      CHECK(always_has_derivative(all, tensor(far, dtype), full({6}, far > 0, dtype)));
      CHECK(has_second_derivative(all, tensor(far, dtype), zeros({6}, dtype)));
    }
  }
}

TEST_CASE("a norm does not turn the rounding of a large mean into a signal") {
  const Function layer = OF_X(nn::layer_norm(x, {x.size(-1)}));
  for (const int width : {3, 768})
    CHECK(always_gives(layer, expand(tensor({{12345.678}, {3e38}, {0.0}}, float32), {3, width}),
                       zeros({3, width}, float32)));
  // The deviations are (-4, -1, 5) / 3, and the variance is 14 / 9.
  const Tensor at = 1e7 + tensor({0.0, 1.0, 3.0}, float32);
  const Tensor expected = tensor({-4.0, -1.0, 5.0}, float32) / 3 / std::sqrt(14.0 / 9 + 1e-5);
  const Function batch = OF_X(flatten(nn::batch_norm(unsqueeze(x, 1), {.training = true}).out));
  for (const Function& f : {layer, batch}) {
    CHECK(always_gives(f, at, expected, 1e-6));
    CHECK(always_has_derivative(f, at, jacrev(f)(at - 1e7), 1e-5));
  }
}

TEST_CASE("a norm holds where sums or deviations overflow, and where squares vanish") {
  const Function f = OF_X(nn::layer_norm(x, {3}, {}, {}, 0));
  const Tensor point = tensor({-1.0, 0.875, 1.0}), sizes = tensor({{1.7e308}, {1e-200}, {1.0}});
  CHECK(always_gives(f, point * sizes, expand(f(point), {3, 3})));
  CHECK(near(f((point + 3) * 4e307), f(point)));
  CHECK(always_has_derivative(f, point * 1e-200, jacrev(f)(point) * 1e200, 1e-12));
  const auto trained =
      nn::batch_norm(full({2, 1}, 1e308),
                     {.running_mean = zeros({1}), .running_var = ones({1}), .training = true});
  CHECK(near(trained.running_mean.value_or(Tensor()), tensor({1e307})));
  CHECK(near(trained.running_var.value_or(Tensor()), tensor({0.9})));
}

TEST_CASE("cross entropy keeps a small loss, and its slope") {
  const double small = std::exp(-40.0);
  const Tensor logits = tensor({40.0, 0.0}), slope = tensor({-small, small});
  for (const Tensor& target : {tensor(0), tensor({1.0, 0.0})}) {
    const Function loss = OF_X(nn::cross_entropy(x, target));
    CHECK(always_gives(loss, logits, tensor(small)));
    CHECK(always_has_derivative(loss, logits, slope));
    CHECK(has_second_derivative(loss, logits, stack({-slope, slope})));
  }
}

TEST_CASE("a mean of losses, or of a window, is finite where its sum is not") {
  const Function means = OF_X(
      stack({nn::l1_loss(x, 0.0), nn::huber_loss(x, 0.0), nn::smooth_l1_loss(x, 0.0, "mean", 8),
             nn::binary_cross_entropy_with_logits(x, zeros_like(x)),
             nn::nll_loss(-x, tensor({0, 1})), sum(nn::avg_pool2d(unsqueeze(x, 0), 2))}));
  CHECK(always_gives(means, full({2, 2}, 1e308), full({6}, 1e308)));
  const Tensor errors = cat({zeros({99}), tensor({1e155})});
  CHECK(always_gives(OF_X(nn::mse_loss(x, 0.0)), errors, tensor(1e308)));
  CHECK(always_has_derivative(OF_X(nn::mse_loss(x, 0.0)), errors, errors / 50));
}

TEST_CASE("a robust loss holds at any width") {
  CHECK(relatively_near(nn::smooth_l1_loss(tensor(1e-200), 0.0, "sum", 1e-190), 5e-211));
  CHECK(has_derivative(OF_X(nn::huber_loss(x, 0.0, "sum", inf)), 3.0, 3.0));
}

}  // namespace
}  // namespace lamina::test
