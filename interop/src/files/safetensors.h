// A safetensors file is the length of a header, the header, and the tensors' elements end to end.
// The header is JSON: each tensor's dtype, shape and data_offsets, and strings under __metadata__.
#pragma once

#include <map>

#include "files/elements.h"

namespace lamina::detail {

using Metadata = std::map<std::string, std::string>;

// A file whose header has been read and checked.
struct SafetensorsFile {
  struct Entry {
    const StoredType* type = nullptr;
    Shape shape;
    std::int64_t begin = 0, end = 0;
  };

  explicit SafetensorsFile(const std::filesystem::path& path);
  Tensor read(const Entry& entry) const {
    return read_elements(file, data_start + entry.begin, *entry.type, entry.shape);
  }

  InputFile file;
  std::map<std::string, Entry> entries;
  Metadata metadata;
  std::int64_t data_start = 0;
};

void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors, const Metadata& metadata);

}  // namespace lamina::detail
