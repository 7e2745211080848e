// The algorithms of matrices/, as entries of the loop table.
#pragma once

#include "cpu/loop_table.h"
#include "matrices/factorizations.h"

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

template <class T>
Runs<T> runs_of(const Rows& rows) {
  return {reinterpret_cast<T*>(rows.data), rows.stride, rows.count, rows.length};
}

template <class T, class Rotations>
constexpr FactorLoops factor_loops{
    [](const MatrixJob& job, std::byte* result, std::byte* work) {
      math::factorize<Rotations>(job, reinterpret_cast<T*>(result), reinterpret_cast<T*>(work));
    },
    [](const Rows& a, std::int64_t first, std::int64_t last) {
      eliminate(runs_of<T>(a), first, last);
    },
    [](const Rows& a) { factor_positive_definite(runs_of<T>(a)); },
    [](const Matrix& a, bool is_upper, bool is_unit, const Rows& b) {
      substitute<T>(
          {reinterpret_cast<const T*>(a.data), a.row_stride, a.column_stride, is_upper, is_unit},
          runs_of<T>(b));
    }};

}  // namespace
}  // namespace lamina::detail::cpu
