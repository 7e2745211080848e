// Note [Kernels that run on a host]. This is all that a kernel's body knows of the GPU: its block,
// and accesses to global memory. The tests have another version, so that they can run the same
// bodies on a CPU and check each access.
#pragma once

#include <cuda/atomic>

#include "cuda/device/arguments.h"

#define LAMINA_ON_DEVICE __device__ __forceinline__

// Defines the kernel of that name, which runs the body that follows its arguments' type.
#define LAMINA_KERNEL(name, Arguments, ...)                        \
  extern "C" __global__ void __launch_bounds__(block_size)         \
      lamina_##name(const __grid_constant__ Arguments arguments) { \
    __VA_ARGS__(Block(), arguments);                               \
  }

namespace lamina::detail::cuda {

struct Block {
  LAMINA_ON_DEVICE std::int64_t index() const { return blockIdx.x; }
  LAMINA_ON_DEVICE std::int64_t count() const { return gridDim.x; }

  // Calls work(item) for each item in [0, items), spread over the whole grid.
  template <class Work>
  LAMINA_ON_DEVICE void share(std::int64_t items, const Work& work) const {
    const std::int64_t step = count() * blockDim.x;
    LAMINA_ROLLED
    for (std::int64_t item = index() * blockDim.x + threadIdx.x; item < items; item += step)
      work(item);
  }

  // Calls work(thread) on each of the block's threads, and waits for all of them.
  template <class Work>
  LAMINA_ON_DEVICE void together(const Work& work) const {
    work(static_cast<int>(threadIdx.x));
    __syncthreads();
  }

  // Shared memory, with one state for each thread.
  template <class State>
  LAMINA_ON_DEVICE State* states() const {
    __shared__ __align__(16) unsigned char bytes[block_size * sizeof(State)];
    return reinterpret_cast<State*>(bytes);
  }
};

template <class T>
LAMINA_ON_DEVICE T load(const T* address) {
  return *address;
}

template <class T>
LAMINA_ON_DEVICE void store(T* address, T value) {
  *address = value;
}

// For a thread that works on so many elements in place.
template <class T>
LAMINA_ON_DEVICE T* region(T* address, std::int64_t /*count*/) {
  return address;
}

template <class T>
LAMINA_ON_DEVICE auto atomic(T* address) {
  return ::cuda::atomic_ref<T, ::cuda::thread_scope_device>(*address);
}

template <class T>
LAMINA_ON_DEVICE T atomic_exchange(T* address, T value) {
  return atomic(address).exchange(value, ::cuda::memory_order_relaxed);
}

template <class T>
LAMINA_ON_DEVICE void atomic_max(T* address, T value) {
  atomic(address).fetch_max(value, ::cuda::memory_order_relaxed);
}

template <class T>
LAMINA_ON_DEVICE void atomic_add(T* address, T value) {
  atomic(address).fetch_add(value, ::cuda::memory_order_relaxed);
}

// The GPU's atomic float32 addition flushes subnormals, which only a tiny term can notice.
LAMINA_ON_DEVICE void atomic_add(float* address, float value) {
  if (fabsf(value) >= 0x1p-100F) {
    atomicAdd(address, value);
  } else if (value != 0) {
    float seen = atomic(address).load(::cuda::memory_order_relaxed);
    while (!atomic(address).compare_exchange_weak(seen, seen + value, ::cuda::memory_order_relaxed))
      continue;
  }
}

}  // namespace lamina::detail::cuda
