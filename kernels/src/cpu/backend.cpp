#include "cpu/backend.h"

#include "cpu/kernels.h"
#include "cpu/runtime/buffers.h"
#include "cpu/scalar_formulas.h"
#include "support/messages.h"
#include "support/traps.h"

namespace lamina::detail::cpu {
namespace {

void run_family(const Call& call, const PlainNode& result) {
  if (is_special(call.primitive)) return special_function(call, result);
  switch (call.primitive) {
    case Primitive::wrap_index: return wrap_index(call, result);
    case Primitive::sum:
    case Primitive::prod:
    case Primitive::max:
    case Primitive::min: return reduce(call, result);
    case Primitive::argmax:
    case Primitive::argmin: return find_extreme(call, result);
    case Primitive::cumsum:
    case Primitive::cumprod: return cumulate(call, result);
    case Primitive::recur: return recur(call, result);
    case Primitive::argsort: return argsort(call, result);
    case Primitive::fft: return fourier_transform(call, result);
    case Primitive::real_fft: return real_fourier_transform(call, result);
    case Primitive::gather: return gather(call, result);
    case Primitive::scatter:
    case Primitive::scatter_add: return scatter(call, result);
    case Primitive::iota: return iota(result);
    case Primitive::matmul: return matmul(call, result);
    default: break;
  }
  if (info_of(call.primitive).family == Family::matrices) factorize(call, result);
  else elementwise(call, result);
}

// Out of line, so that a scalar operator does not pay for this function's frame.
[[gnu::noinline]] void run_kernel(const Call& call, const PlainNode& result) {
  const WithoutTraps quiet;
  try {
    run_family(call, result);
  } catch (const std::bad_alloc&) {
    fail<DeviceError>("the CPU has no memory left for a kernel's workspace.");
  }
}

}  // namespace

void fail_for_dtype(Primitive primitive, DType dtype) {
  fail<DTypeError>("the CPU has no ", info_of(primitive).name, " for ", dtype,
                   ". Convert with .to(dtype).");
}

void* CpuBackend::allocate(std::size_t bytes) { return allocate_buffer(bytes); }

void CpuBackend::deallocate(void* memory, std::size_t bytes) noexcept {
  free_buffer(memory, bytes);
}

void CpuBackend::copy(const View& source, const View& target) { cpu::copy(source, target); }

void CpuBackend::run(const Call& call, const Tensor& result) {
  const PlainNode& node = plain(result);
  if (has_formula(call.primitive) && node.shape.empty()) {
    const ScalarFormula formula = scalar_formula(call.primitive, call.inputs.back()->dtype());
    if (formula) return formula(call.inputs.data(), node.data);
  }
  run_kernel(call, node);
}

}  // namespace lamina::detail::cpu
