// Copies between devices. Only packed memory crosses the bus.
#include "cuda/launches.h"
#include "devices/backend.h"
#include "tensor/views.h"

namespace lamina::detail::cuda {
namespace {

std::size_t bytes_of(const View& view) {
  return static_cast<std::size_t>(view.count() * size_of(view.dtype));
}

Tensor staging_for(const View& view) {
  return allocate({{view.count()}, view.dtype, Device::cpu()});
}

void upload(const View& source, const View& target) {
  // One number travels as a kernel's argument, which does not wait for the device.
  if (without_repeats(source).count() <= 1)
    return copy_on_device(Turn(Gpu::of(target.device)), source, target);
  if (!source.is_contiguous()) return upload(view_of(copy_of(source)), target);

  const Turn turn(Gpu::of(target.device));
  const Workspace workspace(
      turn, target.is_contiguous() ? 0 : static_cast<std::int64_t>(bytes_of(target)));
  std::byte* const landing = target.is_contiguous() ? target.data : workspace.data();
  driver().check(
      driver().cuMemcpyHtoDAsync(address_of(landing), source.data, bytes_of(source), turn.stream()),
      "write to the device");
  // The caller may change the source next, and a copy from pinned memory would still be reading it.
  turn.wait();
  if (landing != target.data)
    copy_on_device(turn, packed_like(target, landing, target.device), target);
}

void download(const View& source, std::byte* target) {
  const Turn turn(Gpu::of(source.device));
  turn.report_bad_indices();
  if (source.count() == 0) return;
  const Workspace workspace(
      turn, source.is_contiguous() ? 0 : static_cast<std::int64_t>(bytes_of(source)));
  std::byte* const packed = source.is_contiguous() ? source.data : workspace.data();
  if (packed != source.data)
    copy_on_device(turn, source, packed_like(source, packed, source.device));
  driver().check(
      driver().cuMemcpyDtoHAsync(target, address_of(packed), bytes_of(source), turn.stream()),
      "read from the device");
  turn.wait();
}

}  // namespace

void copy(const View& source, const View& target) {
  if (source.device == target.device)
    return copy_on_device(Turn(Gpu::of(source.device)), source, target);
  if (source.device.is_cpu()) return upload(source, target);
  if (target.device.is_cpu() && target.is_contiguous()) return download(source, target.data);
  const Tensor staging = staging_for(source);
  download(source, plain(staging).data);
  copy_view(packed_like(source, plain(staging).data, Device::cpu()), target);
}

}  // namespace lamina::detail::cuda
