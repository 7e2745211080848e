#include "collectives/transfer.h"

#include <climits>
#include <cstring>

#include "support/messages.h"
#include "tensor/views.h"

namespace lamina::detail {
namespace {

// Ranks whose exchanges fit each other have the same one.
std::int64_t fingerprint(const Route& route, DType dtype, const Shape& shape) {
  std::uint64_t hash = 0;
  const auto mix = [&](std::uint64_t number) {
    hash = (hash ^ (number + 1)) * 0x9e3779b97f4a7c15 + (hash >> 29);
  };
  for (const int number :
       {static_cast<int>(route.pattern), route.root, route.order, static_cast<int>(dtype)})
    mix(number);
  for (const Dim extent : shape) mix(extent.value());
  return static_cast<std::int64_t>(hash);
}

std::string describe_part(const Route& route, const Tensor& part) {
  return concat(route.order > 0 ? "a derivative of " : "", part.dtype(), part.shape());
}

constexpr const char* agreement_rule =
    " Every rank must make the same calls inside the same transforms, and map the same number of "
    "lanes.";

void require_countable(std::int64_t count, const char* unit) {
  if (count > INT_MAX)
    fail<ShapeError>("MPI cannot move ", count, ' ', unit,
                     " at once. Exchange the tensor in pieces.");
}

std::size_t size_in_bytes(const Tensor& tensor) { return tensor.numel() * size_of(tensor.dtype()); }

// A message is a fingerprint, and then the elements.
void pass_message(const Route& route, const Tensor& payload, const Tensor& result) {
  std::int64_t mark = fingerprint(route, payload.dtype(), payload.shape());
  std::vector<std::byte> message;
  if (route.destination) {
    require_countable(static_cast<std::int64_t>(sizeof mark + size_in_bytes(payload)), "bytes");
    message.resize(sizeof mark);
    std::memcpy(message.data(), &mark, sizeof mark);
    message.insert(message.end(), plain(payload).data,
                   plain(payload).data + size_in_bytes(payload));
  }
  message = route.ranks->sendrecv(message, route.destination, route.source, route.tag);
  if (!route.source) return;
  mark = fingerprint(route, result.dtype(), result.shape());
  if (message.size() != sizeof mark + size_in_bytes(result) ||
      std::memcmp(message.data(), &mark, sizeof mark) != 0)
    fail<ShapeError>("rank ", route.ranks->rank, " expects ", describe_part(route, result),
                     " from rank ", *route.source, ", which sent something else with tag ",
                     route.tag, ". If the shapes differ, give {.shape = ...}.", agreement_rule);
  std::memcpy(plain(result).data, message.data() + sizeof mark, size_in_bytes(result));
}

void collect(const Route& route, const Tensor& payload, const Tensor& result) {
  const std::int64_t mark = fingerprint(route, payload.dtype(), payload.shape());
  std::int64_t bounds[] = {mark, ~mark};
  route.ranks->maximize(bounds);
  if (bounds[0] != ~bounds[1])
    fail<ShapeError>("the ranks disagree on the call, its shape, its dtype or its root. Rank ",
                     route.ranks->rank, " gives ", describe_part(route, payload), ".",
                     agreement_rule);
  const std::int64_t count = std::min(payload.numel(), result.numel());
  if (count == 0) return;
  require_countable(count, "elements");
  if (route.pattern == Pattern::broadcast && route.ranks->rank == route.root)
    std::memcpy(plain(result).data, plain(payload).data, size_in_bytes(result));
  route.ranks->collect(route.pattern, route.root, plain(payload).data, plain(result).data,
                       static_cast<int>(count), result.dtype());
}

}  // namespace

Tensor send_and_receive(const Route& route, const Tensor& payload, const Shape& shape) {
  const Tensor rows = plain(payload).contiguous ? payload : copy_of(view_of(payload));
  Tensor result = allocate({shape, payload.dtype(), Device::cpu()});
  if (!route.receives()) std::memset(plain(result).data, 0, size_in_bytes(result));
  (route.pattern == Pattern::sendrecv ? pass_message : collect)(route, rows, result);
  return result;
}

}  // namespace lamina::detail
