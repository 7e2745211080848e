// Nothing about the tape is recursive, its destructor included.
#include <pthread.h>

#include "support/derivatives.h"

namespace lamina::test {
namespace {

void run_on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
  const auto start = [](void* erased) -> void* {
    CHECK_NOTHROW((*static_cast<std::function<void()>*>(erased))());
    return nullptr;
  };
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &attributes, start, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_CASE("a long tape is walked and dropped without recursion") {
  static constexpr int writes = 150'000;
  const Function f = [](const Tensor& x) {
    Tensor y = x;
    for (int i = 0; i < writes; ++i) y.at(0) += y[1] * x[1];
    return y[0];
  };
  run_on_small_stack([&] {
    CHECK(same(gradient_of(f)(ones({2})), tensor({1.0, 2.0 * writes})));
    CHECK(same(vjp(f, ones({2})).first, 1.0 + writes));
    Tape tape;
    CHECK(same(f(tape.watch(ones({2}))), 1.0 + writes));
  });
}

}  // namespace
}  // namespace lamina::test
