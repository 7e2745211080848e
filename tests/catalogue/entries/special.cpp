// Special functions, interpolation and Fourier transforms.
#include <lamina/lamina.h>

#include "catalogue/catalogue.h"

namespace lamina::test {
namespace {

Tensor ascending(const Tensor& gaps) { return cumsum(gaps, 0) - 2.5; }

}  // namespace

// Most are 0-d, because jit repeats a long formula for each element of a short axis.
Entries special_entries() {
  return {
      ENTRY(lgamma(x[0]), reals({3}, 0.5, 12)),
      ENTRY(special::gammaln(x[0]), reals({}, -2.7, -2.3)),
      ENTRY(digamma(x[0]), reals({}, 0.5, 4)),
      ENTRY(polygamma(2, x[0]), reals({}, 1, 4)),
      ENTRY(erfinv(x[0]), reals({}, -0.8, 0.8)),
      ENTRY(i0(x[0]), reals({})),
      ENTRY(sinc(x[0]), reals({})),
      ENTRY(special::erfcx(x[0]), reals({}, -1, 5)),
      ENTRY(special::ndtr(x[0]), reals({})),
      ENTRY(special::ndtri(x[0]), reals({}, 0.1, 0.9)),
      ENTRY(special::log_ndtr(x[0]), reals({}, -4, 3)),
      ENTRY(special::i1(x[0]), reals({})),
      ENTRY(special::i0e(x[0]), reals({}, -40, 40)),
      ENTRY(special::i1e(x[0]), reals({}, -40, 40)),
      ENTRY(special::j0(x[0]), reals({}, -8, 8)),
      ENTRY(special::j1(x[0]), reals({}, -8, 8)),
      ENTRY(special::y0(x[0]), reals({}, 0.5, 8)),
      ENTRY(special::y1(x[0]), reals({}, 0.5, 8)),
      ENTRY(special::k0(x[0]), positives({})),
      ENTRY(special::k1(x[0]), positives({})),
      ENTRY(interp(x[0], ascending(x[1]), x[2]), reals({2, 3}), positives({3}), reals({3})),
      ENTRY(interp(x[0], ascending(x[1]), x[1], {.left = x[2], .right = 3}), reals({4}),
            positives({2}), reals({})),
      ENTRY(interp(x[0], ascending(x[1]), x[2], {.period = 7}), reals({3}, -6, 6), positives({3}),
            reals({3})),
  };
}

Entries fft_entries() {
  return {
      ENTRY(fft::fft(x[0]), complexes({2, 3})),
      ENTRY(fft::fft(x[0], 4, 0, "ortho"), reals({3, 2})),
      ENTRY(fft::ifft(x[0], 2), complexes({3})),
      ENTRY(fft::rfft(x[0]), reals({2, 4})),
      ENTRY(fft::irfft(x[0]), complexes({3})),
      ENTRY(fft::irfft(x[0], 5, 0, "forward"), complexes({3, 2})),
      ENTRY(fft::fft2(x[0]), complexes({2, 3})),
      ENTRY(fft::ifft2(x[0], Shape{3, -1}), complexes({2, 2})),
      ENTRY(fft::rfft2(x[0]), reals({2, 3})),
      ENTRY(fft::irfft2(x[0]), complexes({2, 3})),
      ENTRY(fft::fftn(x[0]), reals({2, 1, 3})),
      ENTRY(fft::ifftn(x[0], {}, {2, 0}), complexes({2, 1, 3})),
      ENTRY(fft::rfftn(x[0], {}, {1, 0}), reals({3, 2})),
      ENTRY(fft::irfftn(x[0], Shape{3}), complexes({2, 2})),
      ENTRY(fft::fftshift(x[0]), reals({2, 3})),
      ENTRY(fft::ifftshift(x[0], 1), reals({2, 3})),
      ENTRY(fft::fftfreq(5, x[0], x[0].dtype(), x[0].device()), positives({})),
      ENTRY(fft::rfftfreq(4, x[0], x[0].dtype(), x[0].device()), positives({})),
  };
}

}  // namespace lamina::test
