// What the catalogue cannot check: randomness, running statistics, unusual inputs and refusals.
#include "support/graphs.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

TEST_CASE("dropout keeps the mean, and its derivative uses the same draw") {
  manual_seed(3);
  const auto [kept, pullback] = vjp(OF_X(nn::dropout(x, 0.25)), ones({20000}, float32));
  CHECK(all(kept == 0 || kept == 1 / 0.75).item<bool>());
  CHECK(near(mean(kept), tensor(1.0, float32), 0.02));
  CHECK(same(pullback(ones_like(kept)), kept));

  const Tensor point = tensor({1.0, inf});
  CHECK(same(nn::dropout(point, 0), point));
  CHECK(same(nn::dropout(point, 0.9, false), point));
  CHECK(same(nn::dropout(point, 1), zeros({2})));
  CHECK(has_derivative(OF_X(nn::dropout(x, 1)), 2.0, 0.0));
  CHECK(nn::dropout(ones({4}, bfloat16)).dtype() == bfloat16);
  for (const double p : {-0.1, 1.5, nan}) CHECK_FAILS(ValueError, nn::dropout(point, p), "dropout");
}

TEST_CASE("dropout follows vmap's randomness, and draws the same numbers compiled") {
  const Function drop = OF_X(nn::dropout(x));
  const Tensor lanes = ones({2, 100});
  CHECK_FAILS(TransformError, vmap(drop)(lanes), "randomness");
  const Tensor shared = vmap(drop, {.randomness = Randomness::same})(lanes);
  CHECK(same(shared[0], shared[1]));

  const Function apart = vmap(drop, {.randomness = Randomness::different});
  manual_seed(5);
  const Tensor eager = apart(lanes);
  CHECK(!equal(eager[0], eager[1]));
  manual_seed(5);
  CHECK(same(jit(apart)(lanes), eager));
}

TEST_CASE("batch_norm returns its statistics under vmap, whichever operands are mapped") {
  using Call = std::function<Tensors(const Tensors&)>;
  Sampler sampler(1);
  Tensors lanes{sampler.reals({3, 4, 2, 3})};
  for (int i = 0; i < 4; ++i) lanes.push_back(sampler.reals({3, 2}, 0.5, 2));
  for (const bool training : {true, false}) {
    const Call normalize = [=](const Tensors& x) {
      return tree_flatten(nn::batch_norm(x[0], {x[1], x[2], x[3], x[4], training})).leaves;
    };
    for (int mapped = 1; mapped < 32; ++mapped) {
      INFO("training ", training, ", mapping the set ", mapped);
      Tensors operands = lanes, last = lanes;
      std::vector<DimTree> dims;
      for (int i = 0; i < 5; ++i) {
        const bool is_mapped = mapped >> i & 1;
        last[i] = lanes[i][-1];
        if (!is_mapped) operands[i] = last[i];
        dims.push_back(is_mapped ? DimTree(0) : DimTree(none));
      }
      Tensors results = vmap(normalize, {.in_dims = std::vector(1, DimTree(dims))})(operands);
      for (Tensor& result : results) result = result[-1];
      CHECK(all_near(results, normalize(last)));
    }
  }
}

TEST_CASE("running statistics keep their dtype, and an empty batch leaves them alone") {
  const nn::BatchNormFuncOptions options{
      .running_mean = zeros({1}), .running_var = ones({1}), .training = true, .momentum = 0.5};
  CHECK(all_near(tree_flatten(nn::batch_norm(tensor({{1.0}, {3.0}}, float16), options)).leaves,
                 {tensor({{-1.0}, {1.0}}, float16), tensor({1.0}), tensor({1.5})}));
  CHECK(all_near(tree_flatten(nn::batch_norm(zeros({0, 1}), options)).leaves,
                 {zeros({0, 1}), zeros({1}), ones({1})}));
}

TEST_CASE("empty batches, integers and complex numbers") {
  CHECK(same(nn::conv2d(zeros({0, 2, 4, 4}), ones({3, 2, 3, 3})), zeros({0, 3, 2, 2})));
  CHECK(same(nn::max_pool2d(zeros({0, 2, 4, 4}), 2), zeros({0, 2, 2, 2})));
  CHECK(same(nn::avg_pool2d(zeros({0, 2, 4, 4}), 2), zeros({0, 2, 2, 2})));
  CHECK(
      same(nn::cross_entropy(zeros({0, 3}), zeros({0}, int64), {.reduction = "sum"}), tensor(0.0)));
  CHECK(same(nn::conv1d(tensor({{1, 2, 3}}), tensor({{{1, -2}}})), tensor({{-3, -4}})));
  CHECK(same(nn::relu(tensor({-1, 2}, int32)), tensor({0, 2}, int32)));
  CHECK(same(nn::max_pool2d(-counting({1, 2, 2}, int32), 2, {.padding = 1}),
             -counting({1, 2, 2}, int32)));
  CHECK(same(nn::conv1d(full({1, 2}, Complex(0, 1)), full({1, 1, 2}, Complex(0, 1))),
             full({1, 1}, Complex(-2, 0))));
  CHECK(same(nn::l1_loss(tensor(Complex(3, 4)), 0.0), tensor(5.0)));
}

TEST_CASE("16-bit operands are added up in float32") {
  const Tensor many = ones({1, 300, 300}, float16);
  CHECK(same(nn::avg_pool2d(many, 300), ones({1, 1, 1}, float16)));
  CHECK(same(nn::mse_loss(many, 0.0), tensor(1.0, float16)));
}

