// LibTorch's side of what the two libraries spell differently. Keep it in step with with_lamina.h.
#pragma once

#include <torch/torch.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace bench {

namespace lib = torch;
using lib::Tensor;

// Call before anything else.
inline void configure(int threads) {
  torch::set_num_threads(threads);
  torch::set_default_dtype(caffe2::TypeMeta::Make<double>());
}

// While one lives, no derivative is taken. This is LibTorch's cheapest dispatch.
using WithoutDerivatives = c10::InferenceMode;

template <class T>
Tensor from_vector(const std::vector<T>& row_major, const std::vector<std::int64_t>& shape) {
  return torch::from_blob(const_cast<T*>(row_major.data()), shape, torch::dtype<T>()).clone();
}

inline std::vector<double> to_vector(const Tensor& x) {
  const Tensor dense = x.to(torch::kFloat64).contiguous();
  return {dense.const_data_ptr<double>(), dense.const_data_ptr<double>() + dense.numel()};
}

// Complex numbers as pairs along a new last dimension.
inline Tensor as_reals(const Tensor& x) { return x.is_complex() ? torch::view_as_real(x) : x; }

inline Tensor solve(const Tensor& a, const Tensor& b) { return torch::linalg_solve(a, b); }
inline Tensor cholesky(const Tensor& a) { return torch::linalg_cholesky(a); }
inline auto eigh(const Tensor& a) { return torch::linalg_eigh(a); }
inline Tensor det(const Tensor& a) { return torch::linalg_det(a); }
inline Tensor variance(const Tensor& x, int dim) { return torch::var(x, torch::IntArrayRef{dim}); }
inline Tensor rectified(const Tensor& x) { return torch::relu(x); }

// The same value, safe to write to.
inline Tensor writable(const Tensor& x) { return x.clone(); }

// A copy: autograd refuses a saved view once its base has been written to.
inline Tensor read(const Tensor& x, std::int64_t position) { return x[position].clone(); }

inline void write(Tensor& x, std::int64_t position, const Tensor& value) {
  x[position].copy_(value);
}

inline Tensor watched(const Tensor& x) { return x.detach().requires_grad_(); }

// The gradient of f at one tensor.
template <class F>
Tensor gradient(const F& f, const Tensor& x) {
  const Tensor input = watched(x);
  return torch::autograd::grad({f(input)}, {input})[0];
}

// The gradient of f at a vector of tensors.
template <class F>
std::vector<Tensor> gradient(const F& f, std::vector<Tensor> inputs) {
  for (Tensor& input : inputs) input = watched(input);
  return torch::autograd::grad({f(inputs)}, inputs);
}

// {f's gradient, f's Hessian times v}, by a second backward pass: the C++ API has no `jvp`.
template <class F>
std::pair<Tensor, Tensor> gradient_and_hvp(const F& f, const Tensor& x, const Tensor& v) {
  const Tensor input = watched(x);
  const Tensor slope = torch::autograd::grad({f(input)}, {input}, {}, /*retain_graph=*/true,
                                             /*create_graph=*/true)[0];
  return {slope.detach(), torch::autograd::grad({slope}, {input}, {v})[0]};
}

}  // namespace bench
