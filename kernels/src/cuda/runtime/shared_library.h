// NVIDIA's libraries are loaded on first use, so that a program starts on a machine without them.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "support/messages.h"

// The two steps give a function's versioned name, such as cuMemcpyHtoDAsync_v2.
#define LAMINA_QUOTE(text) #text
#define LAMINA_EXPANDED(text) LAMINA_QUOTE(text)
// A member of a SharedLibrary that points to the function of that name.
#define LAMINA_IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(LAMINA_EXPANDED(name)))

namespace lamina::detail::cuda {

// It is never unloaded: a static Tensor may be freed after every destructor here has run.
class SharedLibrary {
 protected:
  // Loads the first of the files that it can. Throws a DeviceError if it can load none.
  SharedLibrary(const char* title, std::initializer_list<const char*> files) : title_(title) {
    for (const char* file : files)
      if (!handle_) handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!handle_)
      fail<DeviceError>(title, " is not installed: ", *files.begin(), " could not be loaded.");
  }

  void* find(const char* name) const {
    void* function = dlsym(handle_, name);
    if (!function) fail<DeviceError>(title_, " is too old: it has no ", name, ". Update it.");
    return function;
  }

 private:
  const char* title_;
  void* handle_ = nullptr;
};

}  // namespace lamina::detail::cuda
