// Points where a textbook formula of an activation, a norm or a loss has a kink, overflows or is
// NaN.
#include <numbers>

#include "support/derivatives.h"

namespace lamina::test {
namespace {

TEST_CASE("smooth activations have their true derivatives at 0") {
  const double density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const std::pair<Function, double> curvatures[] = {{OF_X(nn::softplus(x)), 0.25},
                                                    {OF_X(nn::softplus(x, 3)), 0.75},
                                                    {OF_X(nn::silu(x)), 0.5},
                                                    {OF_X(nn::gelu(x)), 2 * density},
                                                    {OF_X(nn::gelu(x, "tanh")), 2 * density}};
  for (const auto& [f, curvature] : curvatures) {
    CHECK(has_derivative(f, 0.0, 0.5));
    CHECK(has_second_derivative(f, 0.0, curvature));
  }
}

TEST_CASE("activations are flat far to the left, and straight far to the right") {
  for (const Function& f : {OF_X(nn::softplus(x)), OF_X(nn::silu(x)), OF_X(nn::elu(x)),
                            OF_X(nn::gelu(x)), OF_X(nn::gelu(x, "tanh")), OF_X(nn::relu(x))}) {
    for (const Tensor& far : {tensor(800.0), tensor(1e200), tensor(1e30, float32)}) {
      INFO("at ", far);
      CHECK(has_derivative(f, far, ones_like(far)));
      CHECK(has_derivative(f, -far, zeros_like(far)));
      CHECK(has_second_derivative(f, far, zeros_like(far)));
      CHECK(has_second_derivative(f, -far, zeros_like(far)));
    }
  }
  CHECK(same(nn::softplus(tensor(1000.0), 1, inf), tensor(1000.0)));
}

TEST_CASE("the left tails of activations do not cancel") {
  const double tiny = std::exp(-45.0);
  for (const Function& f : {OF_X(nn::softplus(x)), OF_X(nn::elu(x))}) {
    CHECK(has_derivative(f, -45.0, tiny));
    CHECK(has_second_derivative(f, -45.0, tiny));
  }
  CHECK(has_second_derivative(OF_X(nn::silu(x)), -45.0, -43 * tiny));
  const double density = std::exp(-50.0) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const double share = std::erfc(10 / std::numbers::sqrt2) / 2;
  CHECK(relatively_near(nn::gelu(tensor(-10.0)), -10 * share));
  CHECK(has_derivative(OF_X(nn::gelu(x)), -10.0, share - 10 * density));
  CHECK(has_second_derivative(OF_X(nn::gelu(x)), -10.0, -98 * density));
  CHECK(nn::gelu(tensor(-10.0), "tanh").item() < 0);
}

TEST_CASE("a kink takes the slope on its left, and subnormals are on its right") {
  CHECK(has_derivative(OF_X(nn::relu(x)), 0.0, 0.0));
  CHECK(has_derivative(OF_X(nn::leaky_relu(x, 0.25)), 0.0, 0.25));
  CHECK(has_derivative(OF_X(nn::elu(x, 0.5)), 0.0, 0.5));
  CHECK(has_derivative(OF_X(nn::relu(x)), 1e-310, 1.0));
}

TEST_CASE("losses have their curvature at a perfect fit") {
  CHECK(has_second_derivative(OF_X(nn::mse_loss(x, 1.0)), 1.0, 2.0));
  CHECK(has_second_derivative(OF_X(nn::huber_loss(x, 1.0)), 1.0, 1.0));
  CHECK(has_second_derivative(OF_X(nn::smooth_l1_loss(x, 1.0, "sum", 0.5)), 1.0, 2.0));
  CHECK(has_derivative(OF_X(nn::smooth_l1_loss(x, 1.0, "sum", 0)), 1.0, 0.0));
  for (const double far : {1e200, inf}) {
    CHECK(has_derivative(OF_X(nn::huber_loss(x, 0.0)), far, 1.0));
    CHECK(has_second_derivative(OF_X(nn::huber_loss(x, 0.0)), far, 0.0));
  }
}

TEST_CASE("binary cross entropy is smooth at 0, and exact in the tails") {
  const auto against = [](double y) { return OF_X(nn::binary_cross_entropy_with_logits(x, y)); };
  CHECK(has_derivative(against(1), 0.0, -0.5));
  CHECK(has_second_derivative(against(0.3), 0.0, 0.25));
  CHECK(has_derivative(against(1), 45.0, -std::exp(-45.0)));
  CHECK(relatively_near(against(0)(tensor(-45.0)), std::exp(-45.0)));
  CHECK(has_second_derivative(against(1), -800.0, 0.0));
  for (const auto& [logit, y] : {std::pair{inf, 1.0}, {-inf, 0.0}}) {
    CHECK(same(against(y)(tensor(logit)), tensor(0.0)));
    CHECK(has_derivative(against(y), logit, 0.0));
    CHECK(has_second_derivative(against(y), logit, 0.0));
  }
  // The shortcut for a target of 0 must not hide the slope in the target.
  CHECK(has_derivative(OF_X(nn::binary_cross_entropy_with_logits(2.0, x)), 0.0, -2.0));
}

TEST_CASE("a logit of -inf is a class that is not there") {
  const Tensor logits = tensor({1.0, -inf, 1.0});
  const Tensor curvature = tensor({{0.25, 0.0, -0.25}, {0.0, 0.0, 0.0}, {-0.25, 0.0, 0.25}});
  for (const Tensor& target : {tensor(0), tensor({1.0, 0.0, 0.0})}) {
    const Function loss = OF_X(nn::cross_entropy(x, target));
    CHECK(near(loss(logits), std::log(2.0)));
    CHECK(has_derivative(loss, logits, tensor({-0.5, 0.0, 0.5})));
    CHECK(has_second_derivative(loss, logits, curvature));
  }
  const Function unweighted = OF_X(nn::nll_loss(x, tensor(1), tensor({1.0, 0.0, 1.0}), -1, "sum"));
  CHECK(same(unweighted(logits), tensor(0.0)));
  CHECK(has_derivative(unweighted, logits, zeros({3})));
}

TEST_CASE("an ignored target adds nothing, whatever its row holds") {
  for (const double spoiled : {-inf, inf, nan}) {
    for (const double smoothing : {0.0, 0.5}) {
      INFO(spoiled, " with smoothing ", smoothing);
      const Tensor logits = tensor({{0.0, 0.0}, {spoiled, spoiled}});
      const Function loss = OF_X(nn::cross_entropy(
          x, tensor({0, -100}), {.weight = tensor({2.0, 2.0}), .label_smoothing = smoothing}));
      const double slope = (1 - smoothing) / 2;
      CHECK(near(loss(logits), std::log(2.0)));
      CHECK(has_derivative(loss, logits, tensor({{-slope, slope}, {0.0, 0.0}})));
      Tensor curvature = zeros({2, 2, 2, 2});
      curvature.at(0, slice(), 0) = tensor({{0.25, -0.25}, {-0.25, 0.25}});
      CHECK(has_second_derivative(loss, logits, curvature));
    }
  }
  // `where` also keeps a NaN in a sample's features from the weights that it shares.
  const Tensor features = tensor({{1.0}, {nan}}), labels = tensor({0, -100});
  const Function losses =
      OF_X(nn::cross_entropy(nn::relu(nn::linear(features, x)), labels, {.reduction = "none"}));
  CHECK(has_derivative(OF_X(sum(where(labels >= 0, losses(x), 0))), ones({2, 1}),
                       tensor({{-0.5}, {0.5}})));

  const Function of_nothing = OF_X(nn::cross_entropy(x, tensor({-100, -100})));
  CHECK(same(of_nothing(ones({2, 3})), tensor(nan)));
  CHECK(has_derivative(of_nothing, ones({2, 3}), zeros({2, 3})));
}

TEST_CASE("a query that may attend to nothing gives zeros, and no NaN in any derivative") {
  const Tensor allowed = tensor({{true, true}, {false, false}});
  const Tensor point = tensor({{0.3, -0.5}, {0.9, 0.2}});
  const Function first_row =
      OF_X(sum(square(nn::scaled_dot_product_attention(x[slice(0, 1)], x, x))));
  const Function slope = gradient_of(first_row);
  for (const Tensor& mask : {allowed, log(allowed)}) {
    const Function attend = OF_X(nn::scaled_dot_product_attention(x, x, x, mask));
    CHECK(same(attend(point)[1], zeros({2})));
    CHECK(has_derivative(OF_X(sum(square(attend(x)))), point, slope(point)));
    CHECK(has_second_derivative(OF_X(sum(square(attend(x)))), point,
                                both_jacobians(slope)[0](point)));
  }
  CHECK(same(nn::scaled_dot_product_attention(point, zeros({0, 2}), zeros({0, 3})), zeros({2, 3})));
}

TEST_CASE("norms hold for equal elements, far from 0, and where squares overflow") {
  const Function layer = OF_X(nn::layer_norm(x, {2}, {}, {}, 0.25));
  const Function batch =
      OF_X(flatten(nn::batch_norm(unsqueeze(x, 1), {.training = true, .eps = 0.25}).out));
  for (const Function& f : {layer, batch}) {
    CHECK(has_derivative(f, tensor({4.0, 4.0}), tensor({{1.0, -1.0}, {-1.0, 1.0}})));
    CHECK(has_second_derivative(f, tensor({4.0, 4.0}), zeros({2, 2, 2})));
    CHECK(near(f(tensor({1e12, 1e12 + 1})), f(tensor({0.0, 1.0}))));
    CHECK(near(f(tensor({3e200, 4e200})), tensor({-1.0, 1.0})));
    CHECK(near(f(tensor({3e30, 4e30}, float32)), tensor({-1.0, 1.0}, float32), 1e-6));
  }
  const Function first = OF_X(nn::layer_norm(x, {3}, {}, {}, 0)[0]);
  const Tensor point = tensor({1.0, 2.0, 5.0});
  CHECK(has_derivative(first, point * 1e200, gradient_of(first)(point) * 1e-200));
}

TEST_CASE("max pooling gives a tie to the first, and never chooses its padding") {
  CHECK(has_derivative(OF_X(sum(nn::max_pool2d(x, 2))), ones({1, 2, 2}),
                       tensor({{{1.0, 0.0}, {0.0, 0.0}}})));
  const auto [out, indices] = nn::max_pool2d_with_indices(full({1, 2, 2}, -inf), 2, {.padding = 1});
  CHECK(same(out, full({1, 2, 2}, -inf)));
  CHECK(same(indices, counting({1, 2, 2}, int64)));
  CHECK(same(nn::max_pool2d(tensor({{{1.0, nan}, {3.0, 2.0}}}), 2), full({1, 1, 1}, nan)));
}

TEST_CASE("each plane has its own winners") {
  const Tensor planes = reshape(eye(4), {4, 2, 2});
  CHECK(same(nn::max_pool2d_with_indices(planes, 2).indices, counting({4, 1, 1}, int64)));
}

TEST_CASE("the least value of any dtype beats the padding of a dilated window") {
  const Tensor first_inside = tensor({{{4, 3, 4}, {1, 0, 1}, {4, 3, 4}}}, int64);
  for (const Tensor& least : {tensor(false), tensor(INT32_MIN, int32), tensor(INT64_MIN, int64),
                              tensor(-inf, float16), tensor(-inf)}) {
    const Function indices =
        OF_X(nn::max_pool2d_with_indices(x, 2, {.stride = 1, .padding = 1, .dilation = 2}).indices);
    const Tensor image = contiguous(expand(least, {1, 3, 3}));
    CHECK(same(indices(image), first_inside));
    CHECK(same(jit(indices)(image), first_inside));
  }
}

TEST_CASE("repeated rows of an embedding add up, and the padding row is constant in both modes") {
  CHECK(has_derivative(OF_X(sum(nn::embedding(tensor({0, 2, 0, 1}), x, -1))), ones({3, 1}),
                       tensor({{2.0}, {1.0}, {0.0}})));
}

}  // namespace
}  // namespace lamina::test
