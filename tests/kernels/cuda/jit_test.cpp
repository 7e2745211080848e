// jit's generated kernels give the answers of the ordinary ones.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "codegen/disk_cache.h"
#include "kernels/cuda/host_cuda.h"
#include "scalar/loops.h"
#include "support/sampler.h"

#define RESULTS(...) [&](const Tensors& x) { return Tensors{__VA_ARGS__}; }

namespace lamina::test {
namespace {

using OfTensors = std::function<Tensors(const Tensors&)>;

// An empty disk cache, and no warning: without its kernels, jit would still give the right answers.
class FreshJit {
 public:
  FreshJit() {
    setenv("LAMINA_CACHE_DIR", cache_.path().c_str(), 1);
    dup2(fileno(log_), STDERR_FILENO);
  }
  FreshJit(const FreshJit&) = delete;
  FreshJit& operator=(const FreshJit&) = delete;
  ~FreshJit() {
    CHECK(take_warnings() == "");
    dup2(errors_, STDERR_FILENO);
    close(errors_);
    std::fclose(log_);
    unsetenv("LAMINA_CACHE_DIR");
  }

  std::string take_warnings() {
    std::string text(4096, '\0');
    text.resize(pread(fileno(log_), text.data(), text.size(), taken_));
    taken_ += std::ssize(text);
    return text;
  }

 private:
  detail::codegen::WorkFolder cache_{std::filesystem::temp_directory_path()};
  std::FILE* log_ = std::tmpfile();
  int errors_ = dup(STDERR_FILENO);
  off_t taken_ = 0;
};

int kernels_in(const std::string& source) {
  int count = 0;
  for (std::size_t at = 0; (at = source.find("\nKERNEL(", at)) != std::string::npos; ++at) ++count;
  return count;
}

// Tensors that are not 0-d go to the device.
Tensors placed(Tensors inputs) {
  for (Tensor& x : inputs)
    if (!x.shape().empty()) x = on_gpu(x);
  return inputs;
}

Verdict fuses(const OfTensors& f, const Tensors& inputs, double tolerance = 1e-12,
              const JitOptions& options = {}) {
  const Tensors x = placed(inputs);
  const auto compiled = jit(f, options);
  if (kernels_in(compiled.source(x)) == 0) return {"nothing is fused:\n" + compiled.source(x)};
  const Tensors results = compiled(x), expected = f(x);
  for (std::size_t i = 0; i < results.size(); ++i)
    if (results[i].device() != expected[i].device()) return {"a result is on another device"};
  return all_near(results, expected, tolerance);
}

TEST_CASE_FIXTURE(FreshJit, "jit makes one kernel of an elementwise chain") {
  const auto f = [](const Tensor& a, const Tensor& b) { return tanh(a * b + 1) * exp(-a); };
  const auto compiled = jit(f);
  Sampler draw(1);
  const Tensor a = on_gpu(draw.reals({70'001})), b = on_gpu(draw.reals({70'001}));
  CHECK(near(compiled(a, b), f(a, b)));
  CHECK(near(compiled(flip(a, 0), b), f(flip(a, 0), b)));
  CHECK(kernels_in(compiled.source(a, b)) == 1);
  CHECK(compiled.stats().compilations == 1);
  if (!is_emulated()) return;

  const auto* launches = static_cast<const std::int64_t*>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), "emulated_gpu_launches"));
  const std::int64_t before = *launches;
  compiled(a, b);
  CHECK(*launches == before + 1);

  // The other device finds it on disk.
  const Tensor far = a.to(Device::cuda(1));
  CHECK(near(compiled(far, far), f(a, a)));
  CHECK(compiled.stats().compilations == 1);
}

