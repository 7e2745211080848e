// Fourier transforms through cuFFT, which is loaded on first use.
#include <cufft.h>

#include <array>
#include <list>
#include <optional>

#include "cuda/launches.h"
#include "devices/backend.h"
#include "math/fft_scale.h"
#include "tensor/views.h"

#define LAMINA_CUFFT_FILE "libcufft.so." LAMINA_EXPANDED(CUFFT_VER_MAJOR)

namespace lamina::detail::cuda {
namespace {

// Lines that lie end to end.
struct Signals {
  DType dtype;
  long long length, count;
  bool operator==(const Signals&) const = default;
};

struct CufftPlan {
  Signals signals;
  cufftHandle handle = 0;
  std::size_t workspace_bytes = 0;
};

class Cufft : SharedLibrary {
 public:
  Cufft()
      : SharedLibrary("cuFFT", {LAMINA_CUFFT_FILE, LAMINA_CUFFT_FOLDER "/" LAMINA_CUFFT_FILE}) {}

  // A complex transform leaves its source as it was, unless that is also its target.
  void run(const Turn& turn, const Signals& signals, void* source, void* target, bool inverse) {
    const CufftPlan& plan = plan_for(turn, signals);
    const Workspace workspace(turn, static_cast<std::int64_t>(plan.workspace_bytes));
    if (plan.workspace_bytes > 0)
      check(cufftSetWorkArea(plan.handle, workspace.data()), "take its workspace");
    check(cufftSetStream(plan.handle, turn.stream()), "select a stream");
    const int direction = inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    check(signals.dtype == complex64
              ? cufftExecC2C(plan.handle, static_cast<cufftComplex*>(source),
                             static_cast<cufftComplex*>(target), direction)
              : cufftExecZ2Z(plan.handle, static_cast<cufftDoubleComplex*>(source),
                             static_cast<cufftDoubleComplex*>(target), direction),
          "transform");
  }

 private:
  static constexpr std::size_t most_plans = 64;

  static void check(cufftResult status, const char* action) {
    if (status != CUFFT_SUCCESS)
      fail<DeviceError>("cuFFT could not ", action, ": its status is ", static_cast<int>(status),
                        status == CUFFT_ALLOC_FAILED ? ", as the device's memory is full." : ".");
  }

  cufftResult prepare(CufftPlan& plan) const {
    if (const cufftResult status = cufftCreate(&plan.handle)) return status;
    long long length = plan.signals.length;
    cufftResult status = cufftSetAutoAllocation(plan.handle, 0);
    if (status == CUFFT_SUCCESS)
      status = cufftMakePlanMany64(plan.handle, 1, &length, nullptr, 1, length, nullptr, 1, length,
                                   plan.signals.dtype == complex64 ? CUFFT_C2C : CUFFT_Z2Z,
                                   plan.signals.count, &plan.workspace_bytes);
    if (status != CUFFT_SUCCESS) cufftDestroy(plan.handle);
    return status;
  }

  const CufftPlan& plan_for(const Turn& turn, const Signals& signals) {
    std::list<CufftPlan>& plans = plans_[turn.gpu().device.index()];
    if (const auto found = std::ranges::find(plans, signals, &CufftPlan::signals);
        found != plans.end()) {
      plans.splice(plans.begin(), plans, found);
      return *found;
    }
    if (plans.size() == most_plans) {
      turn.wait();  // work that is queued may still need it
      cufftDestroy(plans.back().handle);
      plans.pop_back();
    }
    CufftPlan plan{signals};
    if (prepare(plan) != CUFFT_SUCCESS) {
      // A plan's own memory does not come from our pool, which may be holding all that is free.
      turn.wait();
      driver().cuMemPoolTrimTo(turn.gpu().pool, 0);
      check(prepare(plan), "plan a transform");
    }
    return plans.emplace_front(plan);
  }

  LAMINA_IMPORT(cufftCreate);
  LAMINA_IMPORT(cufftDestroy);
  LAMINA_IMPORT(cufftSetAutoAllocation);
  LAMINA_IMPORT(cufftMakePlanMany64);
  LAMINA_IMPORT(cufftSetWorkArea);
  LAMINA_IMPORT(cufftSetStream);
  LAMINA_IMPORT(cufftExecC2C);
  LAMINA_IMPORT(cufftExecZ2Z);
  // The last used is first. Each device's turn guards its list.
  std::array<std::list<CufftPlan>, most_cuda_devices> plans_;
};

}  // namespace

void fourier_transform(const Turn& turn, const Call& call, const View& result) {
  const int axis = call.axis();
  const std::int64_t count = result.count(), length = result.extents[axis];
  if (count == 0 || length == 1) return copy_on_device(turn, view_of(call.input(0)), result);
  static Cufft& cufft = *new Cufft;

  const Axes axis_last = joined(other_axes({axis}, result.rank()), {axis});
  View source = permuted(view_of(call.input(0)), axis_last);
  const View target = permuted(result, axis_last);
  std::optional<Workspace> spare;
  const View lines =
      target.is_contiguous()
          ? target
          : packed_like(target, spare.emplace(turn, count * size_of(result.dtype)).data(),
                        result.device);
  if (!source.is_contiguous()) {
    copy_on_device(turn, source, lines);
    source = lines;
  }
  cufft.run(turn, {result.dtype, length, count / length}, source.data, lines.data,
            call.attributes[1].value() != 0);
  if (const double factor = fft_scale(call, length); factor != 1)
    scale(turn, lines.data, real_dtype(result.dtype), 2 * count, factor);
  if (spare) copy_on_device(turn, lines, target);
}

}  // namespace lamina::detail::cuda
