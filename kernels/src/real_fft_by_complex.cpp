#include "real_fft_by_complex.h"

#include "devices/backend.h"
#include "primitives/calls.h"

namespace lamina::detail {
namespace {

Tensor computed_by_complex(const Call& call) {
  const int axis = call.axis(), halves = static_cast<int>(call.attributes[2].value());
  const std::int64_t length = call.attributes[3].value();
  const bool inverse = call.attributes[1].value() != 0, doubled = call.attributes[4].value() != 0;
  Tensor spectrum = call.input(0);
  if (!inverse) {
    spectrum =
        prim::fft(prim::convert(spectrum, complex_dtype(spectrum.dtype())), axis, false, halves);
    if (!doubled) return prim::slice_along(spectrum, axis, {0, length / 2 + 1});
  }

  const auto real_term = [&](std::int64_t k) {
    const Tensor term = prim::slice_along(spectrum, axis, {k, 1});
    return prim::convert(bind(Primitive::real, {term}), spectrum.dtype());
  };
  const Tensor inner = prim::slice_along(spectrum, axis, {1, (length - 1) / 2});
  Tensors pieces{real_term(0), inverse ? inner : bind(Primitive::add, {inner, inner})};
  if (length % 2 == 0) pieces.push_back(real_term(length / 2));
  if (!inverse) return prim::concatenate(pieces, axis);

  // An inner term counts twice if its conjugate is there too.
  pieces.push_back(doubled ? bind(Primitive::conj, {prim::reverse(inner, axis)})
                           : prim::zeros(type_of(inner)));
  return bind(Primitive::real, {prim::fft(prim::concatenate(pieces, axis), axis, true, halves)});
}

}  // namespace

void real_fft_by_complex(const Call& call, const PlainNode& result) {
  const VisibleLevels none(nullptr);  // or a trace would take these calls
  const Integers extents = extents_of(result.shape);
  copy_view(view_of(computed_by_complex(call)),
            {result.data, result.dtype, result.device, extents, row_major_strides(extents)});
}

}  // namespace lamina::detail
