// The element types of both formats, and moving elements between a file and a tensor.
#pragma once

#include "files/disk.h"
#include "tensor/nodes.h"

namespace lamina::detail {

struct StoredType {
  std::string_view numpy, safetensors;  // empty if the format lacks it
  std::int64_t size;
  DType dtype;  // what it loads as
};

// The first for each dtype is the one that it is saved as.
inline constexpr StoredType stored_types[] = {
    {"b1", "BOOL", 1, boolean}, {"i4", "I32", 4, int32},     {"i8", "I64", 8, int64},
    {"f2", "F16", 2, float16},  {"", "BF16", 2, bfloat16},   {"f4", "F32", 4, float32},
    {"f8", "F64", 8, float64},  {"c8", "C64", 8, complex64}, {"c16", "", 16, complex128},
    {"i1", "I8", 1, int32},     {"i2", "I16", 2, int32},     {"u1", "U8", 1, int32},
    {"u2", "U16", 2, int32},    {"u4", "U32", 4, int64},     {"u8", "U64", 8, int64}};

// Null if the format, one of StoredType's names, has no such type.
const StoredType* stored_type(std::string_view StoredType::*format, std::string_view name);
const StoredType& stored_type(DType dtype);

// Refuses a shape whose size overflows.
std::int64_t stored_bytes(const InputFile& file, const StoredType& type, const Shape& shape);
Tensor read_elements(const InputFile& file, std::int64_t offset, const StoredType& type,
                     const Shape& shape, bool is_big_endian = false);

// The plain tensor to save. `subject` names it in an error.
Tensor savable(const Tensor& tensor, const std::string& subject);
void write_elements(OutputFile& file, const Tensor& tensor);

// For the length of a header.
std::uint64_t from_little_endian(std::string_view bytes);
std::string to_little_endian(std::uint64_t number, int count);

}  // namespace lamina::detail
