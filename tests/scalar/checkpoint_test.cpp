// checkpoint around scalar code with plain ifs.
#include <thread>

#include "support/derivatives.h"

namespace checkpointed_code {
namespace {

using namespace lamina;
using namespace lamina::test;
using Reals = std::vector<Real>;

Reals limited_step(const Reals& u, const Real& rate) {
  Reals next = u;
  for (std::size_t i = 1; i + 1 < u.size(); ++i) {
    const Real left = u[i] - u[i - 1], right = u[i + 1] - u[i];
    if (left * right > 0) next[i] -= rate * u[i] * 2 * left * right / (left + right);
  }
  return next;
}

Tensor step_of_tensors(const Tensor& u, const Tensor& rate) {
  return from_reals(limited_step(to_reals(u), Real(rate)));
}

// Its rate is the state's first element.
template <class Step>
Function stepping(int count, Step step) {
  return [=](const Tensor& start) {
    Tensor u = start;
    for (int i = 0; i < count; ++i) u = step(u, start[0]);
    return u;
  };
}

const CheckpointOptions again{.call_again = true};
const Tensor wave = sin(linspace(0.3, 9, 12));

TEST_CASE("a checkpoint of scalar code has the derivatives of that code") {
  const Function plain = stepping(3, step_of_tensors);
  const auto of_trees = [](const CheckpointOptions& options) {
    return [=](const Tensor& u, const Tensor& rate) {
      return from_reals(checkpoint(limited_step, options)(to_reals(u), Real(rate)));
    };
  };
  const auto energy = [](const Function& f) { return OF_X(sum(square(f(x)))); };
  for (const Function& f :
       {stepping(3, checkpoint(step_of_tensors)), stepping(3, checkpoint(step_of_tensors, again)),
        stepping(3, of_trees({})), stepping(3, of_trees(again))}) {
    CHECK(same(f(wave), plain(wave)));
    CHECK(near(jacrev(f)(wave), jacrev(plain)(wave)));
    CHECK(near(jacfwd(f)(wave), jacrev(plain)(wave)));
    CHECK(near(jvp(f, wave, wave).second, jvp(plain, wave, wave).second));
    CHECK(near(hessian(energy(f))(wave), hessian(energy(plain))(wave)));
    const auto pullback = vjp(f, wave).second;
    CHECK(near(jit([&](const Tensor& seed) { return pullback(seed); })(wave),
               vjp(plain, wave).second(wave)));
  }
}

TEST_CASE("a checkpoint that is called again keeps its arguments, and no operations") {
  const Tensor start = sin(linspace(0.3, 9, 1000));
  const auto bytes_of = [&](const Function& f) {
    Tape tape;
    const Tensor watched = tape.watch(start), result = sum(square(f(watched)));
    const std::int64_t bytes = tape.stats().bytes;
    CHECK(near(tape.gradient(result, watched),
               grad(OF_X(sum(square(stepping(20, step_of_tensors)(x)))))(start)));
    return bytes;
  };
  const std::int64_t state = 8 * start.numel();
  const auto five = [](const Tensor& u, const Tensor& rate) {
    Tensor now = u;
    for (int i = 0; i < 5; ++i) now = checkpoint(step_of_tensors, again)(now, rate);
    return now;
  };
  CHECK(bytes_of(stepping(20, step_of_tensors)) > 400 * state);
  CHECK(bytes_of(stepping(20, checkpoint(step_of_tensors, again))) < 45 * state);
  CHECK(bytes_of(stepping(4, checkpoint(five, again))) < 10 * state);
}

TEST_CASE("threads may work inside a checkpoint") {
  const auto on_worker = [](const Tensor& u, const Tensor& rate) {
    const Reals now = to_reals(u);
    const Real own_rate(rate);
    Reals next;
    std::jthread([&] { next = limited_step(now, own_rate); }).join();
    return from_reals(next);
  };
  for (const CheckpointOptions options : {CheckpointOptions(), again})
    CHECK(near(jacrev(stepping(2, checkpoint(on_worker, options)))(wave),
               jacrev(stepping(2, step_of_tensors))(wave)));
}

TEST_CASE("a few Reals among large tensors leave a checkpoint as it is") {
  Tape tape;
  const auto f = checkpoint([](Tensor u, const Tensor& rates) {
    const Reals each = to_reals(rates);
    for (const Real& rate : each) u = sin(u * rate.tensor());
    return u;
  });
  f(tape.watch(ones({1000})), tape.watch(wave));
  CHECK(tape.stats().bytes < 3 * 8000);
}

TEST_CASE("a Real that a checkpoint's function stores keeps its derivative, or is refused") {
  const auto slopes = [](const CheckpointOptions& options) {
    return grad([&](const Tensor& x) {
      Real cost = 0;
      const auto step = [&](const Tensor& u) {
        const Reals r = to_reals(u);
        cost += r[0] * r[1];
        return u;
      };
      checkpoint(step, options)(x);
      return 2 * cost;
    })(wave);
  };
  CHECK(same(slopes({})[0], 2 * wave[1]));
  CHECK_FAILS(TransformError, slopes(again), "escaped", "checkpoint");
}

}  // namespace
}  // namespace checkpointed_code
