// How the operators of the groups special and complex are called.
#include "oracle/operators.h"

#define OF_INPUT(space, name) ENTRY(name, space::name(a["input"]))
#define FFT_ALONG_ONE(name) \
  ENTRY(name,               \
        fft::name(a["input"], a.extent("n"), a.integer("dim", -1), a.text("norm", "backward")))
#define FFT_ALONG_SEVERAL(name, ...)                                                         \
  ENTRY(name, fft::name(a["input"], a.has("s") ? std::optional(a.shape("s")) : std::nullopt, \
                        a.has("dim") ? a.dims("dim") : __VA_ARGS__, a.text("norm", "backward")))

namespace lamina::test::oracle {

OperatorTable special_operators() {
  return {
      OF_INPUT(lamina, lgamma),
      OF_INPUT(lamina, digamma),
      OF_INPUT(lamina, erfinv),
      OF_INPUT(lamina, i0),
      OF_INPUT(lamina, sinc),
      ENTRY(polygamma, polygamma(a.integer("n"), a["input"])),
      OF_INPUT(special, erfcx),
      OF_INPUT(special, ndtr),
      OF_INPUT(special, ndtri),
      OF_INPUT(special, log_ndtr),
      OF_INPUT(special, i1),
      OF_INPUT(special, i0e),
      OF_INPUT(special, i1e),

      OF_INPUT(lamina, real),
      OF_INPUT(lamina, imag),
      OF_INPUT(lamina, conj),
      OF_INPUT(lamina, angle),
      ENTRY(polar, polar(a["abs"], a["angle"])),
      ENTRY(complex, complex(a["real"], a["imag"])),
      FFT_ALONG_ONE(fft),
      FFT_ALONG_ONE(ifft),
      FFT_ALONG_ONE(rfft),
      FFT_ALONG_ONE(irfft),
      FFT_ALONG_SEVERAL(fft2, Dims{-2, -1}),
      FFT_ALONG_SEVERAL(fftn, Dims(none)),
  };
}

}  // namespace lamina::test::oracle
