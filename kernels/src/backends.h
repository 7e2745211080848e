// How the CUDA backend is found without being linked into every program.
#pragma once

#include <atomic>

#include "devices/backend.h"

namespace lamina::detail {

// Device::cuda sets it, and is the user's only source of such a Device. So a program that never
// calls that carries no CUDA kernels.
extern constinit std::atomic<Backend& (*)(Device)> find_cuda_backend;

}  // namespace lamina::detail
