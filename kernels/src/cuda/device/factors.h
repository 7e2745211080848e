// Factorisations: small matrices take a thread each, and the rest are prepared for cuSOLVER and
// packed after it.
#pragma once

#include "cuda/device/arguments.h"
#include "matrices/factorizations.h"

namespace lamina::detail::cuda {
namespace {

template <DType dtype, class T = Stored<dtype>>
LAMINA_ON_DEVICE void run_factorize(const Block& block, const FactorArguments& p) {
  const Count size = p.job.result_size(), work = p.job.work_size();
  block.share(p.job.members, [&](Count member) {
    factorize<DirectRotations<T>>(p.job, region(static_cast<T*>(p.result) + member * size, size),
                                  region(static_cast<T*>(p.work) + member * work, work));
  });
}

// A thread solves for one column.
template <DType dtype, class T = Stored<dtype>>
LAMINA_ON_DEVICE void run_substitute(const Block& block, const FactorArguments& p) {
  const Count n = p.job.rows, columns = p.job.result_columns;
  block.share(p.job.members * columns, [&](Count item) {
    const Count member = item / columns;
    const T* a = region(static_cast<T*>(p.work) + member * p.job.work_size(), n * n);
    T* b = region(static_cast<T*>(p.result) + member * n * columns, n * columns);
    substitute<T>({a, 1, n, p.job.is_upper, p.job.is_unit}, {b + item % columns, columns, n, 1});
  });
}

// cuSOLVER's iterations are never shown a NaN or an infinity.
template <DType dtype, class T = Stored<dtype>>
LAMINA_ON_DEVICE void run_screen(const Block& block, const FactorArguments& p) {
  const Count size = p.job.rows * p.job.columns;
  block.share(p.job.members * size, [&](Count item) {
    T* element = static_cast<T*>(p.work) + item / size * p.job.work_size() + item % size;
    if (magnitude(0.0 * load(element)) == 0) return;
    store(element, T(0));
    atomic_max(p.not_finite + item / size, 1);
  });
}

// Writes the parts of the result that cuSOLVER did not. A thread takes one element.
template <DType dtype, class T = Stored<dtype>>
LAMINA_ON_DEVICE void run_pack_factors(const Block& block, const FactorArguments& p) {
  const Count m = p.job.rows, n = p.job.columns, size = p.job.result_size();
  block.share(p.job.members * size, [&](Count item) {
    const Count member = item / size, i = item % size / p.job.result_columns,
                j = item % p.job.result_columns;
    T* const element = static_cast<T*>(p.result) + item;
    const int status = load(p.statuses + member);
    if (p.job.primitive == Primitive::lu) {
      if (j == n)
        store(element, T(static_cast<double>(i < n ? load(p.swaps + member * n + i) - 1 : i)));
    } else if (p.job.primitive == Primitive::cholesky) {
      if (j < i) store(element, T(0));
      else if (status > 0 && i >= status - 1) store(element, T(not_a_number()));
    } else if (p.job.primitive == Primitive::qr) {
      if (j >= m && j - m < i) store(element, T(0));
    } else if (status != 0 || load(p.not_finite + member) != 0) {
      store(element, T(not_a_number()));
    } else if (j == 0) {
      store(element, T(load(p.values + member * n + i)));
    }
  });
}

}  // namespace
}  // namespace lamina::detail::cuda
