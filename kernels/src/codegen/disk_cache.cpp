#include "codegen/disk_cache.h"

#include <dirent.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <vector>

#include "support/messages.h"

namespace lamina::detail::codegen {
namespace {

constexpr std::size_t digest_size = 32;
constexpr std::string_view work_prefix = "lamina-work-";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::uintmax_t most_bytes() {
  const std::string text = variable("LAMINA_CACHE_MB");
  std::uint32_t megabytes = 256;
  std::from_chars(text.data(), text.data() + text.size(), megabytes);
  return std::uintmax_t{megabytes} << 20;
}

// The folder may hold other files of the user's, which are never touched.
bool is_entry(const fs::path& path) {
  const std::string stem = path.stem().string();
  return path.extension() == ".so" && stem.size() == digest_size &&
         stem.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// std::filesystem's walks end the process if an allocation fails in them.
void remove_tree(const char* path) noexcept {
  constexpr int open_folders = 8;
  nftw(
      path, [](const char* each, const struct stat*, int, FTW*) { return std::remove(each), 0; },
      open_folders, FTW_DEPTH | FTW_PHYS);
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* file = listing ? readdir(listing.get()) : nullptr)
    files.push_back(folder / file->d_name);
  return files;
}

}  // namespace

// It need only resist accidents: whoever can write to the cache can already run code as the user.
std::string digest_of(std::string_view text) {
  std::uint64_t halves[] = {0x243f6a8885a308d3 ^ text.size(), 0x13198a2e03707344};
  const auto absorb = [&](std::uint64_t word) {
    for (std::uint64_t* half : {&halves[0], &halves[1]}) {
      *half = (*half ^ word) * 0x9e3779b97f4a7c15;
      *half ^= *half >> 29;
      word = *half;
    }
    halves[0] += halves[1];
  };
  for (std::size_t i = 0; i < text.size(); i += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + i, std::min<std::size_t>(8, text.size() - i));
    absorb(word);
  }
  absorb(0);
  std::string digits;
  for (std::size_t i = 0; i < digest_size; ++i)
    digits += "0123456789abcdef"[halves[i / 16] >> (i % 16 * 4) & 15];
  return digits;
}

std::string contents_of(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(text).str();
}

void warn_of_cache(const std::string& problem) {
  static constinit std::atomic_flag has_warned;
  if (!has_warned.test_and_set())
    warn("jit", problem,
         ", so compiled code is not kept for the next run. Set LAMINA_CACHE_DIR to a folder of "
         "your own.");
}

bool write_file(const fs::path& path, std::string_view text, bool appends) {
  std::ofstream file(path, std::ios::binary | (appends ? std::ios::app : std::ios::trunc));
  file << text;
  file.close();
  return file.good();
}

std::optional<DiskCache> DiskCache::open(std::string& problem) {
  fs::path folder = variable("LAMINA_CACHE_DIR");
  if (folder.empty() && !variable("XDG_CACHE_HOME").empty())
    folder = fs::path(variable("XDG_CACHE_HOME")) / "lamina";
  if (folder.empty() && !variable("HOME").empty())
    folder = fs::path(variable("HOME")) / ".cache" / "lamina";
  std::error_code error;
  folder = fs::absolute(folder, error).lexically_normal();
  if (!folder.has_filename()) folder = folder.parent_path();
  fs::create_directories(folder.parent_path(), error);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) problem = "cannot be made";
  else if (status.st_uid != geteuid() || (status.st_mode & S_IWOTH) != 0)
    problem = "can be written by other users";
  else return DiskCache(folder);
  problem = "the cache folder \"" + folder.string() + "\" " + problem;
  return std::nullopt;
}

std::optional<fs::path> DiskCache::find(const std::string& key) const {
  fs::path path = folder_ / (key + ".so");
  const std::string contents = contents_of(path);
  if (contents.size() <= digest_size ||
      !contents.ends_with(digest_of(key + contents.substr(0, contents.size() - digest_size))))
    return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return path;
}

// A loader ignores what follows a library's last segment.
void DiskCache::publish(const std::string& key, const fs::path& library) const {
  std::error_code ignored;
  if (write_file(library, digest_of(key + contents_of(library)), true))
    fs::rename(library, folder_ / (key + ".so"), ignored);
  evict();
}

void DiskCache::evict() const {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::uintmax_t total = 0;
  std::error_code vanished;
  for (const fs::path& file : files_in(folder_)) {
    const fs::file_time_type used = fs::last_write_time(file, vanished);
    if (vanished) continue;
    // A process that was killed leaves its work behind.
    if (file.filename().string().starts_with(work_prefix) &&
        used < fs::file_time_type::clock::now() - std::chrono::hours(24))
      remove_tree(file.c_str());
    const std::uintmax_t bytes = is_entry(file) ? fs::file_size(file, vanished) : 0;
    if (vanished || bytes == 0) continue;
    entries.emplace_back(used, bytes, file);
    total += bytes;
  }
  std::ranges::sort(entries);
  for (const auto& [used, bytes, path] : entries) {
    if (total <= most_bytes()) break;
    fs::remove(path, vanished);
    total -= bytes;
  }
}

WorkFolder::WorkFolder(const fs::path& parent) {
  std::string pattern = (parent / work_prefix).string() + "XXXXXX";
  if (parent.empty() || !mkdtemp(pattern.data())) return;
  try {
    path_ = pattern;
  } catch (...) {
    rmdir(pattern.c_str());
    throw;
  }
}

WorkFolder::~WorkFolder() {
  if (!path_.empty()) remove_tree(path_.c_str());
}

}  // namespace lamina::detail::codegen
