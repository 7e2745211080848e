// The host's side of each kernel: it lays out the work, and starts it. Results are contiguous.
#pragma once

#include "cuda/runtime/gpu.h"
#include "primitives/primitive.h"
#include "strides/layout.h"

namespace lamina::detail::cuda {

void elementwise(const Turn& turn, const Call& call, const PlainNode& result);
void reduce(const Turn& turn, const Call& call, const PlainNode& result);
void cumulate(const Turn& turn, const Call& call, const View& result);
void recur(const Turn& turn, const Call& call, const PlainNode& result);
void argsort(const Turn& turn, const Call& call, const View& result);
void iota(const Turn& turn, const PlainNode& result);
void wrap_index(const Turn& turn, const Call& call, const PlainNode& result);
void gather(const Turn& turn, const Call& call, const PlainNode& result);
void scatter(const Turn& turn, const Call& call, const PlainNode& result);
void matmul(const Turn& turn, const Call& call, const PlainNode& result);
// The rest of the matrices family.
void factorize(const Turn& turn, const Call& call, const Tensor& result);

// Within the device, or from one element on the CPU.
void copy_on_device(const Turn& turn, const View& source, const View& target);
// Between any two devices, of which one at least is not the CPU.
void copy(const View& source, const View& target);

// The view's shape, in row-major order, at that address.
inline View packed_like(const View& view, std::byte* data, Device device) {
  return {data, view.dtype, device, view.extents, row_major_strides(view.extents)};
}

template <std::size_t N>
Walk<N> walk_of(const Layout<N>& layout) {
  Walk<N> walk;
  walk.count = layout.count();
  if (walk.count == 0) return walk;
  if (layout.rank() > most_axes)
    fail<DeviceError>("on CUDA, operands may be strided over at most ", most_axes,
                      " separate dimensions, not ", layout.rank(), ".");
  walk.rank = layout.rank();
  std::reverse_copy(layout.begin(), layout.end(), walk.axes);
  return walk;
}

}  // namespace lamina::detail::cuda
