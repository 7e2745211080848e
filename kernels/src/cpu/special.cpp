#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "cpu/runtime/threads.h"

namespace lamina::detail::cpu {

void special_function(const Call& call, const PlainNode& result) {
  constexpr std::int64_t work_per_element = 32;
  const PlainNode& input = plain(call.input(0));
  const std::int64_t count = count_of(result);
  if (count == 0) return;
  if (!input.contiguous) {
    Layout<2> layout;
    for (int axis = 0; axis < rank_of(result); ++axis)
      layout.push(shared_axis(axis, result, input));
    copy_all(result.data, input.data, float64, layout);
  }
  auto* out = reinterpret_cast<double*>(result.data);
  const double* x = input.contiguous ? input.elements<double>() : out;
  const SpecialLoop loop = loops_for(float64).special;
  parallel_for(count, grain_for(work_per_element), [&](std::int64_t begin, std::int64_t end) {
    loop(call.primitive, call.order(), out + begin, x + begin, end - begin);
  });
}

}  // namespace lamina::detail::cpu
