/// @file
/// Discrete Fourier transforms, in O(n log n) at any length. Integers count as float64, and 16-bit
/// floats as float32.
///
/// `n`, or `s` for several dimensions, is the length of the signal: the input is cut or padded with
/// zeros to fit it, and in `s` -1 keeps a length. `norm` says which direction divides by the
/// length: "backward", "forward", or "ortho" for its square root in both. A `dim` of `none` means
/// the last dimensions, as many as `s` lists, or else all.
#pragma once

#include <lamina/tensor.h>

#include <optional>
#include <string_view>

namespace lamina::fft {

/// out[k] = Σ input[j] exp(-2πi jk / n).
Tensor fft(const Tensor& input, std::optional<Dim> n = {}, int dim = -1,
           std::string_view norm = "backward");
/// The inverse of `fft`.
Tensor ifft(const Tensor& input, std::optional<Dim> n = {}, int dim = -1,
            std::string_view norm = "backward");
/// The first n / 2 + 1 terms of `fft` of a real input. The rest are their conjugates.
Tensor rfft(const Tensor& input, std::optional<Dim> n = {}, int dim = -1,
            std::string_view norm = "backward");
/// The inverse of `rfft`. From m terms, n defaults to 2 (m - 1): give it if it is odd.
Tensor irfft(const Tensor& input, std::optional<Dim> n = {}, int dim = -1,
             std::string_view norm = "backward");

/// `fft` along each of the dimensions.
Tensor fftn(const Tensor& input, const std::optional<Shape>& s = {}, const Dims& dim = none,
            std::string_view norm = "backward");
/// The inverse of `fftn`.
Tensor ifftn(const Tensor& input, const std::optional<Shape>& s = {}, const Dims& dim = none,
             std::string_view norm = "backward");
/// `rfft` along the last of the dimensions, and `fft` along the others.
Tensor rfftn(const Tensor& input, const std::optional<Shape>& s = {}, const Dims& dim = none,
             std::string_view norm = "backward");
/// The inverse of `rfftn`.
Tensor irfftn(const Tensor& input, const std::optional<Shape>& s = {}, const Dims& dim = none,
              std::string_view norm = "backward");

/// `fftn`, by default over the last two dimensions.
Tensor fft2(const Tensor& input, const std::optional<Shape>& s = {}, const Dims& dim = {-2, -1},
            std::string_view norm = "backward");
/// `ifftn`, by default over the last two dimensions.
Tensor ifft2(const Tensor& input, const std::optional<Shape>& s = {}, const Dims& dim = {-2, -1},
             std::string_view norm = "backward");
/// `rfftn`, by default over the last two dimensions.
Tensor rfft2(const Tensor& input, const std::optional<Shape>& s = {}, const Dims& dim = {-2, -1},
             std::string_view norm = "backward");
/// `irfftn`, by default over the last two dimensions.
Tensor irfft2(const Tensor& input, const std::optional<Shape>& s = {}, const Dims& dim = {-2, -1},
              std::string_view norm = "backward");

/// The frequency of each term of `fft` of n samples that are d apart: 0, 1, ..., -2, -1, over n d.
Tensor fftfreq(Dim n, const Tensor& d = 1.0, DType dtype = float64, Device device = Device::cpu());
/// The frequency of each term of `rfft`: 0, 1, ..., n / 2, over n d.
Tensor rfftfreq(Dim n, const Tensor& d = 1.0, DType dtype = float64, Device device = Device::cpu());
/// Moves the term of frequency 0 to the middle of each of the dimensions.
Tensor fftshift(const Tensor& input, const Dims& dim = none);
/// The inverse of `fftshift`.
Tensor ifftshift(const Tensor& input, const Dims& dim = none);

}  // namespace lamina::fft
