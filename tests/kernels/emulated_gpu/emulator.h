// A stand-in for a GPU's driver, cuBLAS and NVRTC, for tests only. It is built under the names of
// their files, so the library under test is the one that ships. It runs the real kernel bodies on
// the CPU, and is stricter than a GPU:
//
// - A device address cannot be dereferenced by the host, and each access by a kernel is checked.
// - Work runs as late as the streams allow, so a missing wait reads memory that is not yet written.
// - Blocks and threads run backward, so nothing can rely on their order.
//
// It cannot show that nvcc's code is right, how fast it is, or that threads do not race.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <stdexcept>

struct CUctx_st {
  int device;
};

struct CUstream_st {
  int device;
  bool is_blocking;
  bool is_destroyed = false;
  std::deque<std::function<void()>> waiting = {};
  std::uint64_t started = 0;  // how many tasks have left the queue
};

struct CUevent_st {
  int device;
  CUstream stream = nullptr;
  std::uint64_t tasks = 0;  // of that stream
};

namespace emulated_gpu {

inline constexpr int device_count = 2;
inline constexpr std::size_t memory_capacity = std::size_t{2} << 30;

// A call that the driver would refuse.
struct Refusal : std::runtime_error {
  Refusal(CUresult result, const std::string& reason) : runtime_error(reason), code(result) {}
  CUresult code;
};
inline void require(bool condition, const char* reason, CUresult code = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Refusal(code, reason);
}

// Runs one call of the API, alone. After a fault on the device every call fails, as on a GPU.
CUresult answer(const std::function<void()>& call);
// The device of the calling thread's context, which it must have.
int current_device();

// ---- streams

// Null is the current device's default stream.
CUstream_st& stream_of(CUstream handle);
CUstream make_stream(bool is_blocking);
void enqueue(CUstream_st& stream, std::function<void()> task);
CUevent_st end_of(CUstream_st& stream);
void run_until(const CUevent_st& event);

// ---- memory

// The memory is usable from when `stream` gets here.
CUdeviceptr allocate(std::size_t bytes, CUstream_st& stream);
void release(CUdeviceptr address, CUstream_st& stream);
// -1 if it is no device's address.
int device_holding(CUdeviceptr address);
// Where the running task finds those bytes. It is a fault unless they are live on its device.
void* reach(const void* pointer, std::size_t bytes, std::size_t alignment);
// The device of the task that is running.
extern int running_device;

// ---- kernels

struct Grid {
  std::int64_t block, blocks;
  int threads;
};
struct Kernel {
  std::size_t argument_bytes;
  void (*run_block)(const Grid&, const void* arguments);
};

// What the stand-in for NVRTC gives for a cubin: this, and then a shared library for the CPU.
struct HostImage {
  static constexpr std::uint32_t expected_magic = 0x74736f68;
  std::uint32_t magic, bytes;
};

}  // namespace emulated_gpu

// Forgets a fault on the device, for the tests of the emulator itself.
extern "C" void emulated_gpu_recover();
