// Lamina's side of what the two libraries spell differently. Keep it in step with with_libtorch.h.
#pragma once

#include <lamina/lamina.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace bench {

namespace lib = lamina;
using lib::Tensor;

// Call before anything else.
inline void configure(int threads) { lib::set_num_threads(threads); }

// While one lives, no derivative is taken. Lamina needs no telling.
struct WithoutDerivatives {};

template <class T>
Tensor from_vector(const std::vector<T>& row_major, const std::vector<std::int64_t>& shape) {
  return lib::tensor(row_major, lib::Shape(shape));
}

inline std::vector<double> to_vector(const Tensor& x) { return x.to_vector(); }

// Complex numbers as pairs along a new last dimension.
inline Tensor as_reals(const Tensor& x) {
  const bool is_complex = x.dtype() == lib::complex64 || x.dtype() == lib::complex128;
  return is_complex ? lib::stack({real(x), imag(x)}, -1) : x;
}

inline Tensor solve(const Tensor& a, const Tensor& b) { return lib::linalg::solve(a, b); }
inline Tensor cholesky(const Tensor& a) { return lib::linalg::cholesky(a); }
inline auto eigh(const Tensor& a) { return lib::linalg::eigh(a); }
inline Tensor det(const Tensor& a) { return lib::linalg::det(a); }
inline Tensor variance(const Tensor& x, int dim) { return lib::var(x, dim); }
inline Tensor rectified(const Tensor& x) { return lib::nn::relu(x); }

// The same value, safe to write to.
inline Tensor writable(const Tensor& x) { return x; }

inline Tensor read(const Tensor& x, std::int64_t position) { return x[position]; }

inline void write(Tensor& x, std::int64_t position, Tensor value) {
  x.at(position) = std::move(value);
}

// The gradient of f at one tensor, or at a vector of them.
template <class F, class Point>
Point gradient(const F& f, const Point& x) {
  return lib::grad(f)(x);
}

// {f's gradient, f's Hessian times v}, by forward mode over reverse mode.
template <class F>
std::pair<Tensor, Tensor> gradient_and_hvp(const F& f, const Tensor& x, const Tensor& v) {
  return lib::jvp(lib::grad(f), x, v);
}

}  // namespace bench