TEST_CASE_FIXTURE(FreshJit, "jit fuses views, broadcasts and numbers from the CPU") {
  Sampler draw(2);
  const Tensor table = on_gpu(draw.reals({40})), few = on_gpu(draw.reals({3}));
  CHECK(fuses(RESULTS(sin(transpose(x[0], 0, 1)) * x[1] + x[2], flip(x[0], 1)[3] * table - few[1],
                      reshape(exp(x[0]), {-1}) * x[3] + arange(1200, float64, device())),
              {draw.reals({30, 40}), draw.reals({30}), Tensor(0.5), tensor(3, int32)}));
  CHECK(fuses(RESULTS(cat({x[0] * 2, cos(x[0])}, 0) + 1, transpose(x[0] * 2, 0, 1), x[0],
                      sum(x[1] * x[1]) * x[0], cumsum(x[1] + 1, 0)),
              {draw.reals({20, 19}), draw.reals({3})}));
}

TEST_CASE_FIXTURE(FreshJit, "jit fuses small Jacobians into one kernel") {
  const auto f = [](const Tensor& p, const Tensor& m) {
    const Tensor q = matmul(m, p);
    return stack({q[0] / q[2], sin(q[1]) * sum(square(p))});
  };
  const OfTensors jacobians = RESULTS(vmap(jacrev(f))(x[0], x[1]));
  Sampler draw(3);
  const Tensors inputs = {draw.reals({300, 3}, 1, 2), draw.reals({300, 3, 3}, 1, 2)};
  CHECK(fuses(jacobians, inputs));
  CHECK(kernels_in(jit(jacobians).source(placed(inputs))) == 1);
}

TEST_CASE_FIXTURE(FreshJit, "jit fuses between reductions, products and scatters") {
  Sampler draw(4);
  const auto loss = [](const Tensor& w, const Tensor& data, const Tensor& rows) {
    const Tensor scores = tanh(matmul(data[rows], w)), shifted = exp(scores - amax(scores));
    return sum(log(sum(shifted, 1) + 1) * 2) + sum(square(w[rows] + 1));
  };
  CHECK(fuses(RESULTS(grad(loss)(x[0], x[1], x[2])),
              {draw.reals({20, 30}), draw.reals({25, 20}), draw.integers({40}, -20, 20)}, 1e-10));
  // Its compiled derivative is fused too.
  const auto f = [](const Tensor& y) { return sum(sin(y) * y); };
  const Tensor y = on_gpu(draw.reals({50}));
  CHECK(near(grad(jit(f))(y), grad(f)(y)));
}

TEST_CASE_FIXTURE(FreshJit, "jit on a GPU computes in every native dtype") {
  Sampler draw(5);
  for (const DType dtype : {float32, float64})
    CHECK(fuses(RESULTS(sin(x[0]) + cos(x[0]) + tan(x[0]) + asin(x[0]) + acos(x[0]) + atan(x[0]),
                        sinh(x[0]) + cosh(x[0]) + asinh(x[0]) + acosh(x[0] + 1) + atanh(x[0]),
                        exp2(x[0]) + expm1(x[0]) + log2(x[0]) + log10(x[0]) + log1p(x[0]),
                        erf(x[0]) + erfc(x[0]) + atan2(x[0], 2) + hypot(x[0], 2) + pow(x[0], x[0]),
                        floor(x[0] * 8) + ceil(x[0] * 8) + trunc(x[0] * 8) + round(x[0] * 8),
                        sqrt(x[0]) + abs(x[0] - 1) + remainder(x[0], 0.25) + copysign(x[0], -x[0]),
                        where(x[0] > 0.5, inf, nan) * x[0]),
                {draw.reals({50}, 0.1, 0.9).to(dtype)}, dtype == float32 ? 1e-5 : 1e-12));
  for (const DType dtype : {int32, int64}) {
    const std::int64_t most = dtype == int32 ? INT32_MAX : INT64_MAX;
    const Tensor a = cat({draw.integers({48}, -9, 9), on_gpu(tensor({most, -most - 1}))}).to(dtype),
                 b = cat({draw.integers({48}, -3, 3), on_gpu(tensor({2, -1}))}).to(dtype);
    CHECK(fuses(RESULTS(x[0] * x[1] - x[0], floor_divide(x[0], x[1]), remainder(-x[0], x[1]),
                        x[0] + 1 > x[0], logical_and(x[2], x[0] < x[1]), logical_or(x[3], !x[2]),
                        (x[0].to(float32) * 1e30).to(dtype)),
                {a, b, draw.booleans({50}), Tensor(false)}, 0));
  }
  CHECK(fuses(RESULTS((x[0].to(float16) * 2).to(float32) * x[0] + 1), {draw.reals({50})}));
}

