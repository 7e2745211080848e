#include "programs/comparison.h"

#include <algorithm>
#include <cstring>

namespace lamina::detail {

bool same_constant(const Tensor& a, const Tensor& b) {
  if (wrapper_of(a) || wrapper_of(b)) return false;
  const PlainNode &x = plain(a), &y = plain(b);
  if (x.dtype != y.dtype || x.device != y.device || x.weak != y.weak ||
      !known_equal(x.shape, y.shape))
    return false;
  if (x.data == y.data) return std::ranges::equal(x.strides, y.strides);
  // These can no longer change. See Note [borrowing in a trace].
  const bool are_copies = x.borrowed && x.storage && y.borrowed && y.storage;
  if (!are_copies && (!x.device.is_cpu() || x.borrowed || y.borrowed)) return false;
  const std::int64_t bytes = a.numel() * size_of(x.dtype);
  if (bytes == 0) return true;
  if (x.contiguous && y.contiguous && x.device.is_cpu())
    return std::memcmp(x.data, y.data, bytes) == 0;
  const VisibleLevels hidden(nullptr);
  const Tensor left = bind(Primitive::contiguous, {a.to(Device::cpu())}),
               right = bind(Primitive::contiguous, {b.to(Device::cpu())});
  return std::memcmp(plain(left).data, plain(right).data, bytes) == 0;
}

}  // namespace lamina::detail
