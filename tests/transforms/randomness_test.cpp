// Random draws inside vmap.
#include <set>

#include "support/derivatives.h"

namespace lamina::test {
namespace {

Tensor two_draws(const Tensor& /*lane*/) { return stack({rand({3}), randn({3})}); }

Function mapped_with(Randomness randomness, const Function& f,
                     std::optional<std::int64_t> chunk_size = {}) {
  return vmap(f, {.randomness = randomness, .chunk_size = chunk_size});
}

std::size_t distinct_elements(const Tensor& x) {
  const std::vector<double> values = x.to_vector();
  return std::set<double>(values.begin(), values.end()).size();
}

TEST_CASE("a draw is an error until vmap is told what it should do") {
  const Tensor lanes = zeros({2, 2});
  CHECK_FAILS(TransformError, vmap(OF_X(rand({})))(lanes), "rand: ", "randomness");
  CHECK_FAILS(TransformError, vmap(OF_X(randn_like(x)))(lanes), "randomness");
  CHECK_FAILS(TransformError, vmap(OF_X(randint(5, {})))(lanes), "randomness");
  const Function allowed = mapped_with(Randomness::different, two_draws);
  CHECK_FAILS(TransformError, vmap(allowed)(lanes), "randomness");
  CHECK(rand({2}).shape() == Shape{2});
}

TEST_CASE("lanes get the same numbers or different ones, and each call gets new ones") {
  manual_seed(3);
  const Function shared = mapped_with(Randomness::same, two_draws);
  const Function separate = mapped_with(Randomness::different, two_draws);
  const Tensor lanes = zeros({5}), first = shared(lanes);
  CHECK(same(first, expand(first[0], {5, 2, 3})));
  CHECK(distinct_elements(cat({first, shared(lanes)})) == 2 * 6);
  CHECK(distinct_elements(cat({separate(lanes), separate(lanes)})) == 2 * 5 * 6);
  CHECK(distinct_elements(mapped_with(Randomness::different, OF_X(rand_like(x)))(lanes)) == 5);
  CHECK(distinct_elements(mapped_with(Randomness::same, OF_X(rand_like(x)))(lanes)) == 1);
}

TEST_CASE("each of two nested vmaps has its own say") {
  manual_seed(3);
  for (const Randomness outer : {Randomness::same, Randomness::different}) {
    for (const Randomness inner : {Randomness::same, Randomness::different}) {
      const Tensor draws = mapped_with(outer, mapped_with(inner, OF_X(rand({}))))(zeros({3, 4}));
      const std::size_t rows = outer == Randomness::same ? 1 : 3;
      const std::size_t columns = inner == Randomness::same ? 1 : 4;
      CHECK(distinct_elements(draws(slice(), 0)) == rows);
      CHECK(distinct_elements(draws) == rows * columns);
    }
  }
}

TEST_CASE("chunks change no number, inside the vmap or after it") {
  for (const Randomness randomness : {Randomness::same, Randomness::different}) {
    const auto run = [&](std::optional<std::int64_t> chunk_size) {
      manual_seed(3);
      const Function nested =
          mapped_with(randomness, mapped_with(randomness, two_draws, chunk_size), chunk_size);
      return Tensors{nested(zeros({5, 3})), rand({2})};
    };
    CHECK(all_near(run(1), run({}), 0));
    CHECK(all_near(run(2), run({}), 0));
  }
}

TEST_CASE("a vmap takes one tick, however much it draws") {
  manual_seed(3);
  rand({});
  const Tensor next = rand({2});
  for (const Function& body : {Function(two_draws), OF_X(x)}) {
    manual_seed(3);
    mapped_with(Randomness::different, body)(zeros({4}));
    CHECK(same(rand({2}), next));
  }
}

TEST_CASE("the generator cannot be seeded inside vmap") {
  const Function reseeding = [](const Tensor& x) {
    manual_seed(1);
    return x;
  };
  CHECK_FAILS(TransformError, mapped_with(Randomness::same, reseeding)(zeros({2})), "manual_seed");
}

TEST_CASE("the control flow inside operators and rules does not change later draws") {
  const Function looped = OF_X(fori_loop(
      2, [](const Tensor&, const Tensor& y) { return 2 * y; }, x));
  const auto rule = [=](const Tensor&, const Tensor&, const Tensor& t) { return looped(t); };
  const Tensor point = eye(5) + 0.1;
  manual_seed(3);
  const Tensor next = rand({2});
  for (const Function& f :
       {OF_X(linalg::pinv(x)), OF_X(linalg::det(x)), OF_X(linalg::matrix_exp(x)),
        Function(custom_function(looped).with_jvp(rule)),
        Function(custom_function(looped).with_vjp(rule))}) {
    const Function pulled = gradient_of(OF_X(sum(f(x))));
    for (const Function& g : {f, slope_of(f), pulled, slope_of(pulled), slope_of(checkpoint(f))}) {
      manual_seed(3);
      g(point);
      CHECK(same(rand({2}), next));
    }
  }
}

TEST_CASE("a traced custom function is not differentiated with other random numbers") {
  const Function noisy =
      custom_function(OF_X(x * randn({})))
          .with_jvp([](const Tensor& x, const Tensor& y, const Tensor& t) { return t * y / x; });
  const Tensor one = tensor(1.0);
  manual_seed(3);
  const Tensor drawn = randn({});
  for (const Function& f :
       {Function(checkpoint(noisy)), Function(checkpoint(gradient_of(noisy)))}) {
    manual_seed(3);
    CHECK(near(f(one), drawn));
  }
  CHECK_FAILS(TransformError, gradient_of(checkpoint(noisy))(one), "custom_function: ", "random");
  CHECK_FAILS(TransformError, slope_of(checkpoint(noisy))(one), "custom_function: ", "random");
}

TEST_CASE("a Jacobian is that of one draw, in both modes and in chunks") {
  const Function noisy = OF_X(x * randn({4}));
  manual_seed(3);
  const Tensor expected = diag(randn({4})), next = rand({2});
  for (const JacobianOptions& options : {JacobianOptions{}, JacobianOptions{.chunk_size = 3}}) {
    for (const Function& jacobian :
         {Function(jacrev(noisy, options)), Function(jacfwd(noisy, options))}) {
      manual_seed(3);
      CHECK(same(jacobian(ones({4})), expected));
      CHECK(same(rand({2}), next));
    }
  }
}

}  // namespace
}  // namespace lamina::test
