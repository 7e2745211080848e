#include <cstdlib>
#include <cstring>
#include <map>

#include "kernels/emulated_gpu/emulator.h"

namespace emulated_gpu {
namespace {

// No process can map an address with this bit.
constexpr CUdeviceptr device_bit = CUdeviceptr{1} << 62;
constexpr std::size_t allocation_alignment = 256;
// As a float it is NaN, and as an integer -1.
constexpr int unwritten_byte = 0xff;

struct Allocation {
  CUdeviceptr address;
  std::size_t bytes;
  int device;
  bool is_live = false, is_released = false;

  bool holds(CUdeviceptr first, std::size_t count) const {
    return first >= address && first - address + count <= bytes;
  }
};

std::map<CUdeviceptr, Allocation>& allocations() {
  static auto* all = new std::map<CUdeviceptr, Allocation>;
  return *all;
}
std::size_t used_bytes[device_count];

// A kernel goes back and forth between a few buffers.
constexpr std::size_t remembered = 4;
const Allocation* recent[remembered];
std::size_t next_to_forget = 0;

void* on_host(CUdeviceptr address) {
  return reinterpret_cast<void*>(address & ~device_bit);  // NOLINT(performance-no-int-to-ptr)
}

const Allocation* find(CUdeviceptr address, std::size_t bytes) {
  for (const Allocation* each : recent)
    if (each && each->holds(address, bytes)) return each;
  auto after = allocations().upper_bound(address);
  if (after == allocations().begin() || !(--after)->second.holds(address, bytes)) return nullptr;
  return recent[next_to_forget++ % remembered] = &after->second;
}

}  // namespace

CUdeviceptr allocate(std::size_t bytes, CUstream_st& stream) {
  require(bytes > 0, "an allocation of no bytes");
  require(bytes <= memory_capacity - used_bytes[stream.device], "out of memory",
          CUDA_ERROR_OUT_OF_MEMORY);
  // The spare bytes keep an overrun out of the next allocation.
  void* memory = std::aligned_alloc(allocation_alignment,
                                    (bytes / allocation_alignment + 2) * allocation_alignment);
  require(memory != nullptr, "the host is out of memory", CUDA_ERROR_OUT_OF_MEMORY);
  const CUdeviceptr address = reinterpret_cast<CUdeviceptr>(memory) | device_bit;
  Allocation& allocation = allocations()[address] = {address, bytes, stream.device};
  used_bytes[stream.device] += bytes;
  enqueue(stream, [&allocation, memory] {
    std::memset(memory, unwritten_byte, allocation.bytes);
    allocation.is_live = true;
  });
  return address;
}

void release(CUdeviceptr address, CUstream_st& stream) {
  const auto found = allocations().find(address);
  require(found != allocations().end() && !found->second.is_released,
          "freeing what is not allocated", CUDA_ERROR_ILLEGAL_ADDRESS);
  found->second.is_released = true;
  enqueue(stream, [found] {
    require(found->second.is_live, "a free runs before its allocation", CUDA_ERROR_ILLEGAL_ADDRESS);
    for (const Allocation*& each : recent) each = nullptr;
    used_bytes[found->second.device] -= found->second.bytes;
    std::free(on_host(found->first));
    allocations().erase(found);
  });
}

int device_holding(CUdeviceptr address) {
  const Allocation* allocation = find(address, 1);
  return allocation ? allocation->device : -1;
}

void* reach(const void* pointer, std::size_t bytes, std::size_t alignment) {
  const auto address = reinterpret_cast<CUdeviceptr>(pointer);
  const Allocation* allocation = find(address, bytes);
  require(allocation && allocation->is_live, "an access outside every live allocation",
          CUDA_ERROR_ILLEGAL_ADDRESS);
  require(allocation->device == running_device, "an access to another device's memory",
          CUDA_ERROR_ILLEGAL_ADDRESS);
  require((address & (alignment - 1)) == 0, "a misaligned access", CUDA_ERROR_ILLEGAL_ADDRESS);
  return on_host(address);
}

}  // namespace emulated_gpu