TEST_CASE_FIXTURE(FreshJit, "strict jit on a GPU repeats the ordinary kernels' bits") {
  Sampler draw(6);
  CHECK(fuses(RESULTS(x[0] * x[1] + x[0] / x[1], x[2] * 0.5 * 1e30 * 1e10),
              {draw.reals({500}), draw.reals({500}), full({20}, 1e-40, float32)}, 0,
              {.strict = true}));
}

TEST_CASE_FIXTURE(FreshJit, "jit on a GPU reports a bad index at the next read") {
  const auto f = [](const Tensor& table, const Tensor& index) {
    return exp(table[index]) * table + 1;
  };
  const auto compiled = jit(f);
  const Tensor table = on_gpu(counting({30}) / 30), rows = on_gpu(counting({30}, int64));
  for (const Tensor& index : {rows - 15, rows[7]}) {
    CHECK(near(compiled(table, index), f(table, index)));
    const Tensor wrong = compiled(table, where(index == 7, 1'000'000'000'000, index));
    CHECK_FAILS(IndexError, wrong.to_vector(), "indexing", "1000000000000", "extent 30");
    CHECK(near(compiled(table, index), f(table, index)));
  }
  // A table that is in registers goes to memory for this.
  CHECK(fuses(RESULTS(sin(x[0])[x[1]] * 2), {counting({5}), Sampler(7).integers({40}, -5, 5)}));
}

TEST_CASE_FIXTURE(FreshJit, "jit on a GPU serves every size with dynamic shapes") {
  const auto f = [](const Tensor& a) {
    const Tensor b = exp(sin(a)), tail = b(slice(1, none)) - b(slice(0, -1)) / a.shape()[0];
    const auto step = [](const Tensor&, const Tensor& c) { return cos(c) * c.shape()[0] + 1; };
    return Tensors{tail * sum(tail, 0), fori_loop(2, step, tail)};
  };
  const auto compiled = jit(f, {.dynamic_shapes = true});
  Sampler draw(8);
  for (const Shape& shape : {Shape{5, 7}, Shape{40, 3}, Shape{9, 300}}) {
    const Tensor a = on_gpu(draw.reals(shape));
    CHECK(all_near(compiled(a), f(a), 1e-10));
    CHECK(kernels_in(compiled.source(a)) >= 2);
  }
  CHECK(compiled.stats().traces == 1);

  // Here the loop's body has no extent that is a symbol alone.
  const auto outer =
      jit([&](const Tensor& a) { return compiled(a(slice(1, none))); }, {.dynamic_shapes = true});
  for (const Shape& shape : {Shape{6, 7}, Shape{30, 4}}) {
    const Tensor a = on_gpu(draw.reals(shape));
    CHECK(all_near(outer(a), f(a(slice(1, none))), 1e-10));
  }
}

