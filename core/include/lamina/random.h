/// @file
/// Random numbers. The generator is counter-based (Philox), so a seed gives the same numbers at any
/// thread count. Each thread, and each child of `fork`, has a stream of its own.
#pragma once

#include <lamina/tensor.h>

#include <optional>

namespace lamina {

/// Restarts this thread's generator from a seed, which also decides the streams of threads that
/// have not drawn yet.
void manual_seed(std::uint64_t seed);
/// This thread's generator, as two int64 numbers.
Tensor rng_state();
/// Restores a state that `rng_state` returned, on this thread or another.
void set_rng_state(const Tensor& state);

/// Uniform on [0, 1).
Tensor rand(const Shape& shape, DType dtype = float64, Device device = Device::cpu());
/// Normal, with mean 0 and variance 1.
Tensor randn(const Shape& shape, DType dtype = float64, Device device = Device::cpu());
/// Integers, uniform on [low, high). The dtype must hold each of them.
Tensor randint(std::int64_t low, std::int64_t high, const Shape& shape, DType dtype = int64,
               Device device = Device::cpu());
/// Integers, uniform on [0, high).
Tensor randint(std::int64_t high, const Shape& shape, DType dtype = int64,
               Device device = Device::cpu());

/// `rand` with the input's shape, device and (by default) dtype.
Tensor rand_like(const Tensor& input, std::optional<DType> dtype = {});
/// `randn` with the input's shape, device and (by default) dtype.
Tensor randn_like(const Tensor& input, std::optional<DType> dtype = {});
/// `randint` with the input's shape, device and (by default) dtype.
Tensor randint_like(const Tensor& input, std::int64_t low, std::int64_t high,
                    std::optional<DType> dtype = {});
/// `randint` from 0, with the input's shape, device and (by default) dtype.
Tensor randint_like(const Tensor& input, std::int64_t high, std::optional<DType> dtype = {});

}  // namespace lamina
