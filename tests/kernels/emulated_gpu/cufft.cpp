// cuFFT's batched one-dimensional complex transforms, straight from their definition.
#include <cufft.h>

#include <complex>
#include <map>
#include <memory>
#include <numbers>
#include <vector>

#include "kernels/emulated_gpu/emulator.h"

namespace emulated_gpu {
namespace {

struct Plan {
  int device;
  bool allocates = true;
  cufftType type = {};
  std::int64_t length = 0, batch = 0;
  void* workspace = nullptr;
  CUstream stream = nullptr;

  // As in cuFFT, only some lengths need one.
  std::size_t workspace_bytes() const { return length % 2 == 0 ? 0 : 16 * length; }
};

std::map<cufftHandle, std::shared_ptr<Plan>> plans;
cufftHandle last_handle = 0;

const std::shared_ptr<Plan>& plan_of(cufftHandle handle) {
  require(plans.contains(handle), "there is no such plan");
  require(plans[handle]->device == current_device(), "the plan is another device's");
  return plans[handle];
}

cufftResult status_of(const std::function<void()>& call) {
  const CUresult result = answer(call);
  if (result == CUDA_SUCCESS) return CUFFT_SUCCESS;
  return result == CUDA_ERROR_INVALID_VALUE ? CUFFT_INVALID_VALUE : CUFFT_EXEC_FAILED;
}

template <class T>
void transform(const Plan& plan, const void* source, void* target, int direction) {
  using Complex = std::complex<T>;
  const std::int64_t n = plan.length;
  const std::size_t bytes = n * plan.batch * sizeof(Complex);
  if (plan.workspace_bytes() > 0) reach(plan.workspace, plan.workspace_bytes(), 16);
  const auto* in = static_cast<const Complex*>(reach(source, bytes, sizeof(Complex)));
  auto* out = static_cast<Complex*>(reach(target, bytes, sizeof(Complex)));
  std::vector<std::complex<double>> roots(n);
  for (std::int64_t k = 0; k < n; ++k)
    roots[k] = std::polar(1.0, direction * 2 * std::numbers::pi * k / n);
  for (std::int64_t start = 0; start < n * plan.batch; start += n) {
    const std::vector<std::complex<double>> line(in + start, in + start + n);
    for (std::int64_t k = 0; k < n; ++k) {
      std::complex<double> sum = 0;
      for (std::int64_t j = 0; j < n; ++j) sum += line[j] * roots[j * k % n];
      out[start + k] = Complex(sum);
    }
  }
}

template <class T>
cufftResult execute(cufftHandle handle, cufftType type, void* source, void* target, int direction) {
  return status_of([&] {
    const std::shared_ptr<Plan>& plan = plan_of(handle);
    require(plan->length > 0 && plan->type == type, "the plan is not for this type");
    require(direction == CUFFT_FORWARD || direction == CUFFT_INVERSE, "an unknown direction");
    enqueue(stream_of(plan->stream), [=, now = *plan, alive = std::weak_ptr(plan)] {
      require(!alive.expired(), "the plan was destroyed while in use", CUDA_ERROR_ILLEGAL_ADDRESS);
      transform<T>(now, source, target, direction);
    });
  });
}

}  // namespace
}  // namespace emulated_gpu

using namespace emulated_gpu;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cufftResult cufftCreate(cufftHandle* handle) {
  return status_of(
      [&] { plans[*handle = ++last_handle] = std::make_shared<Plan>(Plan{current_device()}); });
}

cufftResult cufftDestroy(cufftHandle handle) {
  return status_of([&] { require(plans.erase(handle) == 1, "there is no such plan"); });
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  return status_of([&] { plan_of(handle)->allocates = allocates != 0; });
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* n, long long* in_embedding,
                                long long /*in_stride*/, long long /*in_distance*/,
                                long long* out_embedding, long long /*out_stride*/,
                                long long /*out_distance*/, cufftType type, long long batch,
                                size_t* workspace_bytes) {
  return status_of([&] {
    Plan& plan = *plan_of(handle);
    require(rank == 1 && !in_embedding && !out_embedding && !plan.allocates,
            "this kind of plan is not emulated");
    require(plan.length == 0, "the plan is made already");
    require(*n > 0 && batch > 0, "an empty transform");
    plan.type = type;
    plan.length = *n;
    plan.batch = batch;
    *workspace_bytes = plan.workspace_bytes();
  });
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* workspace) {
  return status_of([&] { plan_of(handle)->workspace = workspace; });
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  return status_of([&] { plan_of(handle)->stream = stream; });
}

cufftResult cufftExecC2C(cufftHandle handle, cufftComplex* source, cufftComplex* target,
                         int direction) {
  return execute<float>(handle, CUFFT_C2C, source, target, direction);
}

cufftResult cufftExecZ2Z(cufftHandle handle, cufftDoubleComplex* source, cufftDoubleComplex* target,
                         int direction) {
  return execute<double>(handle, CUFFT_Z2Z, source, target, direction);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
