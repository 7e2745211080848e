// Reading a file whose size is known, and replacing one atomically. Errors name the file.
#pragma once

#include <cstdio>
#include <filesystem>

#include "support/messages.h"

namespace lamina::detail {

struct CloseFile {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  std::int64_t size() const { return size_; }
  void read(std::int64_t offset, void* target, std::int64_t count) const;
  // Shorter than `count` if the file ends first.
  std::string text(std::int64_t offset, std::int64_t count) const;

  template <class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    fail<ValueError>(name_, ' ', pieces...);
  }
  // For a file that is not of the `expected` format. It says what the file is, if it can tell.
  [[noreturn]] void refuse_foreign(const char* expected) const;
  // Refuses a file that does not hold exactly `count` bytes from `offset` on.
  void expect_data(std::int64_t offset, std::int64_t count) const;

 private:
  std::string name_;
  std::unique_ptr<std::FILE, CloseFile> stream_;
  std::int64_t size_ = 0;
};

// Writes beside the destination, which does not change until `commit`.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void throw_system_error() const;

  std::string name_;
  std::filesystem::path destination_, temporary_;
  std::unique_ptr<std::FILE, CloseFile> stream_;
};

std::string quoted_path(const std::filesystem::path& path);

}  // namespace lamina::detail
