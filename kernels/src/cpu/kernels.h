// The CPU's kernels. Each fills a contiguous result, as Backend::run describes.
#pragma once

#include "primitives/primitive.h"

namespace lamina::detail::cpu {

void copy(const View& source, const View& target);

// The rows of the elementwise table, and convert.
void elementwise(const Call& call, const PlainNode& result);
void special_function(const Call& call, const PlainNode& result);
// sum, prod, max and min.
void reduce(const Call& call, const PlainNode& result);
// Does again those of a product's results that left the range.
void repair_products(const PlainNode& source, const PlainNode& result);
// argmax and argmin.
void find_extreme(const Call& call, const PlainNode& result);
// cumsum and cumprod.
void cumulate(const Call& call, const PlainNode& result);
void recur(const Call& call, const PlainNode& result);
void argsort(const Call& call, const PlainNode& result);
void fourier_transform(const Call& call, const PlainNode& result);
void real_fourier_transform(const Call& call, const PlainNode& result);
void gather(const Call& call, const PlainNode& result);
// scatter and scatter_add.
void scatter(const Call& call, const PlainNode& result);
void wrap_index(const Call& call, const PlainNode& result);
void iota(const PlainNode& result);
void matmul(const Call& call, const PlainNode& result);
// The rest of the matrices family.
void factorize(const Call& call, const PlainNode& result);

[[noreturn]] void fail_for_dtype(Primitive primitive, DType dtype);

}  // namespace lamina::detail::cpu
