#include "cuda/runtime/nvrtc.h"

#include <nvrtc.h>

#include <atomic>
#include <cstddef>
#include <memory>

#include "codegen/disk_cache.h"

#define LAMINA_NVRTC_FILE "libnvrtc.so." LAMINA_EXPANDED(LAMINA_TOOLKIT_MAJOR)

namespace lamina::detail::cuda {
namespace {

// What cuda_printer.cpp's text takes for granted.
static_assert(block_size <= 256 && offsetof(IndexFault, index) == 8 &&
              offsetof(IndexFault, extent) == 16 && offsetof(IndexFault, operator_name) == 24);

struct Nvrtc : SharedLibrary {
  Nvrtc()
      : SharedLibrary("NVRTC", {LAMINA_NVRTC_FILE, LAMINA_NVRTC_FOLDER "/" LAMINA_NVRTC_FILE}) {}

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS)
      throw DeviceError(concat("NVRTC failed: ", nvrtcGetErrorString(result), "."));
  }

  LAMINA_IMPORT(nvrtcGetErrorString);
  LAMINA_IMPORT(nvrtcVersion);
  LAMINA_IMPORT(nvrtcCreateProgram);
  LAMINA_IMPORT(nvrtcDestroyProgram);
  LAMINA_IMPORT(nvrtcCompileProgram);
  LAMINA_IMPORT(nvrtcGetProgramLogSize);
  LAMINA_IMPORT(nvrtcGetProgramLog);
  LAMINA_IMPORT(nvrtcGetCUBINSize);
  LAMINA_IMPORT(nvrtcGetCUBIN);
};

const Nvrtc& nvrtc() {
  static const Nvrtc library;
  return library;
}

// The other defaults keep subnormals, and round divisions and square roots correctly.
std::string compiled(const std::string& source, const std::string& target,
                     const char* contraction) {
  const Nvrtc& api = nvrtc();
  nvrtcProgram program = nullptr;
  api.check(api.nvrtcCreateProgram(&program, source.c_str(), "lamina.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(
      &program, api.nvrtcDestroyProgram);
  const char* const options[] = {target.c_str(), contraction, "--std=c++17", "-w"};
  std::size_t bytes = 0;
  if (api.nvrtcCompileProgram(program, std::size(options), options) != NVRTC_SUCCESS) {
    api.check(api.nvrtcGetProgramLogSize(program, &bytes));
    std::string log(bytes, '\0');
    api.check(api.nvrtcGetProgramLog(program, log.data()));
    throw DeviceError(
        concat("NVRTC failed (", log.substr(0, log.find_first_of("\n\0", 0, 2)), ")."));
  }
  api.check(api.nvrtcGetCUBINSize(program, &bytes));
  std::string cubin(bytes, '\0');
  api.check(api.nvrtcGetCUBIN(program, cubin.data()));
  return cubin;
}

// A cubin for the real architecture, since an older driver refuses a newer NVRTC's PTX.
std::string cubin_of(const std::string& source, int architecture, bool is_strict,
                     bool& ran_compiler) {
  const std::string target = concat("--gpu-architecture=sm_", architecture);
  const char* contraction = is_strict ? "--fmad=false" : "--fmad=true";
  int major = 0, minor = 0;
  nvrtc().check(nvrtc().nvrtcVersion(&major, &minor));
  const std::string key =
      codegen::digest_of(concat("nvrtc ", major, ".", minor, target, contraction, "\n", source));

  std::string problem;
  const std::optional<codegen::DiskCache> cache = codegen::DiskCache::open(problem);
  if (const auto entry = cache ? cache->find(key) : std::nullopt)
    if (std::string cubin = codegen::contents_of(*entry); !cubin.empty()) return cubin;
  ran_compiler = true;
  std::string cubin = compiled(source, target, contraction);
  if (cache) {
    const codegen::WorkFolder folder(cache->folder());
    const codegen::fs::path file = folder.path() / "code.cubin";
    if (!folder.path().empty() && codegen::write_file(file, cubin)) cache->publish(key, file);
    else problem = concat("the cache folder \"", cache->folder().string(), "\" cannot be written");
  }
  if (!problem.empty()) codegen::warn_of_cache(problem);
  return cubin;
}

std::vector<void*> loaded(const std::string& cubin, std::size_t kernel_count) {
  const Driver& api = driver();
  CUmodule module = nullptr;
  api.check(api.cuModuleLoadData(&module, cubin.data()), "load generated kernels");
  std::vector<void*> kernels;
  while (kernels.size() < kernel_count) {
    CUfunction function = nullptr;
    const std::string name = concat(codegen::gpu_kernel_prefix, kernels.size());
    api.check(api.cuModuleGetFunction(&function, module, name.c_str()), "load a generated kernel");
    kernels.push_back(function);
  }
  return kernels;
}

}  // namespace

codegen::GpuCode compile_with_nvrtc(Gpu& gpu, const std::string& source, std::size_t kernel_count,
                                    bool is_strict) {
  const std::string key = codegen::digest_of(source) + (is_strict ? " strict" : "");
  {
    const std::lock_guard lock(gpu.mutex);
    if (const auto found = gpu.generated.find(key); found != gpu.generated.end())
      return {found->second};
  }
  codegen::GpuCode code;
  try {
    const std::string cubin = cubin_of(source, gpu.architecture, is_strict, code.ran_compiler);
    const Turn turn(gpu);
    if (!gpu.generated.contains(key)) gpu.generated.emplace(key, loaded(cubin, kernel_count));
    code.kernels = gpu.generated[key];
  } catch (const DeviceError& error) {
    static constinit std::atomic_flag has_warned;
    if (!has_warned.test_and_set())
      warn("jit", error.what(),
           " So its functions run on the ordinary CUDA kernels, which is slower.");
  }
  return code;
}

}  // namespace lamina::detail::cuda
