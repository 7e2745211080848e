// For round_trip.py. Loads each file NAME, and saves it again as NAME.same. NAME.wide has what
// arithmetic sees in it, so that a mistake in reading cannot be undone by one in writing.
#include <lamina/files.h>
#include <lamina/tree_functions.h>

#include <iostream>

int main(int argc, char** argv) try {
  using namespace lamina;
  for (const std::string name : std::span(argv + 1, argc - 1)) {
    if (name.ends_with(".npy")) {
      const Tensor loaded = load_npy(name);
      save_npy(name + ".same", loaded);
      save_npy(name + ".wide", loaded.to(complex128));
    } else {
      const auto loaded = load_safetensors(name);
      save_safetensors(name + ".same", loaded);
      save_safetensors(name + ".wide",
                       tree_map([](const Tensor& x) { return x.to(complex64); }, loaded));
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
