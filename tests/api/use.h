// The files of this folder are a program that uses every public name. It is compiled and linked,
// never run. Once a release has shipped, add to it, but change no line: that would be a break.
#pragma once

// Hosts include this, and it defines the macro I.
#include <complex.h>  // NOLINT(modernize-deprecated-headers)
#include <lamina/lamina.h>

#include <iostream>

namespace lm = lamina;
using lm::Tensor;
using Tensors = std::vector<Tensor>;

// Compiles only if each value has that type.
template <class T>
void are(const std::same_as<T> auto&...) {}

// Arguments of each type.
inline Tensor x;
inline Tensors xs;
inline lm::Dim n;
inline lm::Dims dims;
inline lm::Shape shape;
inline lm::DType dtype;
inline lm::Device device;
inline int i;
inline bool flag;
inline double number;
inline std::int64_t count;
inline std::string_view text;
inline std::optional<Tensor> any_x;
inline std::optional<lm::Dim> any_n;
inline std::optional<lm::Shape> any_shape;
inline std::optional<lm::DType> any_dtype;
inline std::optional<int> any_i;
inline std::optional<double> any_number;
inline std::optional<std::int64_t> any_count;
inline std::optional<std::string_view> any_text;

inline Tensor unary(const Tensor& a) { return a; }
inline Tensor binary(const Tensor& a, const Tensor& b) { return a * b; }
