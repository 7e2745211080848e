// The part of the driver's API that Lamina and its tests call.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "kernels/emulated_gpu/emulator.h"

struct CUmemPoolHandle_st {
  int device;
};

namespace emulated_gpu {
namespace {

constexpr std::uint32_t fatbin_magic = 0xba55ed50;
constexpr unsigned most_blocks_in_x = 0x7fffffff, most_blocks_in_y_or_z = 65535, most_threads = 256;
constexpr std::size_t most_argument_bytes = 4096;

std::mutex one_call_at_a_time;
bool is_initialised = false;
CUresult fault = CUDA_SUCCESS;
char last_reason[128];
CUctx_st contexts[device_count] = {{0}, {1}};
CUmemPoolHandle_st pools[device_count] = {{0}, {1}};

constexpr int deepest_context_stack = 8;
thread_local CUcontext context_stack[deepest_context_stack];
thread_local int context_depth = 0;

void require_device(int ordinal) {
  require(is_initialised, "cuInit was not called", CUDA_ERROR_NOT_INITIALIZED);
  require(ordinal >= 0 && ordinal < device_count, "no such device", CUDA_ERROR_INVALID_DEVICE);
}

CUstream_st& local_stream(CUstream handle) {
  CUstream_st& stream = stream_of(handle);
  require(stream.device == current_device(), "the stream is another device's",
          CUDA_ERROR_INVALID_HANDLE);
  return stream;
}

void* on_device(CUdeviceptr address, std::size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reach(reinterpret_cast<const void*>(address), bytes, 1);
}

CUresult later(CUstream stream, const std::function<void()>& task) {
  return answer([&] { enqueue(local_stream(stream), task); });
}

// The file stays open, so that no later library has its name.
void* load_generated(const void* image) {
  HostImage header{};
  std::memcpy(&header, image, sizeof header);
  require(header.magic == HostImage::expected_magic, "not an image", CUDA_ERROR_INVALID_IMAGE);
  const int file = memfd_create("kernels", MFD_CLOEXEC);
  require(
      write(file, static_cast<const char*>(image) + sizeof header, header.bytes) == header.bytes,
      "the image could not be copied", CUDA_ERROR_INVALID_IMAGE);
  void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  require(library != nullptr, "the image could not be loaded", CUDA_ERROR_INVALID_IMAGE);
  *static_cast<decltype(&reach)*>(dlsym(library, "reach")) = reach;
  return library;
}

}  // namespace

CUresult answer(const std::function<void()>& call) {
  const std::lock_guard lock(one_call_at_a_time);
  if (fault != CUDA_SUCCESS) return fault;
  try {
    call();
    return CUDA_SUCCESS;
  } catch (const Refusal& refusal) {
    std::strncpy(last_reason, refusal.what(), sizeof last_reason - 1);
    if (refusal.code == CUDA_ERROR_ILLEGAL_ADDRESS) fault = refusal.code;
    return refusal.code;
  }
}

int current_device() {
  require(context_depth > 0, "no context is current", CUDA_ERROR_INVALID_CONTEXT);
  return context_stack[context_depth - 1]->device;
}

}  // namespace emulated_gpu

using namespace emulated_gpu;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

std::int64_t emulated_gpu_launches = 0;

void emulated_gpu_recover() { fault = CUDA_SUCCESS; }

// ---- devices and contexts

CUresult cuInit(unsigned /*flags*/) {
  return answer([] { is_initialised = true; });
}

