// A stand-in for NVRTC. The real one must accept the text, with the same options. Then the host's
// compiler makes a library of it, which the emulated driver loads.
#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "kernels/emulated_gpu/emulator.h"
#include "support/process.h"

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(real_nvrtc(), #name))

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): NVRTC's name
struct _nvrtcProgram {
  std::string source, log = {}, image = {};
};

namespace {

// It repeats Grid and Kernel of emulator.h, whose headers would take long to compile.
constexpr const char* prelude = R"(#include <math.h>
#define __device__
void *(*reach)(const void *, unsigned long, unsigned long);
static struct { unsigned x; } blockIdx, blockDim, gridDim, threadIdx;
struct Grid { long block, blocks; int threads; };
struct Kernel { unsigned long bytes; void (*run_block)(const Grid &, const void *); };
#define AT(type, pointer, i) (*(type *)reach((type *)(pointer) + (i), sizeof(type), sizeof(type)))
#define KERNEL(name) \
  static void thread_of_##name(const arguments &); \
  extern "C" const Kernel name = {sizeof(arguments), [](const Grid &grid, const void *in) { \
    blockIdx.x = grid.block, gridDim.x = grid.blocks, blockDim.x = grid.threads; \
    for (threadIdx.x = grid.threads; threadIdx.x-- > 0;) thread_of_##name(*(const arguments *)in); \
  }}; \
  static void thread_of_##name(const arguments &in)
static unsigned atomicExch(unsigned *place, unsigned value) {
  const unsigned old = *place;
  *place = value;
  return old;
}
static float __fmul_rn(float x, float y) { return x * y; }
static double __dmul_rn(double x, double y) { return x * y; }
static double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
)";

void* real_nvrtc() {
  static void* const library = dlopen(LAMINA_REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
  return library;
}

bool compiles_for_gpu(_nvrtcProgram& program, std::vector<const char*> options) {
  // Its cache is in the driver, and it would crash on the emulated one.
  if (CUDA_VERSION >= 12090) options.push_back("--no-cache");
  program.log = "the real NVRTC could not be loaded";
  nvrtcProgram real = nullptr;
  if (!real_nvrtc() || REAL(nvrtcCreateProgram)(&real, program.source.c_str(), nullptr, 0, nullptr,
                                                nullptr) != NVRTC_SUCCESS)
    return false;
  std::size_t cubin_bytes = 0, log_bytes = 0;
  if (REAL(nvrtcCompileProgram)(real, static_cast<int>(options.size()), options.data()) ==
      NVRTC_SUCCESS)
    REAL(nvrtcGetCUBINSize)(real, &cubin_bytes);
  REAL(nvrtcGetProgramLogSize)(real, &log_bytes);
  program.log.resize(log_bytes);
  REAL(nvrtcGetProgramLog)(real, program.log.data());
  REAL(nvrtcDestroyProgram)(&real);
  return cubin_bytes > 0;
}

bool compiles_for_host(_nvrtcProgram& program) {
  std::string folder = std::filesystem::temp_directory_path() / "lamina-nvrtc-XXXXXX";
  program.log = "there is no temporary folder";
  if (!mkdtemp(folder.data())) return false;
  const std::string input = folder + "/code.cpp", output = folder + "/code.so";
  std::ofstream(input) << prelude << program.source;
  const auto result = lamina::detail::run_process(
      {LAMINA_HOST_COMPILER, "-std=c++17", "-nostdinc++", "-ffp-contract=off", "-w", "-pipe",
       "-fPIC", "-shared", input, "-o", output},
      std::chrono::seconds(300));
  std::ostringstream library;
  library << std::ifstream(output, std::ios::binary).rdbuf();
  std::filesystem::remove_all(folder);
  const emulated_gpu::HostImage header{emulated_gpu::HostImage::expected_magic,
                                       static_cast<std::uint32_t>(library.view().size())};
  program.image =
      std::string(reinterpret_cast<const char*>(&header), sizeof header) + library.str();
  program.log = result.output;
  return result.succeeded;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "an emulated call failed"; }

// The disk cache must not take these images for a real NVRTC's, or for another prelude's.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = static_cast<int>(std::hash<std::string_view>()(prelude) >> 33);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int header_count, const char* const* /*headers*/,
                               const char* const* /*header_names*/) {
  if (header_count != 0) return NVRTC_ERROR_INVALID_INPUT;
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  if (std::getenv("LAMINA_EMULATED_NVRTC_FAILS")) return NVRTC_ERROR_COMPILATION;
  return compiles_for_gpu(*program, {options, options + count}) && compiles_for_host(*program)
             ? NVRTC_SUCCESS
             : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* bytes) {
  *bytes = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::memcpy(log, program->log.c_str(), program->log.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* bytes) {
  *bytes = program->image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  program->image.copy(cubin, program->image.size());
  return NVRTC_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
