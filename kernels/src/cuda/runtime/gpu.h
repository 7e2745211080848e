// Note [One timeline]. All of Lamina's work on a device is in one order, whichever threads start it
// and whichever streams they chose: a Turn locks the device, and makes its stream wait for the last
// turn's. So a buffer may be used or freed on any thread with no further bookkeeping.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "cuda/device/arguments.h"
#include "cuda/runtime/driver.h"

struct cublasContext;
struct cusolverDnContext;
struct cusolverDnParams;

namespace lamina::detail::cuda {

// One device's resources. They are made on first use and never destroyed, since the driver may be
// gone by then.
struct Gpu {
  // Throws a DeviceError if the device is absent.
  static Gpu& of(Device device);
  explicit Gpu(Device which);

  Device device;
  std::int64_t most_blocks = 0;
  int architecture = 0;  // 90 for sm_90
  CUcontext context = nullptr;
  CUstream own_stream = nullptr;
  CUmemoryPool pool = nullptr;
  IndexFault* fault = nullptr;

  std::mutex mutex;  // for all that follows
  CUevent last_turn = nullptr;
  bool last_was_own = true;  // then `last_turn` is recorded only when another stream needs it
  CUmodule module = nullptr;
  std::unordered_map<std::string, CUfunction> kernels;
  std::unordered_map<std::string, std::vector<void*>> generated;  // jit's kernels, by their text
  cublasContext* cublas = nullptr;
  cusolverDnContext* cusolver = nullptr;
  cusolverDnParams* cusolver_settings = nullptr;
  std::set<std::uint64_t> indexing_threads;  // since `fault` was last read
  std::map<std::uint64_t, IndexFault> unreported;
};

// Makes a context current, and then gives the host its own back.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();
};

// The streams that this thread's CudaStreamScopes chose.
void push_stream(Device device, CUstream stream, const void* scope);
void pop_stream(const void* scope) noexcept;

// A dtype as its enumerator is spelt, which is how kernels are named.
inline std::string kernel_spelling(DType dtype) {
  return dtype == boolean ? "boolean" : to_string(dtype);
}

// The right to put work on a device.
class Turn {
 public:
  explicit Turn(Gpu& gpu);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  Gpu& gpu() const { return gpu_; }
  CUstream stream() const { return stream_; }

  // Null for 0 bytes.
  void* allocate(std::size_t bytes) const;
  void free(void* memory) const noexcept;
  // For a library that is about to start: its memory is not from our pool, which may hold all that
  // is free.
  void release_idle_memory() const {
    wait();
    driver().cuMemPoolTrimTo(gpu_.pool, 0);
  }

  // Starts the kernel for that job and dtype, with at least one thread for each of `items` if the
  // grid allows. No items start nothing.
  template <class Arguments>
  void launch(std::string_view job, DType dtype, std::int64_t items,
              const Arguments& arguments) const {
    static_assert(sizeof arguments <= 4096);
    if (items != 0) launch(kernel(job, dtype), items, &arguments);
  }
  void launch(CUfunction function, std::int64_t items, const void* arguments) const;

  // For a kernel that follows indices into a dimension of that extent.
  IndexCheck index_check(std::int64_t extent) const;
  void wait() const;
  // Throws an IndexError if a kernel met a bad index. It waits if one may have.
  void report_bad_indices() const;

 private:
  CUfunction kernel(std::string_view job, DType dtype) const;

  Gpu& gpu_;
  std::lock_guard<std::mutex> lock_;
  ContextScope context_;
  CUstream stream_;
};

// Device memory for the length of a turn.
class Workspace {
 public:
  Workspace(const Turn& turn, std::int64_t bytes)
      : turn_(turn), data_(turn.allocate(static_cast<std::size_t>(bytes))) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { turn_.free(data_); }

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  const Turn& turn_;
  void* data_;
};

}  // namespace lamina::detail::cuda
