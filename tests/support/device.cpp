#include "support/device.h"

#include <dlfcn.h>
#include <lamina/cuda.h>

#include <stdexcept>
#include <string>

namespace lamina::test {
namespace {

Device chosen;
bool emulated = false;

// Once they are loaded, the library finds them under the names of NVIDIA's own.
bool load_emulator() {
#ifdef LAMINA_EMULATOR
  for (const char* library : {LAMINA_EMULATOR, LAMINA_EMULATED_CUSOLVER, LAMINA_EMULATED_NVRTC})
    if (!dlopen(library, RTLD_NOW)) throw std::runtime_error(dlerror());
  return true;
#else
  return false;
#endif
}

}  // namespace

bool choose_device(std::string_view name) {
  if (name == "cpu") return true;
  emulated = name == "emulated";
  if (!emulated && name != "cuda")
    throw std::invalid_argument("the device must be cpu, cuda or emulated");
  if (emulated ? !load_emulator() : cuda_device_count() == 0) return false;
  chosen = Device::cuda();
  return true;
}

Device device() { return chosen; }
bool is_emulated() { return emulated; }

}  // namespace lamina::test
