// The real kernels, compiled for the CPU. See Note [Kernels that run on a host].
#include <lamina/detail/function_ref.h>

#include <algorithm>
#include <cstring>

#include "cuda/device/arguments.h"
#include "kernels/emulated_gpu/emulator.h"

#define LAMINA_ON_DEVICE inline
#define LAMINA_KERNEL(name, Arguments, ...)                                          \
  extern "C" const emulated_gpu::Kernel lamina_##name = {                            \
      sizeof(Arguments), [](const emulated_gpu::Grid& grid, const void* arguments) { \
        __VA_ARGS__(Block{grid}, *static_cast<const Arguments*>(arguments));         \
      }};

namespace lamina::detail::cuda {
namespace {

alignas(largest_state) unsigned char shared_memory[block_size * largest_state];

struct Block {
  std::int64_t index() const { return grid.block; }
  std::int64_t count() const { return grid.blocks; }

  void share(std::int64_t items, FunctionRef<void(std::int64_t)> work) const {
    for (int thread = grid.threads; thread-- > 0;)
      for (std::int64_t item = index() * grid.threads + thread; item < items;
           item += count() * grid.threads)
        work(item);
  }

  void together(FunctionRef<void(int)> work) const {
    for (int thread = grid.threads; thread-- > 0;) work(thread);
  }

  template <class State>
  State* states() const {
    std::memset(shared_memory, 0xff, sizeof shared_memory);
    return reinterpret_cast<State*>(shared_memory);
  }

  emulated_gpu::Grid grid;
};

template <class T>
T load(const T* address) {
  T value;
  std::memcpy(static_cast<void*>(&value), emulated_gpu::reach(address, sizeof(T), alignof(T)),
              sizeof(T));
  return value;
}

template <class T>
void store(T* address, T value) {
  std::memcpy(emulated_gpu::reach(address, sizeof(T), alignof(T)), &value, sizeof(T));
}

template <class T>
T* region(T* address, std::int64_t count) {
  return count == 0 ? nullptr
                    : static_cast<T*>(emulated_gpu::reach(address, count * sizeof(T), alignof(T)));
}

template <class T>
T atomic_exchange(T* address, T value) {
  const T old = load(address);
  store(address, value);
  return old;
}

template <class T>
void atomic_max(T* address, T value) {
  store(address, std::max(load(address), value));
}

template <class T>
void atomic_add(T* address, T value) {
  store(address, load(address) + value);
}

}  // namespace
}  // namespace lamina::detail::cuda

#include "cuda/device/kernels.cu"
