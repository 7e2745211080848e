// The kernels equal the CPU's, at sizes that need several blocks, passes and packs. The catalogue
// and the oracle cover each formula at small sizes.
#include <functional>

#include "kernels/cuda/host_cuda.h"
#include "support/sampler.h"
#include "support/special_values.h"

#define OF_X(...) [&](const Tensors& x) { return __VA_ARGS__; }

namespace lamina::test {
namespace {

constexpr DType all_dtypes[] = {boolean, int32,   int64,     float16,   bfloat16,
                                float32, float64, complex64, complex128};

Verdict as_on_cpu(const std::function<Tensor(const Tensors&)>& f, const Tensors& inputs,
                  double tolerance = 0) {
  const Tensor result = f(tree_map(on_gpu, inputs));
  if (result.device() != device()) return {"the result is not on the device"};
  return near(result, f(tree_map([](const Tensor& x) { return x.to(Device::cpu()); }, inputs)),
              tolerance);
}

TEST_CASE("special functions take each of their branches as on the CPU") {
  for (const SpecialValues& table : special_values()) {
    INFO(std::string(table.name));
    for (const std::vector<double>& row : table.rows) {
      const auto total = [&](const Tensor& x) { return sum(table.function(x)); };
      CHECK(as_on_cpu(OF_X(table.function(x[0])), {full({3}, row[0])}, 1e-13));
      CHECK(as_on_cpu(OF_X(jvp(grad(total), x[0], ones_like(x[0])).second), {full({3}, row[0])},
                      1e-12));
    }
  }
}

TEST_CASE("fft handles each layout and scale, and more plans than are kept") {
  const Tensors cube = {Sampler(1).complexes({3, 5, 4})};
  for (const int dim : {0, 1, 2}) {
    CHECK(as_on_cpu(OF_X(fft::ifft(x[0], {}, dim)), cube, 1e-13));
    CHECK(as_on_cpu(OF_X(fft::fft(flip(x[0], 1).to(complex64), {}, dim, "ortho")), cube, 1e-5));
    CHECK(as_on_cpu(OF_X(fft::rfft(real(x[0]), {}, dim)), cube, 1e-13));
    CHECK(as_on_cpu(OF_X(fft::irfft(x[0], 6, dim)), cube, 1e-13));
  }
  const auto at_many_lengths = [](const Tensors& x) {
    Tensors spectra;
    for (int n = 1; n <= 70; ++n) spectra.push_back(fft::fft(x[0][0], n));
    return cat(spectra, 1);
  };
  CHECK(as_on_cpu(at_many_lengths, cube, 1e-13));
}

TEST_CASE("elementwise kernels handle every tail, alignment and stride") {
  Sampler draw(1);
  for (const DType dtype : {boolean, int32, float32, float64, complex128}) {
    for (const int width : {1, 2, 3, 4, 7, 8, 9, 33, 300}) {
      INFO(dtype, " ", width);
      const Tensors ab = {draw.integers({5, width + 1}, -3, 4).to(dtype),
                          draw.integers({5, width + 1}, -3, 4).to(dtype)};
      CHECK(as_on_cpu(OF_X(x[0] * x[1]), ab));
      CHECK(as_on_cpu(OF_X(narrow(x[0], 1, 1, width) + narrow(x[1], 1, 0, width)), ab));
      CHECK(as_on_cpu(OF_X(flip(x[0], 1) * x[1][2] + x[1](slice(), slice(0, 1))), ab));
      CHECK(as_on_cpu(OF_X(where(transpose(x[0], 0, 1) != 0, transpose(x[1], 0, 1), true)), ab));
      CHECK(as_on_cpu(OF_X(cat({x[0], flip(x[1], 0)}, 1)), ab));
    }
  }
  CHECK(as_on_cpu(OF_X(x[0] * 2 + x[0]), {draw.reals({300'001})}));
  CHECK(as_on_cpu(OF_X(sqrt(x[0] * 2)), {tensor({1e-310, 0.0, inf, -1.0})}));
}

TEST_CASE("every conversion is the CPU's") {
  const Tensor values = tensor(
      {0.0, -0.0, 1.0, -2.5, 0.1, 65519.0, 65520.0, 3e9, -1e19, 1e-7, 1e-310, inf, -inf, nan});
  for (const DType from : all_dtypes) {
    for (const DType to : all_dtypes) {
      INFO(from, " to ", to);
      CHECK(as_on_cpu(OF_X(x[0].to(to)), {values.to(from)}));
    }
  }
}

TEST_CASE("a seed gives the CPU's numbers") {
  const auto draws = [](Device where) {
    manual_seed(5);
    const auto noisy = [&](const Tensor& x) { return x + rand({3}, float64, where); };
    return Tensors{
        rand({1000}, float32, where), randint(-5, 1000, {1000}, int64, where),
        vmap(noisy, {.randomness = Randomness::different})(zeros({4, 3}, float64, where)),
        randn({1000}, float64, where)};
  };
  const Tensors ours = draws(device()), expected = draws(Device::cpu());
  for (const std::size_t i : {0, 1, 2}) CHECK(same(ours[i], expected[i]));
  CHECK(near(ours[3], expected[3]));
}

TEST_CASE("reductions are right along any axes, however the blocks split them") {
  Sampler draw(2);
  for (const Shape& shape : {Shape{1, 70'001, 1}, Shape{3, 5, 7}, Shape{2, 9000, 3},
                             Shape{700, 3, 65}, Shape{4, 130, 300}, Shape{40'000, 1, 2}}) {
    // Whole numbers make every order of addition exact, and give many ties.
    const Tensors stored = {draw.integers(shape, -50, 50).to(float32)};
    for (const Dims& dims : {Dims(), Dims(0), Dims(1), Dims(2), Dims({0, 2}), Dims({1, 2})}) {
      INFO(shape, " over ", dims.size(), " axes");
      CHECK(as_on_cpu(OF_X(sum(x[0], dims)), stored));
      CHECK(as_on_cpu(OF_X(amin(flip(permute(x[0], {2, 0, 1}), 1), dims)), stored));
      if (dims.size() <= 1) CHECK(as_on_cpu(OF_X(argmax(x[0], dims)), stored));
    }
  }
  Tensor spoiled = zeros({50'000});
  spoiled.at(tensor({31'000, 45'000})) = nan;
  CHECK(same(argmin(on_gpu(spoiled)), tensor(31'000)));
  CHECK(same(amax(on_gpu(spoiled)), tensor(nan)));
  CHECK(same(argmax(full({9000}, -inf, {}, device())), tensor(0)));
  CHECK(same(prod(zeros({3, 0}, float64, device()), 1), ones({3})));
  CHECK(as_on_cpu(OF_X(sum(x[0], 0)), {draw.complexes({20'000, 2}, -1, 1)}, 1e-12));
}

TEST_CASE("a product is in range where every running product is") {
  for (const DType dtype : {float32, float64}) {
    const Tensor factors = tile(tensor({0x1p100, -0x1p-100}, dtype), {20'000});
    CHECK(same(prod(on_gpu(factors)), ones({}, dtype)));
    const Tensor ends = tensor({{0x1p100, 0.0, 1.0}, {inf, -2.0, 1.0}, {inf, 0.0, 1.0}}, dtype);
    CHECK(same(prod(on_gpu(ends), 1), tensor({0.0, -inf, nan}, dtype)));
  }
}

TEST_CASE("a float32 sum does not stall at 2^24") {
  const Tensor one = ones({1, 1}, float32, device());
  CHECK(same(sum(expand(one, {20'000'000, 1}), 0), full({1}, 2e7, float32)));
}

TEST_CASE("running totals and sorts are right along any axis") {
  Sampler draw(3);
  for (const Shape& shape :
       {Shape{1, 1}, Shape{20'011, 1}, Shape{65, 67}, Shape{3, 1025}, Shape{17, 16}}) {
    const Tensor whole = draw.integers(shape, -9, 9);
    for (const int dim : {0, 1}) {
      INFO(shape, " along ", dim);
      CHECK(as_on_cpu(OF_X(cumsum(x[0], dim)), {whole.to(float32)}));
      CHECK(as_on_cpu(OF_X(cumprod(flip(x[0], dim) * 2 + 1, dim)), {whole}));
      const Tensor with_nans = where(whole == 3, nan, whole * -0.5);
      for (const bool descending : {false, true}) {
        CHECK(as_on_cpu(OF_X(argsort(x[0], dim, descending)), {whole.to(int32)}));
        CHECK(as_on_cpu(OF_X(argsort(flip(x[0], 0), dim, descending)), {with_nans}));
      }
    }
  }
  CHECK(as_on_cpu(OF_X(cumprod(x[0], 0)), {cat({zeros({1}), full({2000}, 1e100)})}));
}

TEST_CASE("the last of repeated writes wins, and repeated additions add up") {
  Sampler draw(4);
  for (const DType dtype : all_dtypes) {
    for (const int dim : {0, 1}) {
      INFO(dtype, " along ", dim);
      const Tensors inputs = {draw.integers({40, 40}, 0, 2).to(dtype),
                              draw.integers({40, 40}, 0, 9),
                              draw.integers({40, 40}, 0, 3).to(dtype)};
      CHECK(as_on_cpu(OF_X(gather(x[0], dim, x[1])), inputs));
      CHECK(as_on_cpu(OF_X(scatter(x[0], dim, x[1], x[2])), inputs));
      CHECK(as_on_cpu(OF_X(scatter_add(x[0], dim, x[1], x[2])), inputs));
      CHECK(as_on_cpu(OF_X(index_put(x[0], {x[1][0] - 4}, x[2])), inputs));
    }
  }
  const Tensor subnormal = full({3}, 1e-40, float32);
  CHECK(as_on_cpu(OF_X(index_add(x[0], 0, x[1], x[0])), {subnormal, tensor({0, 0, 2})}));
}

// The same matrices, stored in each way that matters to BLAS.
Tensor stored_as(int way, const Tensor& x) {
  const auto swapped = [](const Tensor& m) { return transpose(m, -1, -2); };
  const auto padded = [](const Tensor& m) { return narrow(cat({m, m}, -1), -1, 0, m.size(-1)); };
  switch (way) {
    case 0: return x;
    case 1: return swapped(contiguous(swapped(x)));
    case 2: return padded(x);
    case 3: return swapped(padded(swapped(x)));
    case 4: return flip(contiguous(flip(x, {0, -1})), {0, -1});
    default: return movedim(contiguous(movedim(x, 0, -1)), -1, 0);
  }
}

TEST_CASE("products are right for every shape, storage and dtype") {
  Sampler draw(5);
  const std::pair<Shape, Shape> shapes[] = {{{9, 11}, {11, 13}},
                                            {{1, 40}, {40, 30}},
                                            {{30, 40}, {40, 1}},
                                            {{1, 600}, {600, 1}},
                                            {{3, 9, 11}, {3, 11, 13}},
                                            {{9, 11}, {3, 11, 13}},
                                            {{2, 1, 9, 11}, {1, 3, 11, 13}},
                                            {{500, 3, 3}, {500, 3, 3}},
                                            {{4, 50, 1}, {4, 1, 60}},
                                            {{5, 0}, {0, 7}},
                                            {{0, 9, 11}, {0, 11, 13}}};
  for (const auto& pair : shapes) {
    const Tensor a = draw.integers(pair.first, -4, 5), b = draw.integers(pair.second, -4, 5);
    INFO(a.shape(), " times ", b.shape());
    for (int left = 0; left < 6; ++left)
      for (int right = 0; right < 6; ++right)
        CHECK(as_on_cpu(OF_X(matmul(stored_as(left, x[0]), stored_as(right, x[1]))),
                        {a.to(float64), b.to(float64)}));
    for (const DType dtype : {int32, float16, float32, complex64, complex128}) {
      const Tensor factor = is_complex(dtype) ? Tensor(Complex{1, 2}) : Tensor(1);
      CHECK(as_on_cpu(OF_X(matmul(x[0] * factor, stored_as(1, x[1] * factor))),
                      {a.to(dtype), b.to(dtype)}));
    }
  }
}

// TF32 would round away the 2^-15.
TEST_CASE("a float32 product keeps every bit") {
  const Tensor a = full({64, 64}, 1 + 0x1p-15, float32, device());
  CHECK(same(matmul(a, eye(64, float32, device())), a));
}

TEST_CASE("positions beyond 2^32 are reached" * doctest::test_suite("real GPU")) {
  const std::int64_t far = (std::int64_t{1} << 32) + 5;
  Tensor marks = zeros({far + 3}, boolean, device());
  marks.at(far) = true;
  CHECK(argmax(marks).item<std::int64_t>() == far);
  CHECK(argmin(!flip(reshape(marks, {2, -1}), 0), 1)[0].item<std::int64_t>() ==
        far - (far + 3) / 2);
}

TEST_CASE("cuBLAS takes a batch beyond a grid's second axis" * doctest::test_suite("real GPU")) {
  Sampler draw(6);
  const Tensor a = draw.integers({70'000, 9, 9}, -4, 5).to(float64);
  CHECK(as_on_cpu(OF_X(matmul(x[0], x[0])), {a}));
  CHECK(as_on_cpu(OF_X(matmul(x[0], x[1])),
                  {reshape(a, {70'000, 1, 81}), repeat(reshape(a, {70'000, 81, 1}), {1, 1, 7})}));
}

Verdict has_cpu_digits(Tensor (*f)(Tensor), const Tensor& z) {
  return relatively_near(f(on_gpu(z)), f(z), z.dtype() == complex64 ? 2e-6 : 4e-15);
}

TEST_CASE("complex functions keep their digits far from 1, and on both sides of their cuts") {
  const auto grid = [](std::initializer_list<double> sizes) {
    const Tensor half = tensor(std::vector(sizes)), line = cat({half, -half});
    return complex(unsqueeze(line, 1), line);
  };
  const Tensor moderate = grid({0, 1e-8, 0.3, 2, 9}),
               wide = grid({0, 1e-30, 1e-8, 0.3, 1, 1.001, 2, 1e4, 1e30});
  Tensor (*const inverses[])(Tensor) = {sqrt, asin, acos, atan, asinh, acosh, atanh};
  Tensor (*const others[])(Tensor) = {exp, expm1, log, log1p, sin, cos, tan, sinh, cosh, tanh};
  for (const DType dtype : {complex64, complex128}) {
    for (const auto& f : inverses) {
      INFO(dtype, " inverse ", &f - inverses);
      CHECK(has_cpu_digits(f, wide.to(dtype)));
      CHECK(has_cpu_digits(f, grid({1e-310, 1e-200, 1, 1e200})));
    }
    for (const auto& f : others) {
      INFO(dtype, " function ", &f - others);
      CHECK(has_cpu_digits(f, moderate.to(dtype)));
    }
  }
}

}  // namespace
}  // namespace lamina::test
