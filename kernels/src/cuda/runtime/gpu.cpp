#include "cuda/runtime/gpu.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include "cuda/runtime/image.h"
#include "devices/backend.h"
#include "strides/layout.h"

namespace lamina::detail::cuda {
namespace {

constexpr int warp_size = 32;
// Enough that the last wave of blocks is a small part of a large launch.
constexpr std::int64_t blocks_per_multiprocessor = 256;

struct ChosenStream {
  Device device;
  CUstream stream;
  const void* scope;
  ChosenStream* outer;
};
constinit thread_local ChosenStream* chosen_streams = nullptr;

CUstream stream_for(const Gpu& gpu) {
  for (const ChosenStream* chosen = chosen_streams; chosen; chosen = chosen->outer)
    if (chosen->device == gpu.device) return chosen->stream;
  return gpu.own_stream;
}

// Unlike std::thread::id, it is never reused.
std::uint64_t this_thread() {
  static constinit std::atomic<std::uint64_t> threads{0};
  static thread_local const std::uint64_t number = ++threads;
  return number;
}

void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

const Driver& driver_for(Device device) {
  try {
    return driver();
  } catch (const DeviceError& reason) {
    throw DeviceError(concat(reason.what(), " So there is no device ", device, "."));
  }
}

// A pool of our own, so that keeping its memory does not change how the host's default pool acts.
CUmemoryPool make_pool(int ordinal) {
  const Driver& api = driver();
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = ordinal;
  CUmemoryPool pool = nullptr;
  api.check(api.cuMemPoolCreate(&pool, &properties), "make a memory pool");
  cuuint64_t keep_all = std::numeric_limits<cuuint64_t>::max();
  api.check(api.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all),
            "set up its memory pool");
  return pool;
}

}  // namespace

void push_stream(Device device, CUstream stream, const void* scope) {
  chosen_streams = new ChosenStream{device, stream, scope, chosen_streams};
}

void pop_stream(const void* scope) noexcept {
  ChosenStream** link = &chosen_streams;
  while (*link && (*link)->scope != scope) link = &(*link)->outer;
  if (*link) delete std::exchange(*link, (*link)->outer);
}

ContextScope::ContextScope(CUcontext context) {
  driver().check(driver().cuCtxPushCurrent(context), "select the device");
}

ContextScope::~ContextScope() {
  CUcontext ours = nullptr;
  driver().cuCtxPopCurrent(&ours);
}

Gpu& Gpu::of(Device device) {
  static constinit std::mutex starting;
  static constinit std::atomic<Gpu*> gpus[most_cuda_devices] = {};
  std::atomic<Gpu*>& gpu = gpus[device.index()];
  if (!gpu) {
    const std::lock_guard lock(starting);
    if (!gpu) gpu = new Gpu(device);
  }
  return *gpu;
}

Gpu::Gpu(Device which) : device(which) {
  const Driver& api = driver_for(device);
  if (device.index() >= api.device_count)
    fail<DeviceError>("there is no device ", device, ": cuda_device_count() is ", api.device_count,
                      ".");
  CUdevice handle = 0;
  api.check(api.cuDeviceGet(&handle, device.index()), "find the device");
  const auto attribute = [&](CUdevice_attribute name) {
    int value = 0;
    api.check(api.cuDeviceGetAttribute(&value, name, handle), "describe the device");
    return value;
  };
  if (!attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED))
    fail<DeviceError>(device, " has no stream-ordered memory pools, which Lamina needs.");
  most_blocks = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) * blocks_per_multiprocessor;
  architecture = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                 attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);

  // The primary context is the one that the host's runtime API uses, so pointers are shared.
  api.check(api.cuDevicePrimaryCtxRetain(&context, handle), "open the device");
  const ContextScope scope(context);
  // A blocking stream is ordered with the default stream, which is what simple hosts use.
  api.check(api.cuStreamCreate(&own_stream, CU_STREAM_DEFAULT), "make a stream");
  api.check(api.cuEventCreate(&last_turn, CU_EVENT_DISABLE_TIMING), "make an event");
  pool = make_pool(device.index());
  CUdeviceptr address = 0;
  api.check(api.cuMemAllocFromPoolAsync(&address, sizeof(IndexFault), pool, own_stream),
            "allocate memory");
  api.check(api.cuMemsetD8Async(address, 0, sizeof(IndexFault), own_stream), "clear memory");
  fault = static_cast<IndexFault*>(pointer_to(address));
}

