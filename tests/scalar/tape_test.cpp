// A host's own loop around a Tape.
#include "support/checks.h"

namespace lamina::test {
namespace {

TEST_CASE("a Tape gives the gradient in any Real, watched or computed") {
  Tape tape;
  Real x = 3;
  std::vector<Real> w{2, 5};
  tape.watch_in_place(x);
  tape.watch_in_place(w);
  const Real u = 2 * x, v = u + 1, y = u * v * w[0] + x * w[1];
  CHECK(tape.gradient(y.tensor(), x) == 57);
  CHECK(tape.gradient(y.tensor(), u) == 26);
  CHECK(tape.gradient(y.tensor(), v) == 12);
  CHECK(tape.gradient(y.tensor(), y) == 1);
  CHECK(tape.gradient(u.tensor(), y) == 0);
  CHECK(tape.vjp(y, w, 2) == std::vector<Real>{84, 6});
  CHECK_FAILS(TransformError, tape.gradient(y.tensor(), Real(1)), "not watched");
}

TEST_CASE("a Real of a watched tensor stands for that tensor") {
  Tape tape;
  const Tensor t = tape.watch(tensor(3.0)), row = tape.watch(tensor({1.0, 2.0}));
  const Real x(t), second = to_reals(row)[1];
  const Tensor y = (x * second).tensor() * t + Real((second * second).tensor()).tensor();
  CHECK(tape.gradient(y, x) == 12);
  CHECK(tape.gradient(y, second) == 13);
  CHECK(same(tape.gradient(y, row), tensor({0.0, 13.0})));
}

TEST_CASE("a read or a gradient matters only to the Reals that came before it") {
  Tape tape;
  const Real x = tape.watch(Real(2));
  CHECK((x * x).tensor().item() == 4);
  const Real u = x * 3;
  CHECK(tape.gradient((u * u).tensor(), u) == 12);
  CHECK_FAILS(TransformError, tape.gradient((u * u).tensor(), x), "was made after");
  const Real slope = tape.gradient((u * u).tensor(), u), v = u + 1;
  CHECK(tape.gradient((v * v).tensor() * slope.tensor(), v) == 14 * 12);
  CHECK_FAILS(TransformError, tape.gradient(v.tensor() * slope.tensor(), u), "this tape gave");
  CHECK(v.tensor().item() == 7);
  CHECK_FAILS(TransformError, tape.gradient((v * 7).tensor(), v), "was made after");
}

TEST_CASE("DetectAnomaly finds a NaN in the sweep of Reals that were made before it") {
  Tape tape;
  const Real x = tape.watch(Real(0)), y = sqrt(x * x);
  const DetectAnomaly detect;
  CHECK_FAILS(ValueError, tape.gradient(y.tensor(), x), "Real");
}

TEST_CASE("a paused Tape records nothing, and still answers") {
  Tape tape;
  const Real x = tape.watch(Real(3)), y = x * x;
  const Tensor t = tape.watch(tensor(2.0));
  tape.pause();
  const std::int64_t entries = tape.stats().entries;
  const Real frozen = exp(x * y - y - 18) * x;
  const Tensor still = t * t;
  CHECK(tape.stats().entries == entries);
  CHECK(tape.gradient(y.tensor(), x) == 6);
  tape.resume();
  CHECK(tape.gradient((frozen * x).tensor(), x) == 3);
  CHECK(same(tape.gradient(still * t, t), tensor(4.0)));
}

TEST_CASE("after a rewind, what came before the mark still varies and the rest is constant") {
  Tape tape;
  const Real x = tape.watch(Real(2)), squared = x * x;
  const Tensor t = tape.watch(tensor(5.0));
  const Tape::Mark mark = tape.mark();
  const TapeStats at_mark = tape.stats();
  Real old_real = 1;
  Tensor old_tensor = tensor(1.0);
  for (const double expected : {1.0, 8.0, 8.0}) {
    const Real cubed = squared * x;
    const Tensor product = cubed.tensor() * t;
    CHECK(tape.gradient((old_real * cubed).tensor(), x) == 12 * expected);
    CHECK(same(tape.gradient(old_tensor * t, t), detach(old_tensor)));
    CHECK(tape.gradient(product, squared) == 10);
    old_real = cubed;
    old_tensor = product;
    CHECK(tape.stats().entries > at_mark.entries);
    tape.rewind(mark);
    CHECK(tape.stats().entries == at_mark.entries);
    CHECK(tape.stats().bytes == at_mark.bytes);
  }
  tape.rewind();
  CHECK(tape.stats().entries == 0);
  CHECK_FAILS(TransformError, tape.gradient(t, t), "not watched");
  CHECK(static_cast<double>(squared) == 4);
  const Real again = tape.watch(x);
  CHECK(tape.gradient((again * squared * x).tensor(), again) == 8);
}

TEST_CASE("marks nest, and one that was rewound past is refused") {
  Tape tape, other;
  const Real x = tape.watch(Real(2));
  const Tape::Mark first = tape.mark();
  const Real y = x * x;
  const Tape::Mark second = tape.mark();
  const Real z = y * x;
  tape.rewind(second);
  CHECK(tape.gradient((y * z).tensor(), x) == 32);
  tape.rewind(first);
  CHECK(tape.gradient((x * y * z).tensor(), x) == 32);
  CHECK_FAILS(ValueError, tape.rewind(second), "went back past it");
  CHECK_FAILS(ValueError, tape.rewind(other.mark()), "another tape's");
}

TEST_CASE("an outer Tape can differentiate a sweep after the inner one has been rewound") {
  Tape outer;
  const Tensor weights = outer.watch(tensor({1.0, 1.0}));
  Tape inner;
  const auto pulled = [&](double at) {
    const Tensor x = inner.watch(tensor({at, 3.0}));
    const std::vector<Real> r = to_reals(x);
    const Tensor slopes = inner.vjp(from_reals({r[0] * r[1], r[0] * r[0]}), x, weights);
    inner.rewind();
    return sum(slopes);
  };
  const Tensor first = pulled(2);
  pulled(100);
  CHECK(same(outer.gradient(first, weights), tensor({5.0, 4.0})));
}

TEST_CASE("an operation on Reals takes 24 bytes of a Tape") {
  Tape tape;
  const Real x = tape.watch(Real(1));
  const TapeStats before = tape.stats();
  Real y = x;
  for (int i = 0; i < 100'000; ++i) y = y + x;
  CHECK(tape.stats().entries - before.entries == 100'000);
  CHECK(tape.stats().bytes - before.bytes == 2'400'000);
  CHECK(tape.gradient(y.tensor(), x) == 100'001);
}

}  // namespace
}  // namespace lamina::test