CUresult cuDriverGetVersion(int* version) {
  return answer([&] { *version = CUDA_VERSION; });
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = last_reason;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return answer([&] { require_device(0), *count = device_count; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return answer([&] { require_device(ordinal), *device = ordinal; });
}

// With one multiprocessor, modest sizes already make the kernels' threads loop.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return answer([&] {
    require_device(device);
    switch (attribute) {
      case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = 1; break;
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
      default: require(false, "this attribute is not emulated");
    }
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer([&] { require_device(device), *context = &contexts[device]; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (!context || context_depth == deepest_context_stack) return CUDA_ERROR_INVALID_CONTEXT;
  context_stack[context_depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  *context = context_stack[--context_depth];
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = context_depth > 0 ? context_stack[context_depth - 1] : nullptr;
  return CUDA_SUCCESS;
}

// ---- streams and events

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return answer([&] { *stream = make_stream(flags != CU_STREAM_NON_BLOCKING); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return answer([&] { stream_of(stream).is_destroyed = true; });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return answer([&] {
    CUstream_st& stream = stream_of(handle);
    enqueue(stream, [] {});
    run_until(end_of(stream));
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return answer([&] { enqueue(stream_of(stream), [recorded = *event] { run_until(recorded); }); });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return answer([&] { *event = new CUevent_st{current_device()}; });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return answer([&] {
    CUstream_st& stream = stream_of(handle);
    require(stream.device == event->device, "the event is another device's",
            CUDA_ERROR_INVALID_HANDLE);
    enqueue(stream, [] {});
    *event = end_of(stream);
  });
}

// ---- memory. The host's is treated as pinned, so a copy does not touch it until the stream runs.

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return answer([&] {
    require(properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
            "a pool must be pinned to a device");
    require_device(properties->location.id);
    *pool = &pools[properties->location.id];
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute /*attribute*/, void* value) {
  return answer([&] { require(pool && value, "a null argument"); });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, std::size_t /*kept*/) {
  return answer([&] { require(pool != nullptr, "a null pool"); });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return answer([&] {
    require(pool->device == current_device(), "the pool is another device's");
    *address = allocate(bytes, local_stream(stream));
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  return answer([&] { *address = allocate(bytes, local_stream(stream)); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return answer([&] { release(address, local_stream(stream)); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, std::size_t bytes,
                           CUstream stream) {
  return later(stream, [=] { std::memcpy(on_device(target, bytes), source, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  return later(stream, [=] { std::memcpy(target, on_device(source, bytes), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes,
                           CUstream stream) {
  return later(stream, [=] {
    require(target + bytes <= source || source + bytes <= target, "a copy overlaps itself",
            CUDA_ERROR_ILLEGAL_ADDRESS);
    std::memcpy(on_device(target, bytes), on_device(source, bytes), bytes);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char byte, std::size_t bytes,
                         CUstream stream) {
  return later(stream, [=] { std::memset(on_device(target, bytes), byte, bytes); });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return answer([&] {
    require(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL && device_holding(address) >= 0,
            "not a device's pointer");
    *static_cast<int*>(value) = device_holding(address);
  });
}

// ---- kernels. A module is this library or a generated one, whose symbols are named as kernels.

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return answer([&] {
    current_device();
    const bool is_fatbin = std::memcmp(image, &fatbin_magic, sizeof fatbin_magic) == 0;
    *module = static_cast<CUmodule>(is_fatbin ? dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD)
                                              : load_generated(image));
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return answer([&] {
    *function = static_cast<CUfunction>(dlsym(module, name));
    require(*function != nullptr, "no such kernel", CUDA_ERROR_NOT_FOUND);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void** parameters,
                        void** /*extra*/) {
  return answer([&] {
    require(blocks > 0 && blocks_y > 0 && blocks_z > 0 && threads > 0, "an empty launch");
    require(blocks <= most_blocks_in_x && blocks_y <= most_blocks_in_y_or_z &&
                blocks_z <= most_blocks_in_y_or_z,
            "an oversized grid");
    require(threads <= most_threads, "a block beyond the kernel's launch bounds");
    require(blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1 && shared_bytes == 0,
            "the kernels are 1-D, with static shared memory");
    ++emulated_gpu_launches;
    const Kernel kernel = *reinterpret_cast<const Kernel*>(function);
    require(kernel.argument_bytes <= most_argument_bytes, "too many bytes of arguments");
    std::vector<std::max_align_t> arguments(kernel.argument_bytes / sizeof(std::max_align_t) + 1);
    std::memcpy(arguments.data(), parameters[0], kernel.argument_bytes);
    enqueue(local_stream(stream), [=, arguments = std::move(arguments)] {
      for (std::int64_t block = blocks; block-- > 0;)
        kernel.run_block({block, blocks, static_cast<int>(threads)}, arguments.data());
    });
  });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