Turn::Turn(Gpu& gpu)
    : gpu_(gpu), lock_(gpu.mutex), context_(gpu.context), stream_(stream_for(gpu)) {
  const bool is_own = stream_ == gpu.own_stream;
  if (is_own && gpu.last_was_own) return;
  const Driver& api = driver();
  if (gpu.last_was_own)
    api.check(api.cuEventRecord(gpu.last_turn, gpu.own_stream), "order its streams");
  api.check(api.cuStreamWaitEvent(stream_, gpu.last_turn, CU_EVENT_WAIT_DEFAULT),
            "order its streams");
  // This fails on a stream of another device, before any work can go there.
  if (!is_own)
    api.check(api.cuEventRecord(gpu.last_turn, stream_), "use the host's stream on this device");
  gpu.last_was_own = is_own;
}

// The host's stream is marked at once: later it may be gone, or mean another thread's.
Turn::~Turn() {
  if (!gpu_.last_was_own) driver().cuEventRecord(gpu_.last_turn, stream_);
}

void* Turn::allocate(std::size_t bytes) const {
  if (bytes == 0) return nullptr;
  const Driver& api = driver();
  CUdeviceptr address = 0;
  CUresult result = api.cuMemAllocFromPoolAsync(&address, bytes, gpu_.pool, stream_);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    // Buffers that are waiting to be freed, or that the pool keeps in pieces, may be enough.
    wait();
    api.cuMemPoolTrimTo(gpu_.pool, 0);
    result = api.cuMemAllocFromPoolAsync(&address, bytes, gpu_.pool, stream_);
  }
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    api.cuMemPoolTrimTo(gpu_.pool, 0);
    fail<DeviceError>(gpu_.device, " is out of memory: ", bytes, " bytes could not be allocated.");
  }
  api.check(result, "allocate memory");
  return pointer_to(address);
}

void Turn::free(void* memory) const noexcept {
  if (memory) driver().cuMemFreeAsync(address_of(memory), stream_);
}

CUfunction Turn::kernel(std::string_view job, DType dtype) const {
  std::string name = "lamina_";
  name.append(job).append("_").append(kernel_spelling(dtype));
  CUfunction& function = gpu_.kernels[name];
  if (function) return function;
  const Driver& api = driver();
  if (!gpu_.module)
    api.check(api.cuModuleLoadData(&gpu_.module, lamina_cuda_image), "load Lamina's kernels");
  CUfunction found = nullptr;
  const CUresult result = api.cuModuleGetFunction(&found, gpu_.module, name.c_str());
  if (result == CUDA_ERROR_NOT_FOUND)
    fail<DTypeError>("CUDA has no ", job, " for ", dtype, ". Convert with .to(dtype).");
  api.check(result, "load a kernel");
  return function = found;
}

// Grids are 1-D, since the other two axes stop at 65,535.
void Turn::launch(CUfunction function, std::int64_t items, const void* arguments) const {
  if (items == 0) return;
  const auto threads = static_cast<unsigned>(
      std::min<std::int64_t>(divide_up(items, warp_size) * warp_size, block_size));
  const auto blocks = static_cast<unsigned>(std::min(divide_up(items, threads), gpu_.most_blocks));
  void* parameters[] = {const_cast<void*>(arguments)};
  driver().check(driver().cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream_,
                                         parameters, nullptr),
                 "start a kernel");
}

IndexCheck Turn::index_check(std::int64_t extent) const {
  gpu_.indexing_threads.insert(this_thread());
  return {extent, gpu_.fault, here.operator_name};
}

void Turn::wait() const {
  driver().check(driver().cuStreamSynchronize(stream_), "finish its work");
}

// Any thread that has used an index may hold a wrong result, and so may the reader. Each is told.
void Turn::report_bad_indices() const {
  const Driver& api = driver();
  if (!gpu_.indexing_threads.empty()) {
    IndexFault fault{};
    api.check(api.cuMemcpyDtoHAsync(&fault, address_of(gpu_.fault), sizeof fault, stream_),
              "read from the device");
    wait();
    std::set<std::uint64_t> threads = std::exchange(gpu_.indexing_threads, {});
    if (fault.is_set) {
      threads.insert(this_thread());
      for (const std::uint64_t thread : threads) gpu_.unreported.emplace(thread, fault);
      api.check(api.cuMemsetD8Async(address_of(gpu_.fault), 0, sizeof fault, stream_),
                "clear memory");
    }
  }
  if (const auto own = gpu_.unreported.extract(this_thread())) {
    const IndexFault& fault = own.mapped();
    fail_in<IndexError>(fault.operator_name, "index ", fault.index,
                        " is out of range for a dimension of extent ", fault.extent,
                        ". This was found after the call, on ", gpu_.device,
                        ": discard what was computed from it.");
  }
}

}  // namespace lamina::detail::cuda
