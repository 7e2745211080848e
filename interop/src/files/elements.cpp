#include "files/elements.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "devices/backend.h"
#include "files/scanner.h"
#include "levels/level.h"

namespace lamina::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are written as they lie");

// From the last element down, so that none is overwritten before it is read.
template <class Narrow, class Wide>
void widen_in_place(std::byte* data, std::int64_t count) {
  for (std::int64_t i = count; i-- > 0;) {
    Narrow narrow;
    std::memcpy(&narrow, data + i * sizeof(Narrow), sizeof narrow);
    const auto wide = static_cast<Wide>(narrow);  // NOLINT(bugprone-signed-char-misuse): a number
    std::memcpy(data + i * sizeof(Wide), &wide, sizeof wide);
  }
}

}  // namespace

const StoredType* stored_type(std::string_view StoredType::*format, std::string_view name) {
  const auto* found = std::ranges::find(stored_types, name, format);
  return name.empty() || found == std::end(stored_types) ? nullptr : found;
}

const StoredType& stored_type(DType dtype) {
  return *std::ranges::find(stored_types, dtype, &StoredType::dtype);
}

std::int64_t stored_bytes(const InputFile& file, const StoredType& type, const Shape& shape) {
  // An empty array has strides too.
  std::int64_t reach = size_of(type.dtype);
  for (const Dim extent : shape)
    if (__builtin_mul_overflow(reach, std::max<std::int64_t>(extent.value(), 1), &reach))
      file.refuse("describes an array of shape ", shape, ", which is too large for any memory.");
  return shape.numel().value() * type.size;
}

Tensor read_elements(const InputFile& file, std::int64_t offset, const StoredType& type,
                     const Shape& shape, bool is_big_endian) {
  Tensor tensor = allocate({shape, type.dtype, Device::cpu()});
  std::byte* data = plain(tensor).data;
  const std::int64_t count = tensor.numel(), bytes = count * type.size;
  file.read(offset, data, bytes);

  const std::int64_t word = is_complex(type.dtype) ? type.size / 2 : type.size;
  for (std::int64_t i = 0; is_big_endian && i < bytes; i += word)
    std::reverse(data + i, data + i + word);

  if (type.numpy == "b1") widen_in_place<std::uint8_t, bool>(data, count);
  if (type.numpy == "i1") widen_in_place<std::int8_t, std::int32_t>(data, count);
  if (type.numpy == "i2") widen_in_place<std::int16_t, std::int32_t>(data, count);
  if (type.numpy == "u1") widen_in_place<std::uint8_t, std::int32_t>(data, count);
  if (type.numpy == "u2") widen_in_place<std::uint16_t, std::int32_t>(data, count);
  if (type.numpy == "u4") widen_in_place<std::uint32_t, std::int64_t>(data, count);
  if (type.numpy == "u8")
    for (const std::int64_t value : std::span(plain(tensor).elements<std::int64_t>(), count))
      if (value < 0)
        file.refuse("holds the uint64 value ", static_cast<std::uint64_t>(value),
                    ", which does not fit int64. Save it as int64 or float64.");
  return tensor;
}

Tensor savable(const Tensor& tensor, const std::string& subject) {
  if (!tensor.defined()) fail<ValueError>(subject, " is undefined. Give it a value.");
  if (shape_of(tensor).size() > most_stored_dimensions)
    fail<ShapeError>(subject, " has ", tensor.dim(), " dimensions, but a file holds at most ",
                     most_stored_dimensions, ".");
  return readable(tensor);
}

void write_elements(OutputFile& file, const Tensor& tensor) {
  if (tensor.numel() == 0) return;
  Tensor rows = tensor;
  if (!tensor.device().is_cpu() || !plain(tensor).contiguous) {
    rows = allocate({tensor.shape(), tensor.dtype(), Device::cpu()});
    copy_view(view_of(tensor), view_of(rows));
  }
  file.write({plain(rows).elements<char>(),
              static_cast<std::size_t>(rows.numel() * size_of(rows.dtype()))});
}

std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

std::string to_little_endian(std::uint64_t number, int count) {
  return {reinterpret_cast<const char*>(&number), static_cast<std::size_t>(count)};
}

}  // namespace lamina::detail
