// Any bytes as an .npy file, and as a safetensors file with or without a tree.
#include <lamina/lamina.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "parsers/parsers.h"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

// The readers take a path. This one is in memory, and is the same at each call.
const fs::path& file_of(std::string_view bytes) {
  static const int file = memfd_create("input", 0);
  static const fs::path path = "/proc/self/fd/" + std::to_string(file);
  expect(pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes) &&
             ftruncate(file, std::ssize(bytes)) == 0,
         "the input can be stored");
  return path;
}

std::string bytes_from(const std::function<void(const fs::path&)>& save) {
  const fs::path path = fs::temp_directory_path() / ("lamina-seed-" + std::to_string(getpid()));
  save(path);
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  fs::remove(path);
  return bytes.str();
}

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  return text.replace(text.find(old), old.size(), with);
}

// Most mutations change the length of a header, and would not get past the field that states it.
std::string with_length(std::string_view input, std::size_t field, std::size_t width,
                        std::size_t header_end) {
  std::string bytes(input);
  if (header_end < field + width || header_end > bytes.size()) return bytes;
  for (std::size_t i = 0; i < width; ++i)
    bytes[field + i] = static_cast<char>((header_end - field - width) >> 8 * i);
  return bytes;
}

void check_loaded(const Tensor& tensor, std::size_t file_size) {
  expect(tensor.numel() <= static_cast<std::int64_t>(file_size), "a file holds its elements");
  to_string(tensor);  // reads them, so that a sanitizer sees a short buffer or a bad bool
}

// ---- .npy

std::vector<std::string> npy_seeds() {
  std::vector<std::string> seeds;
  const auto add = [&](const Tensor& tensor) {
    seeds.push_back(bytes_from([&](const fs::path& path) { save_npy(path, tensor); }));
  };
  for (const DType dtype :
       {boolean, int32, int64, float16, float32, float64, complex64, complex128})
    add(reshape(arange(6), {2, 3}).to(dtype));
  add(tensor(1.5));
  add(zeros({2, 0, 3}));
  // What NumPy writes and Lamina does not.
  const std::string wide = seeds[2];
  seeds.push_back(replaced(replaced(wide, "False", "True "), "<i8", ">u8"));
  seeds.push_back(replaced(replaced(wide, "(2, 3)", "(8L, 3L)"), "<i8", "<i2"));
  seeds.push_back(replaced(wide, "NUMPY\1", "NUMPY\2").insert(10, 2, '\0'));
  return seeds;
}

void read_npy_once(std::string_view bytes) try {
  check_loaded(load_npy(file_of(bytes)), bytes.size());
} catch (const ValueError&) {
}

void read_npy(std::string_view input) {
  read_npy_once(input);
  const std::size_t width = input.size() > 6 && input[6] == 1 ? 2 : 4;
  const std::string mended = with_length(input, 8, width, input.find('\n', 8 + width) + 1);
  if (mended != input) read_npy_once(mended);
}

// ---- safetensors

enum class Phase : std::uint8_t { warm_up, training };

// Each kind of value that a file can hold.
struct Checkpoint {
  Tensor weight = ones({2, 2}, float32), anything;
  std::vector<Tensor> counts = {arange(2)};
  int step = 12;
  std::uint64_t seed = 7;
  bool is_done = false;
  std::string name = "r\u00e9\n\U0001d465";
  Shape shape = {4, 5};
  DType dtype = float32;
  Phase phase = Phase::training;
  Static<float> rate = 0.5F;
  LAMINA_PYTREE(Checkpoint, weight, anything, counts, step, seed, is_done, name, shape, dtype,
                phase, rate);
};

std::vector<std::string> safetensors_seeds() {
  std::vector<std::string> seeds;
  const auto add = [&](const auto& tree) {
    seeds.push_back(bytes_from([&](const fs::path& path) { save_safetensors(path, tree); }));
  };
  add(zeros({0, 3}));
  for (const DType dtype : {boolean, int32, int64, float16, bfloat16, float32, float64, complex64})
    add(Checkpoint{.anything = arange(2).to(dtype)});
  // What other programs write and Lamina does not.
  const std::string ours = seeds.back();
  seeds.push_back(replaced(ours, "__lamina__", R"(\ud835\udc65\t)"));
  seeds.push_back(replaced(ours, R"("shape":[)", R"("x":{"y":[true,null,-1e3,""]},"shape":[)"));
  seeds.push_back(replaced(ours, "I64", "U64"));
  return seeds;
}

void read_safetensors_once(std::string_view bytes) {
  const fs::path& path = file_of(bytes);
  try {
    for (const auto& [name, tensor] : load_safetensors(path)) check_loaded(tensor, bytes.size());
  } catch (const ValueError&) {
    return;
  }
  static const Checkpoint like;
  try {
    const Checkpoint loaded = load_safetensors(path, like);
    expect(loaded.weight.shape() == like.weight.shape() && loaded.weight.dtype() == float32,
           "a leaf keeps its shape and dtype");
  } catch (const ValueError&) {
  } catch (const ShapeError&) {
  } catch (const DTypeError&) {
  }
}

void read_safetensors(std::string_view input) {
  read_safetensors_once(input);
  const std::size_t end =
      std::min(input.find_first_not_of(' ', input.rfind('}') + 1), input.size());
  const std::string mended = with_length(input, 0, 8, end);
  if (mended != input) read_safetensors_once(mended);
}

}  // namespace

const Parser npy_parser{"npy", npy_seeds, read_npy};
const Parser safetensors_parser{"safetensors", safetensors_seeds, read_safetensors};

}  // namespace lamina::test
