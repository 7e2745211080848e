// Compiled libraries on disk. An entry appears by an atomic rename, so any number of processes may
// share the folder, and it ends with a checksum, so a damaged one is never loaded.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace lamina::detail::codegen {

namespace fs = std::filesystem;

// 32 hexadecimal digits.
std::string digest_of(std::string_view text);

class DiskCache {
 public:
  // LAMINA_CACHE_DIR, or the user's cache folder. If it cannot be used, `problem` says why.
  static std::optional<DiskCache> open(std::string& problem);

  const fs::path& folder() const { return folder_; }
  // The entry's file, if it is whole.
  std::optional<fs::path> find(const std::string& key) const;
  // Takes a file that is on the same file system, and evicts what has gone unused the longest.
  void publish(const std::string& key, const fs::path& library) const;

 private:
  explicit DiskCache(fs::path folder) : folder_(std::move(folder)) {}
  void evict() const;

  fs::path folder_;
};

// A new private folder, which is removed with all that it holds.
class WorkFolder {
 public:
  explicit WorkFolder(const fs::path& parent);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  // Empty if it could not be made.
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// Only the first call warns.
void warn_of_cache(const std::string& problem);

// Empty if it cannot be read.
std::string contents_of(const fs::path& path);
// Whether all of it was written.
bool write_file(const fs::path& path, std::string_view text, bool appends = false);

}  // namespace lamina::detail::codegen
