// Exported C compiles as C99 and gives eager's answers. examples/export_c links some into programs.
#include <dlfcn.h>

#include "codegen/disk_cache.h"
#include "support/derivatives.h"
#include "support/process.h"
#include "support/sampler.h"
#include "support/special_values.h"

namespace lamina::test {
namespace {

struct ExportFixture {
  template <class... Parameters>
  auto load(const std::string& name) {
    const std::string stem = (folder.path() / name).string();
    const char* named = std::getenv("LAMINA_CC");  // under an emulator, a cross compiler
    const detail::ProcessResult result = detail::run_process(
        {named && *named ? named : "cc", "-std=c99", "-pedantic-errors", "-shared", "-fPIC",
         "-Wl,--no-undefined", stem + ".c", "-o", stem + ".so", "-lm"},
        std::chrono::seconds(120));
    REQUIRE_MESSAGE(result.succeeded, result.output);
    void* library = dlopen((stem + ".so").c_str(), RTLD_NOW);
    REQUIRE(library != nullptr);
    libraries.emplace_back(library, dlclose);
    return reinterpret_cast<int (*)(Parameters...)>(dlsym(library, name.c_str()));
  }

  detail::codegen::WorkFolder folder{std::filesystem::temp_directory_path()};
  std::vector<std::shared_ptr<void>> libraries;
};

TEST_CASE_FIXTURE(ExportFixture, "exported C gives eager's answers, under any name of the user's") {
  const Tensor weights = Sampler(1).reals({30, 30}, -0.1, 0.1);
  const auto step = [&](const Tensor& u, const Tensor& h) {
    return std::pair{tanh(matmul(weights, u)) + h * u, u};
  };
  const Function looped = OF_X(sum(scan(step, x, ones({50}) / 3).second));
  // The generated code has its own use for each of these names.
  const std::pair<std::string, Function> functions[] = {
      {"kernel", OF_X(exp(x) / sum(exp(x)))},
      {"runtime", OF_X(where(x > 0, x[(x > 1).to(int64)], -inf))},
      {"constant0", OF_X(matmul(weights * x, weights))},
      {"state", gradient_of(looped)},
      {"input0", OF_X(flip(x.to(float32).to(float64), 0))}};
  std::vector<double> input(30);
  write_into(output(input.data(), {30}), Sampler(2).reals({30}));
  const Tensor at = borrow(input.data(), {30});
  for (const auto& named : functions) {
    INFO(named.first);
    jit(named.second).export_c(folder.path(), named.first, at);
    const Tensor expected = named.second(at);
    std::vector<double> result(expected.numel());
    CHECK(load<const double*, double*>(named.first)(input.data(), result.data()) == 0);
    CHECK(near(borrow(result.data(), expected.shape()), expected));
  }
}

TEST_CASE_FIXTURE(ExportFixture,
                  "a small inverse is exported, with a status for a singular matrix") {
  jit(OF_X(linalg::inv(x))).export_c(folder.path(), "inverse", eye(2));
  const auto inverse = load<const double*, double*>("inverse");
  const std::vector<double> regular{0, 2, 4, 0}, singular{1, 2, 2, 4};
  std::vector<double> result(4);
  CHECK(inverse(regular.data(), result.data()) == 0);
  CHECK(result == std::vector{0.0, 0.25, 0.5, 0.0});
  CHECK(inverse(singular.data(), result.data()) == 4);
}

// Exported code cannot call the library, so this also shows that jit fuses each of them.
TEST_CASE_FIXTURE(ExportFixture, "special functions and interp are exported, and fft is refused") {
  std::vector<double> input;
  for (const SpecialValues& table : special_values())
    for (const std::vector<double>& row : table.rows) input.push_back(row[0]);
  input.insert(input.end(), {0.0, -1.0, inf, -inf, nan});
  const Tensor at = tensor(input);
  const auto f = [](const Tensor& x) {
    Tensors all = {interp(x, arange(40), square(arange(40)))};
    for (const SpecialValues& table : special_values()) {
      all.push_back(table.function(x));
      all.push_back(slope_of(slope_of(table.function))(x));
    }
    return stack(all);
  };
  jit(f).export_c(folder.path(), "specials", at);
  std::vector<double> result(f(at).numel());
  CHECK(load<const double*, double*>("specials")(input.data(), result.data()) == 0);
  CHECK(near(borrow(result.data(), f(at).shape()), f(at)));
  CHECK(near(jit(f)(at), f(at)));
  CHECK_FAILS(TransformError, jit(OF_X(abs(fft::fft(x)))).export_c(folder.path(), "spectrum", at),
              "uses fft");
}

TEST_CASE_FIXTURE(ExportFixture, "complex arithmetic is exported, with the parts side by side") {
  const Tensor turns = exp(linspace(0, 3, 40) * std::complex<double>(0, 1)),
               at = reshape(turns * linspace(1, 2, 40), {20, 2});
  const auto f = [&](const Tensor& z) {
    const auto step = [&](const Tensor&, const Tensor& w) {
      return matmul(z, matmul(transpose(z, 0, 1), w)) / (9 + z);
    };
    return fori_loop(2, step, z) * reshape(turns, {20, 2});
  };
  jit(f).export_c(folder.path(), "turned", at);
  const std::vector<double> input = stack({real(at), imag(at)}, -1).to_vector();
  std::vector<double> result(input.size());
  CHECK(load<const double*, double*>("turned")(input.data(), result.data()) == 0);
  CHECK(near(borrow(result.data(), {20, 2, 2}), stack({real(f(at)), imag(f(at))}, -1)));
}

TEST_CASE_FIXTURE(ExportFixture, "exported C draws the numbers that its random state gives") {
  const Function f = [](const Tensor& x) {
    const Tensor uniform = rand({50}), normal = randn({50});
    return stack({x + uniform, normal, randint(-7, INT64_MAX / 3, {50}).to(float64) / 1e18});
  };
  const std::vector<double> input(50, 1);
  jit(f).export_c(folder.path(), "noisy", tensor(input));
  manual_seed(-3);
  rand({});
  const std::vector<std::int64_t> state = rng_state().to_vector<std::int64_t>();
  std::vector<double> result(150);
  CHECK(load<const double*, const std::int64_t*, double*>("noisy")(input.data(), state.data(),
                                                                   result.data()) == 0);
  CHECK(near(borrow(result.data(), {3, 50}), f(tensor(input))));
}

TEST_CASE_FIXTURE(ExportFixture, "a long product is exported, and multiplies in turn") {
  const Tensor factors = tile(tensor({0x1p300, 0x1p-300}), {50});
  jit(OF_X(prod(x))).export_c(folder.path(), "product", factors);
  double result = 0;
  CHECK(load<const double*, double*>("product")(factors.to_vector().data(), &result) == 0);
  CHECK(result == 1);
}

TEST_CASE_FIXTURE(ExportFixture, "exported C reports bad indices, and sizes that fail a guard") {
  const auto f = [](const Tensor& x, const Tensor& i) { return x.shape()[0] > 2 ? x[i] : sum(x); };
  jit(f, {.dynamic_shapes = true}).export_c(folder.path(), "pick", ones({9}), tensor(0));
  const auto pick = load<const double*, const long long*, double*, long long>("pick");
  const double x[] = {1, 2, 3, 4};
  const long long index = 3;
  double y = 0;
  CHECK(pick(x, &index, &y, 4) == 0);
  CHECK(y == 4);
  CHECK(pick(x, &index, &y, 3) == 1);
  CHECK(pick(x, &index, &y, 2) == 3);
}

TEST_CASE_FIXTURE(ExportFixture, "export_c writes nothing if it cannot export") {
  const auto write = [&](const Function& f, const std::string& name) {
    jit(f).export_c(folder.path(), name, ones({20}));
  };
  for (const char* name : {"", "2f", "a b", "../f", "int", "sin", "_f", "lamina_exported"})
    CHECK_FAILS(ValueError, write(OF_X(x), name), "identifier");
  const std::vector<double> memory(20);
  CHECK_FAILS(TransformError, write(OF_X(x + borrow(memory)), "f"), "borrowed");
  CHECK_FAILS(DTypeError, write(OF_X(x.to(float16)), "f"), "float16");
  CHECK_FAILS(TransformError, write(OF_X(sort(x).values), "f"), "sort");
  CHECK(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace lamina::test