TEST_CASE_FIXTURE(FreshJit, "jit on a GPU fuses the bodies of loops and branches") {
  Sampler draw(9);
  const auto looped = [](const Tensor& rows) {
    const auto step = [&](const Tensor& i, const Tensor& c) { return sin(c) * rows[i] + i; };
    return sum(fori_loop(4, step, rows[0]));
  };
  CHECK(fuses(RESULTS(looped(x[0]), grad(looped)(x[0])), {draw.reals({4, 30})}));
  const auto halved = [](const Tensor& start) {
    return while_loop([](const Tensor& c) { return amax(c) > 0.1; },
                      [](const Tensor& c) { return tanh(c) * 0.5; }, start);
  };
  CHECK(fuses(RESULTS(halved(x[0]), grad([&](const Tensor& y) { return sum(halved(y)); })(x[0])),
              {draw.reals({30})}));
  for (const double sign : {-1, 1})
    CHECK(fuses(RESULTS(cond(
                    sum(x[0]) > 0, [](const Tensor& y) { return exp(y) * 2; },
                    [](const Tensor& y) { return sin(y) - y; }, x[0])),
                {draw.reals({30}, 1, 2) * sign}));
}

TEST_CASE_FIXTURE(FreshJit, "jit on a GPU takes empty tensors, and more than a kernel can") {
  CHECK(fuses(RESULTS(exp(x[0]) + 1, sum(x[0] * 2, 0) + x[1]), {zeros({0, 40}), counting({40})}));
  const OfTensors f = RESULTS(exp(x[0]) + 1);
  CHECK(all_near(jit(f)(placed({zeros({0})})), {zeros({0})}));

  const OfTensors total = [](const Tensors& x) {
    Tensor all = x[0];
    for (const Tensor& each : x) all = all + each;
    return Tensors{all};
  };
  Tensors many;
  for (int i = 0; i < 520; ++i) many.push_back(on_gpu(counting({20}) + i));
  CHECK(all_near(jit(total)(many), total(many)));
}

TEST_CASE_FIXTURE(FreshJit, "jit writes into the host's device memory, on its stream") {
  HostCuda host;
  const std::vector<double> values(40, 3.0);
  std::vector<double> results(40);
  double* const data = host.upload(values);
  const auto compiled = jit([](const Tensor& y) { return flip(y, 0) * y + 2; });
  {
    const CudaStreamScope scope(device(), host.stream);
    for (int call = 0; call < 2; ++call)
      compiled.call_into({output(data, {40}, {}, device())}, borrow(data, {40}, {}, device()));
  }
  host.download(data, results);
  host.wait();
  CHECK(results == std::vector<double>(40, 123.0));
}

TEST_CASE_FIXTURE(FreshJit, "a fused stencil is right at its edges") {
  Sampler draw(9);
  for (const Tensor& field : {draw.reals({200}), draw.reals({40, 100})}) {
    CHECK(fuses(RESULTS(roll(x[0], 1, -1) * x[0] - roll(x[0], -2, -1)), {field}));
    const auto energy = [](const Tensor& u) { return sum(square(diff(u))); };
    CHECK(fuses(RESULTS(grad(energy)(x[0])), {field}));
  }
}

TEST_CASE_FIXTURE(FreshJit, "the gradient of re-rolled scalar code runs on the device") {
  const Tensor x = scalar_loops::input_of_size(200);
  for (const auto code : {scalar_loops::mesh, scalar_loops::rod}) {
    const auto gradient = grad(scalar_loops::on_reals(code));
    const auto compiled = jit(gradient);
    const Tensor slopes = compiled(on_gpu(x));
    CHECK(slopes.device() == device());
    CHECK(near(slopes, gradient(x), 1e-10));
    const int kernels = kernels_in(compiled.source(on_gpu(x)));
    CHECK((kernels > 0 && kernels < 50));
  }
}

TEST_CASE_FIXTURE(FreshJit, "jit warns once and gives the right answer if NVRTC fails") {
  if (!is_emulated()) return;
  setenv("LAMINA_EMULATED_NVRTC_FAILS", "1", 1);
  CHECK(fuses(RESULTS(sin(x[0]) * 17), {counting({33})}));
  CHECK(mentions(take_warnings(), {"NVRTC failed", "ordinary CUDA kernels"}));
  CHECK(fuses(RESULTS(cos(x[0]) * 17), {counting({33})}));
  unsetenv("LAMINA_EMULATED_NVRTC_FAILS");
}

}  // namespace
}  // namespace lamina::test
