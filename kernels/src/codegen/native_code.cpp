#include "codegen/native_code.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "codegen/disk_cache.h"
#include "codegen/target.h"
#include "support/messages.h"
#include "support/process.h"

namespace lamina::detail::codegen {
namespace {

std::chrono::seconds patience() {
  std::uint32_t seconds = 0;
  if (const char* text = std::getenv("LAMINA_CC_SECONDS"))
    std::from_chars(text, text + std::strlen(text), seconds);
  return std::chrono::seconds(seconds > 0 ? seconds : 300);
}

// The optimiser's time grows faster than the source does.
const char* optimisation_for(const std::string& source) {
  return source.size() < 300'000 ? "-O2" : source.size() < 5'000'000 ? "-O1" : "-O0";
}

void warn_of_compiler(const std::string& problem) {
  static constinit std::atomic_flag has_warned;
  if (!has_warned.test_and_set())
    warn("jit", problem,
         ", so its functions run on the ordinary kernels, which is slower. Set LAMINA_CC to GCC or "
         "Clang.");
}

// Empty if there is no such program.
fs::path located(const std::string& program) {
  const auto runs = [](const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
  };
  if (program.find('/') != std::string::npos) return runs(program) ? program : "";
  const char* search = std::getenv("PATH");
  std::istringstream folders(search ? search : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');)
    if (!folder.empty() && runs(fs::path(folder) / program)) return fs::path(folder) / program;
  return {};
}

fs::path find_compiler() {
  const char* named = std::getenv("LAMINA_CC");
  const bool is_named = named && *named;
  for (const char* program : is_named ? std::vector{named} : std::vector{"cc", "gcc", "clang"})
    if (fs::path path = located(program); !path.empty()) return path;
  warn_of_compiler(is_named ? concat("the compiler \"", named, "\" does not exist")
                            : "there is no C compiler on the PATH");
  return {};
}

// An upgrade changes it, and asking takes no process.
std::string identity_of(const fs::path& compiler) {
  std::error_code ignored;
  return concat(fs::canonical(compiler, ignored).string(), " ", fs::file_size(compiler, ignored),
                " ", fs::last_write_time(compiler, ignored).time_since_epoch().count());
}

std::vector<std::string> flags_for(const std::string& source, bool is_strict) {
  std::vector<std::string> flags = host_target().flags;
  flags.insert(flags.end(),
               {optimisation_for(source), is_strict ? "-ffp-contract=off" : "-ffp-contract=fast",
                "-fno-math-errno", "-fno-trapping-math", "-fwrapv", "-fno-strict-aliasing",
                "-fno-tree-vectorize", "-w", "-pipe", "-fPIC", "-shared"});
  return flags;
}

NativeCode loaded(const fs::path& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) return {};
  return {reinterpret_cast<EntryPoint>(dlsym(handle, entry_name)), {handle, dlclose}};
}

// Empty if the source could not be written there.
std::optional<NativeCode> build(const WorkFolder& folder, std::vector<std::string> command,
                                const std::string& source) {
  const fs::path input = folder.path() / "code.c", output = folder.path() / "code.so";
  if (folder.path().empty() || !write_file(input, source)) return std::nullopt;
  command.insert(command.end(), {"-x", "c", input.string(), "-o", output.string(), "-lm"});
  if (host_target().has_libmvec) command.emplace_back("-lmvec");
  const ProcessResult result = run_process(command, patience());
  NativeCode code = result.succeeded ? loaded(output) : NativeCode();
  code.ran_compiler = true;
  if (!code.entry) {
    const char* refusal = result.succeeded ? dlerror() : nullptr;
    const std::size_t error = result.output.find("error");
    const std::string reason =
        refusal ? refusal : result.output.substr(error == std::string::npos ? 0 : error);
    warn_of_compiler(concat("the compiler \"", command[0], "\" failed (",
                            reason.substr(0, reason.find('\n')), ")"));
  }
  return code;
}

}  // namespace

NativeCode compile_c(const std::string& source, bool is_strict) {
  const fs::path compiler = find_compiler();
  if (compiler.empty()) return {};
  std::vector<std::string> command = flags_for(source, is_strict);
  std::string settings = identity_of(compiler);
  for (const std::string& flag : command) settings += " " + flag;
  command.insert(command.begin(), compiler.string());

  std::string problem;
  if (const std::optional<DiskCache> cache = DiskCache::open(problem)) {
    const std::string key = digest_of(settings + "\n" + source);
    if (const std::optional<fs::path> entry = cache->find(key))
      if (NativeCode code = loaded(*entry); code.entry) return code;
    const WorkFolder folder(cache->folder());
    if (const std::optional<NativeCode> code = build(folder, command, source)) {
      if (code->entry) cache->publish(key, folder.path() / "code.so");
      return *code;
    }
    problem = concat("the cache folder \"", cache->folder().string(), "\" cannot be written");
  }
  warn_of_cache(problem);
  std::error_code ignored;
  return build(WorkFolder(fs::temp_directory_path(ignored)), command, source)
      .value_or(NativeCode());
}

}  // namespace lamina::detail::codegen
