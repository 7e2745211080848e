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

}  // namespace
}  // namespace lamina::test
