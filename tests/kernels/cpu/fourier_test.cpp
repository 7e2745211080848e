// The Fourier transform against its definition, at lengths that reach each method.
#include <numbers>

#include "kernels/cpu/variations.h"

namespace lamina::test {
namespace {

// Compares some of the terms of a 1-d transform, as a share of their usual size.
void check_against_definition(const Tensor& x, const Tensor& spectrum, double tolerance) {
  const std::vector<Complex> signal = x.to_vector<Complex>(), terms = spectrum.to_vector<Complex>();
  const std::int64_t n = std::ssize(signal);
  double worst = 0;
  for (std::int64_t k = n - 1; k >= 0; k -= n / 7 + 1) {
    Complex sum = 0;
    for (std::int64_t j = 0; j < n; ++j)
      sum += signal[j] * std::polar(1.0, -2 * std::numbers::pi * (j * k % n) / n);
    if (!(std::abs(sum - terms[k]) <= worst)) worst = std::abs(sum - terms[k]);
  }
  CHECK(worst < tolerance * std::sqrt(n));
}

TEST_CASE("fft is right at any length, in both precisions") {
  std::vector<int> lengths = {49,  77,   127,  131,         210,   256,   257,    258,
                              360, 1009, 1024, 2 * 127 * 3, 16129, 65537, 1 << 17};
  for (int n = 1; n <= 33; ++n) lengths.push_back(n);
  for (const int n : lengths) {
    INFO("length ", n);
    const Tensor x = Sampler(n).complexes({n}, -1, 1), spectrum = fft::fft(x);
    check_against_definition(x, spectrum, 1e-13);
    CHECK(near(fft::ifft(spectrum), x, 1e-14));
    CHECK(near(fft::fft(x.to(complex64), {}, 0, "ortho"), (spectrum / std::sqrt(n)).to(complex64),
               5e-6));
    CHECK(near(fft::irfft(fft::rfft(real(x)), n), real(x), 1e-14));
  }
}

TEST_CASE("fft takes lines along any axis of any layout") {
  for (const Shape& shape : {Shape{19, 12}, Shape{131, 17}, Shape{300, 3}, Shape{35, 514}}) {
    const Tensor x = Sampler(1).complexes(shape);
    for (const int dim : {0, 1}) {
      INFO(shape, " along ", dim);
      Tensors lines = unbind(x, 1 - dim);
      for (Tensor& line : lines) line = fft::ifft(contiguous(line));
      const Tensor expected = stack(lines, 1 - dim);
      for (const Tensor& stored : layouts_of(x))
        CHECK(near(fft::ifft(stored, {}, dim), expected, 1e-14));
    }
  }
  CHECK(
      near(fft::fft(expand(tensor(1.0), {2, 300})), 300 * eye(300, complex128)[zeros({2}, int64)]));
  CHECK(same(fft::fft(zeros({0, 5})), zeros({0, 5}, complex128)));
}

TEST_CASE("fft gives the same bits at any thread count") {
  for (const Shape& shape : {Shape{1 << 16}, Shape{600, 60}, Shape{40, 1009}}) {
    const Tensor x = Sampler(1).complexes(shape);
    at_any_thread_count([&] { return fft::fft(x); });
  }
}

// Each half length is short, split, or has a large prime factor, and is odd or even.
constexpr int real_lengths[] = {1,   2,   3,   4,   6,   8,   9,   10,   62,   64,   66,  68,
                                254, 256, 258, 260, 262, 512, 524, 1001, 1024, 2018, 4100};

Tensor first_terms(const Tensor& spectrum, int dim) {
  return narrow(spectrum, dim, 0, spectrum.size(dim) / 2 + 1);
}

TEST_CASE("rfft and irfft are right at any length, in both precisions") {
  for (const int n : real_lengths) {
    INFO("length ", n);
    const Tensor x = Sampler(n).reals({n}, -1, 1), spectrum = fft::rfft(x, {}, 0, "ortho");
    CHECK(near(spectrum, first_terms(fft::fft(x, {}, 0, "ortho"), 0), 3e-15));
    CHECK(near(fft::irfft(spectrum, n, 0, "ortho"), x, 3e-15));
    CHECK(near(fft::rfft(x.to(float32), {}, 0, "ortho"), spectrum.to(complex64), 2e-6));
    CHECK(near(fft::irfft(spectrum.to(complex64), n, 0, "ortho"), x.to(float32), 2e-6));
  }
}

TEST_CASE("rfft and irfft take lines along any axis of any layout") {
  for (const Shape& shape :
       {Shape{34, 36}, Shape{262, 5}, Shape{300, 3}, Shape{17, 320}, Shape{35, 33}}) {
    for (const DType dtype : {float32, float64}) {
      const Tensor x = Sampler(1).reals(shape).to(dtype);
      const double tolerance = dtype == float32 ? 1e-5 : 1e-14;
      for (const int dim : {0, 1}) {
        INFO(shape, " of ", dtype, " along ", dim);
        const Tensor spectrum = first_terms(fft::fft(x, {}, dim, "ortho"), dim);
        for (const Tensor& stored : layouts_of(x))
          CHECK(near(fft::rfft(stored, {}, dim, "ortho"), spectrum, tolerance));
        for (const Tensor& stored : layouts_of(spectrum))
          CHECK(near(fft::irfft(stored, shape[dim], dim, "ortho"), x, tolerance));
      }
    }
  }
  for (const int n : {5, 6, 300}) {
    CHECK(near(fft::rfft(expand(tensor(1.0), {n})), n * eye(n / 2 + 1, complex128)[0]));
    CHECK(same(fft::irfft(fft::rfft(zeros({0, n})), n), zeros({0, n})));
  }
}

TEST_CASE("the pullbacks of rfft and irfft are their transposes") {
  for (const int n : real_lengths) {
    INFO("length ", n);
    const Tensor x = Sampler(n).reals({n}), z = Sampler(n + 1).complexes({n / 2 + 1});
    const auto with_z = [&](const Tensor& signal) {
      return sum(real(conj(z) * fft::rfft(signal, {}, 0, "ortho")));
    };
    const auto with_x = [&](const Tensor& terms) {
      return sum(x * fft::irfft(terms, n, 0, "ortho"));
    };
    CHECK(near(sum(grad(with_z)(x) * x), with_z(x)));
    CHECK(near(sum(real(conj(grad(with_x)(z)) * z)), with_x(z)));
  }
}

TEST_CASE("irfft ignores the imaginary parts of the terms that must be real") {
  for (const int n : {2, 7, 8, 262, 512}) {
    const Tensor spectrum = fft::rfft(Sampler(n).reals({n})), k = arange(n / 2 + 1);
    const Tensor spoiled =
        complex(real(spectrum), where(k == 0 || 2 * k == n, nan, imag(spectrum)));
    CHECK(same(fft::irfft(spoiled, n), fft::irfft(spectrum, n)));
  }
}

TEST_CASE("a NaN stays in its own real signal") {
  for (const int n : {7, 8, 262, 512}) {
    const Tensor x = Sampler(n).reals({17, n}), is_spoiled = unsqueeze(arange(17) == 4, 1);
    const Tensor spectra = fft::rfft(where(is_spoiled, nan, x));
    CHECK(same(where(is_spoiled, 0, spectra), where(is_spoiled, 0, fft::rfft(x))));
    CHECK(near(where(is_spoiled, x, fft::irfft(spectra, n)), x));
  }
}

TEST_CASE("real transforms give the same bits at any thread count") {
  for (const Shape& shape : {Shape{100'000}, Shape{600, 60}, Shape{80, 1000}}) {
    const Tensor x = Sampler(1).reals(shape);
    const Tensor spectrum = at_any_thread_count([&] { return fft::rfft(x); });
    CHECK(near(at_any_thread_count([&] { return fft::irfft(spectrum); }), x, 1e-14));
  }
}

TEST_CASE("one symbolic graph serves real signals of odd and even lengths") {
  const auto round_trip = [](const Tensor& x) { return fft::irfft(fft::rfft(x), x.shape()[0]); };
  const auto graph = make_graph(round_trip, {.mode = TraceMode::symbolic})(ones({8}));
  for (const int n : {6, 9, 300}) CHECK(near(graph(counting({n})), counting({n})));
}

}  // namespace
}  // namespace lamina::test
