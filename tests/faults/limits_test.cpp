// The limits that docs/sharp-edges.md states.
#include <pthread.h>
#include <sys/resource.h>

#include <fstream>

#include "faults/harness.h"

namespace lamina::test {
namespace {

Shape of_rank(int rank) {
  Shape shape{2};
  while (std::ssize(shape) < rank) shape.push_back(1);
  return shape;
}

TEST_CASE("a tensor may have 128 dimensions, and no more") {
  const Tensor full = ones(of_rank(128));
  const Function slope = gradient_of(OF_X(sum(cumsum(transpose(x * x, 0, -1), -1))));
  CHECK(same(flatten(slope(full)), tensor({4.0, 2.0})));
  CHECK(same(jit(slope)(full), slope(full)));
  CHECK_FAILS(ShapeError, unsqueeze(full, 0), "unsqueeze", "129 dimensions", "128");
  CHECK_FAILS(ShapeError, stack({full, full}), "stack", "129 dimensions");
  CHECK_FAILS(ShapeError, zeros(of_rank(1'000'000)), "zeros", "limit is 128");
  CHECK_FAILS(ShapeError, reshape(full, of_rank(1'000'000)), "reshape", "limit is 128");
  CHECK_FAILS(ShapeError, expand(ones({1}), of_rank(1'000'000)), "expand", "limit is 128");
}

TEST_CASE("every way to a size that overflows is refused") {
  constexpr std::int64_t big = std::int64_t{1} << 32, most = INT64_MAX;
  const Tensor pair = ones({2}), wide = expand(tensor(1.0), {big}),
               widest = expand(tensor(true), {std::int64_t{1} << 61});
#define CHECK_TOO_LARGE(...) CHECK_FAILS(ShapeError, (__VA_ARGS__), "too large")
  CHECK_TOO_LARGE(zeros({0, big, big}));
  CHECK_TOO_LARGE(eye(big));
  CHECK_TOO_LARGE(rand({big, big}));
  CHECK_TOO_LARGE(arange(-most, most));
  CHECK_TOO_LARGE(linspace(0, 1, most));
  CHECK_TOO_LARGE(reshape(pair, {big, big, 2}));
  CHECK_TOO_LARGE(repeat(pair, {big, big}));
  CHECK_TOO_LARGE(nn::pad(pair, {most, most}));
  CHECK_TOO_LARGE(cat({widest, widest, widest, widest}));
  CHECK_TOO_LARGE(unsqueeze(wide, 1) + wide);
  CHECK_TOO_LARGE(outer(wide, wide));
  CHECK_TOO_LARGE(kron(wide, wide));
  CHECK_TOO_LARGE(matmul(zeros({big, 0}), zeros({0, big})));
  CHECK_TOO_LARGE(unfold(expand(tensor(1.0), {2 * big}), 0, big, 1));
  CHECK_TOO_LARGE(diag_embed(pair, big));
  CHECK_TOO_LARGE(fft::fft(pair, std::int64_t{1} << 61));
  CHECK_TOO_LARGE(borrow(pair.data(), {big, big}));
  CHECK_TOO_LARGE(vmap(OF_X(expand(x, {big})))(wide));
  CHECK_TOO_LARGE(jit(OF_X(x + zeros({big, big / 4})))(tensor(1.0)));
  // Its intermediate has n⁴ elements, which is 0 modulo 2^64.
  const auto dynamic =
      jit(OF_X(amax(cumsum(
              x(ellipsis, none, none, none) * x(ellipsis, none, none) * x(ellipsis, none) * x, 0))),
          {.dynamic_shapes = true});
  CHECK(same(dynamic(ones({3})), 3.0));
  CHECK_TOO_LARGE(dynamic(ones({65536})));
#undef CHECK_TOO_LARGE
  CHECK(same(pair[slice(0, most, most)], ones({1})));
  CHECK(is_at_rest());
}

void on_stack_of(std::size_t bytes, std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  const auto start = [](void* erased) -> void* {
    CHECK_NOTHROW((*static_cast<std::function<void()>*>(erased))());
    return nullptr;
  };
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &attributes, start, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_CASE("endless recursion through a transform is an error on any stack") {
  Function f;
  const Function self = [&](const Tensor& x) { return f(x); };
  const Function recursions[] = {OF_X(cond(x > 0, self, std::negate<Tensor>(), x - 1)),
                                 OF_X(gradient_of(self)(x + 1)),
                                 OF_X(slope_of(self)(detach(x))),
                                 jit(self),
                                 checkpoint(self),
                                 custom_function(self)};
  for (const Function& recursion : recursions) {
    f = recursion;
    on_stack_of(256 << 10, [&] { CHECK_FAILS(TransformError, f(3.0), "stack is nearly full"); });
    on_stack_of(256 << 20, [&] {
      CHECK_FAILS(TransformError, f(3.0), "more than 1000 deep", "while_loop");
      CHECK(is_at_rest());
    });
  }
}

Tensor nested_conds(const Tensor& x, int depth) {
  if (depth == 0) return x * x;
  return cond(
      x > 0, [&] { return nested_conds(x, depth - 1); }, [&] { return -x; });
}

TEST_CASE("branches may nest as deep as lift_branches makes them") {
  CHECK(same(gradient_of(OF_X(nested_conds(x, 64)))(3.0), 6.0));
  CHECK(same(jit(OF_X(nested_conds(x, 64)))(3.0), 9.0));
}

// It takes gigabytes. Run it with --no-skip.
TEST_CASE("a graph that never ends is refused under a cap on memory" * doctest::skip()) {
  CHECK(passes_in_child([] {
    constexpr rlim_t cap = rlim_t{4} << 30;
    const rlimit memory{cap, cap};
    setrlimit(RLIMIT_DATA, &memory);
    const auto endless = [](Tensor x) {
      while (x.defined()) x = sin(x);
      return x;
    };
    return static_cast<bool>(fails<TransformError>([&] { jit(endless)(1.0); }, {"graph is full"}));
  }));
}

TEST_CASE_FIXTURE(Folder, "a header beyond the limit is refused before it is read") {
  const auto starting_with = [&](std::string_view start) {
    fs::path file = path / "x";
    std::ofstream(file, std::ios::binary) << start;
    fs::resize_file(file, 200'000'000);  // a hole, which takes no room
    return file;
  };
  using namespace std::string_view_literals;
  CHECK_FAILS(ValueError, load_npy(starting_with("\x93NUMPY\2\0\1\0\x10\0{"sv)), "1048577");
  CHECK_FAILS(ValueError, load_safetensors(starting_with("\1\xe1\xf5\5\0\0\0\0{"sv)), "100000001");
}

TEST_CASE("integer division never traps, even of constants that jit folds") {
  const auto divisions = [](const Tensor& x, const Tensor& y) {
    return stack({div(x, y, "trunc"), div(x, y, "floor"), fmod(x, y), remainder(x, y)});
  };
  for (const DType dtype : {int32, int64}) {
    const Tensor least = tensor(dtype == int32 ? INT32_MIN : INT64_MIN, dtype),
                 zero = zeros({}, dtype), x = stack({least, least}), y = stack({zero - 1, zero});
    const Tensor quotients = stack({least, zero}), nothing = zeros_like(x),
                 expected = stack({quotients, quotients, nothing, nothing});
    const auto all_ways = [&](const Tensor& a, const Tensor& b) {
      return stack({divisions(a, b), divisions(a, y), divisions(x, b), divisions(x, y)});
    };
    CHECK(same(divisions(x, y), expected));
    CHECK(same(jit(all_ways)(x, y), expand(expected, {4, 4, 2})));
  }
  CHECK_THROWS_AS(Dim(1) / 0, Error);
  CHECK_THROWS_AS(Dim(1) % 0, Error);
}

}  // namespace
}  // namespace lamina::test
