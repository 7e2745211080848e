#include "files/disk.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace lamina::detail {
namespace {

namespace fs = std::filesystem;

std::string system_message() { return std::generic_category().message(errno); }

// Writing to a link writes to the file that it names, which need not exist yet.
fs::path without_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int i = 0; i < most_links && fs::is_symlink(path, error); ++i)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

}  // namespace

std::string quoted_path(const fs::path& path) { return concat('"', path.string(), '"'); }

InputFile::InputFile(const fs::path& path) : name_(quoted_path(path)) {
  struct stat status {};
  // Opening a pipe would wait for a writer.
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    refuse(S_ISDIR(status.st_mode) ? "is a folder, not a file." : "is not a regular file.");
  stream_.reset(std::fopen(path.c_str(), "rbe"));
  if (!stream_ || fstat(fileno(stream_.get()), &status) != 0)
    refuse("cannot be opened: ", system_message(), ".");
  size_ = status.st_size;
  if (size_ == 0) refuse("is empty.");
}

void InputFile::read(std::int64_t offset, void* target, std::int64_t count) const {
  if (count == 0) return;
  if (fseeko(stream_.get(), offset, SEEK_SET) == 0 &&
      std::fread(target, count, 1, stream_.get()) == 1)
    return;
  if (std::feof(stream_.get())) refuse("was truncated while it was being read.");
  refuse("cannot be read: ", system_message(), ".");
}

std::string InputFile::text(std::int64_t offset, std::int64_t count) const {
  std::string bytes(std::clamp<std::int64_t>(size_ - offset, 0, count), '\0');
  read(offset, bytes.data(), std::ssize(bytes));
  return bytes;
}

void InputFile::refuse_foreign(const char* expected) const {
  static constexpr std::pair<std::string_view, const char*> signatures[] = {
      {"\x93NUMPY", "an .npy file. Read it with load_npy."},
      {"PK\x03\x04",
       "a zip archive, such as an .npz or what torch.save writes. Unzip an .npz into its .npy "
       "files, and save PyTorch's tensors with safetensors."},
      {"PK\x05\x06", "an empty zip archive, such as an .npz with no arrays."},
      {"\x1f\x8b\x08", "compressed with gzip. Decompress it first."},
      {"\x89HDF", "an HDF5 file."},
      {"GGUF", "a GGUF file."},
      {"version https://git-lfs", "a Git LFS pointer. Fetch the real file with `git lfs pull`."}};
  const std::string start = text(0, 32);
  const auto is = [&](const char* what) { refuse("is not ", expected, ": it is ", what); };
  for (const auto& [signature, what] : signatures)
    if (start.starts_with(signature)) is(what);
  if (start.size() > 8 && start[8] == '{' && start[7] == 0)
    is("a safetensors file. Read it with load_safetensors.");
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
    is("a Python pickle, which only Python can run. Save its arrays with numpy.save or "
       "safetensors.");
  refuse("is not ", expected, ": it does not start as one does.");
}

void InputFile::expect_data(std::int64_t offset, std::int64_t count) const {
  if (size_ - offset != count)
    refuse(size_ - offset < count ? "is truncated" : "is oversized", ": its header describes ",
           count, " bytes of data, but it holds ", size_ - offset, ".");
}

OutputFile::OutputFile(const fs::path& path)
    : name_(quoted_path(path)), destination_(without_links(path)) {
  struct stat old {};
  const bool exists = lstat(destination_.c_str(), &old) == 0;
  if (exists ? !S_ISREG(old.st_mode) : !destination_.has_filename())
    fail<ValueError>(name_, " cannot be written: it is not the name of a regular file.");
  if (exists && access(destination_.c_str(), W_OK) != 0) throw_system_error();
  static constinit std::atomic<std::uint64_t> count = 0;
  do {
    temporary_ = destination_.parent_path() / concat(".lamina-", getpid(), '-', count++, ".tmp");
    stream_.reset(std::fopen(temporary_.c_str(), "wbxe"));
  } while (!stream_ && errno == EEXIST);
  if (!stream_) throw_system_error();
  // Some file systems have no permissions to keep.
  if (exists) fchmod(fileno(stream_.get()), old.st_mode & 0777);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) != 1)
    throw_system_error();
}

// Without fsync, a crash could leave the new name on data that never reached the disk.
void OutputFile::commit() {
  if (std::fflush(stream_.get()) != 0 || fsync(fileno(stream_.get())) != 0 ||
      std::fclose(stream_.release()) != 0 ||
      std::rename(temporary_.c_str(), destination_.c_str()) != 0)
    throw_system_error();
  temporary_.clear();
}

void OutputFile::throw_system_error() const {
  fail<ValueError>(name_, " cannot be written: ", system_message(), ".");
}

}  // namespace lamina::detail