TEST_CASE("a convolution of many channels is the sum of those of a few") {
  Sampler sampler(5);
  const Tensor image = sampler.reals({2, 2, 18, 7, 6}), weight = sampler.reals({4, 18, 3, 2});
  const auto convolved = [=](const Tensor& x, int first, int count) {
    return nn::conv2d(flatten(narrow(x, 2, first, count), 1, 2), narrow(weight, 1, first, count),
                      {.stride = {2, 1}, .padding = 1, .dilation = {2, 1}, .groups = 2});
  };
  const Function whole = OF_X(convolved(x, 0, 18)),
                 halves = OF_X(convolved(x, 0, 9) + convolved(x, 9, 9));
  CHECK(near(whole(image), halves(image)));
  CHECK(near(gradient_of(OF_X(sum(sin(whole(x)))))(image),
             gradient_of(OF_X(sum(sin(halves(x)))))(image)));
}

TEST_CASE("one symbolic graph of a convolution and a pool serves other batches and images") {
  const Tensor weight = sin(counting({2, 1, 3, 3}));
  const Function f = gradient_of(
      OF_X(sum(square(nn::max_pool2d(nn::conv2d(x, weight, {.padding = "same"}), 3, {2, 1})))));
  const auto graph = make_graph(f, {.mode = TraceMode::symbolic})(zeros({2, 1, 6, 8}));
  const Tensor other = cos(counting({5, 1, 9, 7}));
  CHECK(near(graph(other), f(other)));
}

TEST_CASE("the gradient of activations and a loss carries no mask through the layers before them") {
  const auto choices = [](int depth) {
    const Function loss = [depth](const Tensor& x) {
      Tensor hidden = sqrt(x);
      for (int layer = 0; layer < depth; ++layer) hidden = matmul(hidden, x);
      return nn::cross_entropy(nn::relu(nn::elu(hidden)), tensor({0, 1}));
    };
    const auto slope = traced(gradient_of(loss), ones({2, 2}));
    CHECK(mentions(slope.graph().to_string(), {"short_mask=1"}));
    return nodes_named(slope.graph(), "where").size();
  };
  CHECK(choices(1) == choices(3));

  const auto plain = traced(gradient_of(OF_X(sum(nn::relu(matmul(x, x))))), ones({2, 2}));
  CHECK(nodes_named(plain.graph(), "logical_not").empty());
}

TEST_CASE("bad arguments are refused in the name of the operator") {
  const Tensor image = ones({2, 4, 4}), kernel = ones({2, 2, 3, 3}), logits = ones({2, 3});
  CHECK_FAILS(ShapeError, nn::conv2d(image, ones({2, 3, 3, 3})), "conv2d", "[2, 3, 3, 3]");
  CHECK_FAILS(ShapeError, nn::conv2d(image, kernel, {.dilation = 2}), "conv2d", "spans 5");
  CHECK_FAILS(ShapeError, nn::conv2d(image, kernel, {.bias = ones({3})}), "bias", "[3]");
  CHECK_FAILS(ValueError, nn::conv2d(image, kernel, {.stride = {1, 1, 1}}), "stride");
  CHECK_FAILS(ValueError, nn::conv2d(image, kernel, {.stride = 2, .padding = "same"}), "stride");
  CHECK_FAILS(ValueError, nn::conv2d(image, kernel, {.padding = "full"}), "full");
  CHECK_FAILS(ValueError, nn::avg_pool2d(image, 0), "avg_pool2d", "kernel_size");
  CHECK_FAILS(ShapeError, nn::max_pool2d(ones({1, 1, 1}), 2, {.padding = 1, .dilation = 2}),
              "max_pool2d", "misses");
  CHECK_FAILS(ShapeError, nn::linear(logits, ones({3, 2})), "linear", "[3, 2]");
  CHECK_FAILS(ShapeError, nn::layer_norm(logits, {2}), "layer_norm", "[2, 3]");
  CHECK_FAILS(ValueError, nn::batch_norm(logits, {}), "batch_norm", "training");
  CHECK_FAILS(ValueError, nn::batch_norm(ones({1, 3}), {.training = true}), "more than one");
  CHECK_FAILS(IndexError, nn::embedding(tensor({-1}), logits), "embedding", "-1");
  CHECK_FAILS(IndexError, nn::embedding(tensor({0}), logits, 2), "embedding");
  CHECK_FAILS(DTypeError, nn::embedding(logits, logits), "embedding", "float64");
  CHECK_FAILS(IndexError, nn::cross_entropy(logits, tensor({0, 3})), "cross_entropy", "3");
  CHECK_FAILS(IndexError, nn::nll_loss(logits, tensor({0, -1})), "nll_loss", "-1");
  CHECK_FAILS(ShapeError, nn::cross_entropy(logits, tensor({0})), "target", "[1]");
  CHECK_FAILS(ShapeError, nn::cross_entropy(logits, ones({2})), ".to(int64)");
  CHECK_FAILS(ShapeError, nn::binary_cross_entropy_with_logits(logits, ones({3})), "target");
  CHECK_FAILS(DTypeError, nn::scaled_dot_product_attention(logits, logits, logits, tensor(1)),
              "attn_mask");
  CHECK_FAILS(DTypeError, nn::gelu(Complex(0, 1)), "gelu", "complex");
}

}  // namespace
}  // namespace lamina::test
