// The CUDA backend, and the public functions that are the only way to it.
#include <lamina/cuda.h>

#include <array>

#include "backends.h"
#include "cuda/launches.h"
#include "cuda/runtime/nvrtc.h"
#include "real_fft_by_complex.h"

namespace lamina {
namespace detail::cuda {
namespace {

class CudaBackend final : public codegen::GpuBackend {
 public:
  explicit CudaBackend(Device device = {}) : device_(device) {}

  void* allocate(std::size_t bytes) override { return Turn(gpu()).allocate(bytes); }

  void deallocate(void* memory, std::size_t /*bytes*/) noexcept override {
    try {
      Turn(gpu()).free(memory);
    } catch (const std::exception&) {
      // The driver has shut down or the device is lost, and the memory went with it.
    }
  }

  // A kernel that met either fault would end all work on the device.
  void check_memory(const void* data, DType dtype) override {
    const ContextScope context(gpu().context);
    int ordinal = -1;
    if (driver().cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                       address_of(data)) != CUDA_SUCCESS ||
        ordinal != device_.index())
      fail<DeviceError>("the pointer is not to memory of ", device_,
                        ". Name the device that it was allocated on.");
    if (address_of(data) % size_of(dtype) != 0)
      fail<ValueError>("on CUDA, a pointer to ", dtype, " must be aligned to ", size_of(dtype),
                       " bytes.");
  }

  void copy(const View& source, const View& target) override { cuda::copy(source, target); }

  void run(const Call& call, const Tensor& output) override {
    if (call.primitive == Primitive::real_fft) return real_fft_by_complex(call, plain(output));
    const Turn turn(gpu());
    const PlainNode& result = plain(output);
    if (info_of(call.primitive).family == Family::reduce) return reduce(turn, call, result);
    switch (call.primitive) {
      case Primitive::wrap_index: return wrap_index(turn, call, result);
      case Primitive::cumsum:
      case Primitive::cumprod: return cumulate(turn, call, view_of(output));
      case Primitive::recur: return recur(turn, call, result);
      case Primitive::argsort: return argsort(turn, call, view_of(output));
      case Primitive::fft: return fourier_transform(turn, call, view_of(output));
      case Primitive::gather: return gather(turn, call, result);
      case Primitive::scatter:
      case Primitive::scatter_add: return scatter(turn, call, result);
      case Primitive::iota: return iota(turn, result);
      case Primitive::matmul: return matmul(turn, call, result);
      default: break;
    }
    if (info_of(call.primitive).family == Family::matrices) factorize(turn, call, output);
    else elementwise(turn, call, result);
  }

  void synchronize() override {
    const Turn turn(gpu());
    turn.wait();
    turn.report_bad_indices();
  }

  codegen::GpuCode compile(const std::string& source, std::size_t kernel_count,
                           bool is_strict) override {
    return compile_with_nvrtc(gpu(), source, kernel_count, is_strict);
  }

  void start(const codegen::GpuCode& code, std::span<const std::int64_t> items,
             std::span<std::int64_t> words, bool checks_indices) override {
    const Turn turn(gpu());
    if (checks_indices) words[0] = reinterpret_cast<std::intptr_t>(turn.index_check(0).fault);
    for (std::size_t i = 0; i < items.size(); ++i)
      turn.launch(static_cast<CUfunction>(code.kernels[i]), items[i], words.data());
  }

 private:
  Gpu& gpu() const { return Gpu::of(device_); }

  Device device_;
};

Backend& backend_for(Device device) {
  static auto backends = [] {
    std::array<CudaBackend, most_cuda_devices> all;
    for (int index = 0; index < most_cuda_devices; ++index)
      all[index] = CudaBackend(cuda_device(index));
    return all;
  }();
  Gpu::of(device);
  return backends[device.index()];
}

}  // namespace
}  // namespace detail::cuda

Device Device::cuda(int index) {
  detail::find_cuda_backend.store(detail::cuda::backend_for, std::memory_order_relaxed);
  return detail::cuda_device(index);
}

int cuda_device_count() {
  try {
    return std::min(detail::cuda::driver().device_count, detail::most_cuda_devices);
  } catch (const DeviceError&) {
    return 0;
  }
}

// An empty turn at each end orders the host's work on the stream with Lamina's outside the scope.
CudaStreamScope::CudaStreamScope(Device device, CUstream_st* stream) : device_(device) {
  const detail::OperatorScope scope("CudaStreamScope");
  if (device.is_cpu()) detail::fail<DeviceError>("the CPU has no streams. Give a CUDA device.");
  detail::cuda::Gpu& gpu = detail::cuda::Gpu::of(device);
  detail::cuda::push_stream(device, stream, this);
  try {
    const detail::cuda::Turn first(gpu);
  } catch (...) {
    detail::cuda::pop_stream(this);
    throw;
  }
}

CudaStreamScope::~CudaStreamScope() {
  try {
    const detail::cuda::Turn last(detail::cuda::Gpu::of(device_));
  } catch (const std::exception&) {
    // The device is lost, which its next use reports.
  }
  detail::cuda::pop_stream(this);
}

}  // namespace lamina
