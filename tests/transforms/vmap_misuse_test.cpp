// What vmap says when it is misused.
#include <future>

#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

Layer shifted_layer(const Tensor& x, const Layer& layer) { return {layer.weight + x, layer.bias}; }

// Maps over 5 lanes, unless the options say otherwise.
Layer map_layers(const VmapOptions& options, const Shape& bias_shape = {5}) {
  return vmap(shifted_layer, options)(ones({5}), Layer{ones({5, 2}), ones(bias_shape)});
}

TEST_CASE("in_dims must fit the arguments and their trees") {
  CHECK_FAILS(TransformError, map_layers({.in_dims = {0}}), "vmap: ", "in_dims", "2 arguments");
  CHECK_FAILS(TransformError, map_layers({.in_dims = {0, 0, 0}}), "in_dims", "2 arguments");
  CHECK_FAILS(TransformError, map_layers({.in_dims = {0, {0, 0, 0}}}), "in_dims", "argument 1");
  CHECK_FAILS(TransformError, map_layers({.in_dims = {0, {{0, 0}, 0}}}), "argument 1 at weight");
  CHECK_FAILS(TransformError, map_layers({.in_dims = {{0, 0}, 0}}), "in_dims", "argument 0");
}

TEST_CASE("out_dims must fit the output's tree") {
  CHECK_FAILS(TransformError, map_layers({.out_dims = {0, 0, 0}}), "vmap: ", "out_dims");
  CHECK_FAILS(TransformError, map_layers({.out_dims = {0, {0, 0}}}), "out_dims", "bias");
}

TEST_CASE("a mapped dimension must exist") {
  CHECK_FAILS(IndexError, map_layers({.in_dims = {0, {2, 0}}}), "argument 1 at weight", "[5, 2]");
  CHECK_FAILS(IndexError, map_layers({.in_dims = {-2, 0}}), "argument 0", "-2");
  CHECK_FAILS(IndexError, map_layers({}, {}), "argument 1 at bias", "none");
  CHECK_FAILS(IndexError, map_layers({.out_dims = 1}), "out_dims", "bias");
  CHECK_FAILS(IndexError, map_layers({.out_dims = {-3, 0}}), "out_dims", "weight", "-3");
}

TEST_CASE("batch sizes must be equal, and 1 does not broadcast") {
  CHECK_FAILS(ShapeError, map_layers({}, {7}), "vmap: ", "argument 1 at bias", "7", "5");
  CHECK_FAILS(ShapeError, map_layers({}, {1}), "argument 1 at bias", "5");
}

TEST_CASE("there must be something to map") {
  CHECK_FAILS(TransformError, map_layers({.in_dims = none}), "vmap: ", "in_dims");
  CHECK_FAILS(TransformError, map_layers({.in_dims = {none, {none, none}}}), "in_dims");
  CHECK_FAILS(TransformError, vmap([] { return ones({}); })(), "vmap: ");
  const auto scaled = [](const Tensor& x, double scale) { return x * scale; };
  CHECK_FAILS(TransformError, vmap(scaled)(ones({2}), 0.5), "argument 1", "none");
}

TEST_CASE("an output that differs by lane cannot have an out_dim of none") {
  CHECK_FAILS(TransformError, map_layers({.out_dims = {0, none}}), "out_dims", "none", "bias");
  CHECK_FAILS(TransformError, map_layers({.out_dims = none, .chunk_size = 1}), "weight");
}

TEST_CASE("a chunk holds at least one lane") {
  CHECK_FAILS(ValueError, map_layers({.chunk_size = 0}), "vmap: ", "chunk_size");
  CHECK_FAILS(ValueError, map_layers({.chunk_size = -1}), "chunk_size", "-1");
}

TEST_CASE("a lane has no one value to read") {
  const Tensor lanes = ones({2});
  CHECK_FAILS(TransformError, vmap(OF_X(x > 0 ? x : -x))(lanes), "vmap", "cond");
  CHECK_FAILS(TransformError, vmap(OF_X(x.item()))(lanes), "item: ", "cond");
  CHECK_FAILS(TransformError, vmap(OF_X(x.to_vector()[0]))(lanes), "cond");
  CHECK_FAILS(TransformError, vmap(OF_X(*x.data()))(lanes), "cond");
  CHECK_FAILS(TransformError, vmap(OF_X(equal(x, x)))(lanes), "cond");
  CHECK_FAILS(TransformError, vmap(gradient_of(OF_X(x * x.item())))(lanes), "cond");
  CHECK_FAILS(TransformError, vmap(OF_X(x.item()))(ones({1})), "cond");
  CHECK(same(vmap(OF_X(x * sum(lanes).item()))(lanes), full({2}, 2.0)));
}

TEST_CASE("a tensor that escaped is refused wherever it goes") {
  Tensor escaped;
  vmap(Function([&](const Tensor& x) { return escaped = x * 2.0; }))(ones({2}));
  CHECK_FAILS(TransformError, escaped + 1.0, "escaped", "vmap");
  CHECK_FAILS(TransformError, escaped.item(), "escaped");
  CHECK_FAILS(TransformError, gradient_of(OF_X(x))(escaped), "escaped");
  CHECK_FAILS(TransformError, vmap(OF_X(x * escaped))(ones({2})), "escaped");
  CHECK_FAILS(TransformError, vmap(OF_X(escaped))(ones({2})), "escaped");

  Tensor previous = tensor(0.0);
  const Function across_chunks = [&](const Tensor& x) { return previous = previous + x; };
  CHECK_FAILS(TransformError, vmap(across_chunks, {.chunk_size = 2})(ones({4})), "escaped");
}

TEST_CASE("a lane cannot be used on another thread") {
  const Function f = [](const Tensor& x) {
    return std::async(std::launch::async, [&] { return x * x; }).get();
  };
  CHECK_FAILS(TransformError, vmap(f)(ones({2})), "vmap", "thread");
}

TEST_CASE("every chunk must give outputs of one type") {
  int calls = 0;
  const Function growing = [&](const Tensor& x) { return expand(x, {++calls}); };
  CHECK_FAILS(TransformError, vmap(growing, {.chunk_size = 1})(ones({2})), "chunk", "shape");
}

}  // namespace
}  // namespace lamina::test
