// From return addresses to files and lines. binutils' addr2line reads the debug information, which
// spares every program a library for it.
#include <link.h>

#include <charconv>
#include <filesystem>
#include <map>
#include <mutex>
#include <sstream>

#include "support/locks.h"
#include "support/process.h"
#include "support/provenance.h"

namespace lamina::detail {
namespace {

constexpr std::size_t addresses_a_run = 2000;  // far below the limit of a command line
constexpr std::chrono::seconds patience{60};

// A call instruction, as an offset into the file that holds it.
struct Location {
  std::string file;
  std::uintptr_t offset;
};

Location locate(Site site) {
  Location location{{}, reinterpret_cast<std::uintptr_t>(site) - 1};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* data) {
        auto& wanted = *static_cast<Location*>(data);
        const std::uintptr_t offset = wanted.offset - module->dlpi_addr;
        for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz) continue;
          std::error_code ignored;
          wanted = {*module->dlpi_name
                        ? module->dlpi_name
                        : std::filesystem::read_symlink("/proc/self/exe", ignored).string(),
                    offset};
          return 1;
        }
        return 0;
      },
      &location);
  return location;
}

// "file:12 (discriminator 3)" without its tail, or empty if it is not a line of the user's.
std::string users_line(const std::string& frame) {
  const std::string line = frame.substr(0, frame.find(" (discriminator"));
  const bool is_known = !line.starts_with("??") && !line.ends_with(":?") && !line.ends_with(":0");
  const bool is_library = line.find("/include/lamina/") != std::string::npos ||
                          line.find("/include/c++/") != std::string::npos;
  return is_known && !is_library ? line : "";
}

std::vector<std::string> ask_addr2line(const std::string& file,
                                       std::span<const std::uintptr_t> offsets) {
  std::vector<std::string> command = {"addr2line", "-a", "-i", "-e", file}, lines;
  for (const std::uintptr_t offset : offsets) {
    char digits[16];
    command.emplace_back(digits, std::to_chars(digits, std::end(digits), offset, 16).ptr);
  }
  const ProcessResult result = run_process(command, patience);
  // Each address is echoed, and followed by its inlined calls from the innermost out.
  std::istringstream output(result.succeeded ? result.output : "");
  for (std::string line; std::getline(output, line);) {
    if (line.starts_with("0x")) lines.emplace_back();
    else if (!lines.empty() && lines.back().empty()) lines.back() = users_line(line);
  }
  lines.resize(offsets.size());
  return lines;
}

}  // namespace

// addr2line runs outside the lock, so two threads may both ask for a site.
std::vector<std::string> source_lines(std::span<const Site> sites) {
  static constinit std::mutex lock;
  static auto& resolved = *new std::map<Site, std::string>;

  std::map<Site, std::string> fresh;
  {
    const BriefLock guard(lock);
    for (const Site site : sites)
      if (!resolved.contains(site)) fresh.try_emplace(site);
  }
  std::map<std::string, std::pair<std::vector<Site>, std::vector<std::uintptr_t>>> by_file;
  for (const auto& [site, line] : fresh) {
    if (!site) continue;
    const Location location = locate(site);
    if (location.file.empty()) continue;
    by_file[location.file].first.push_back(site);
    by_file[location.file].second.push_back(location.offset);
  }
  for (const auto& [file, wanted] : by_file) {
    const std::span offsets(wanted.second);
    for (std::size_t first = 0; first < offsets.size(); first += addresses_a_run) {
      const auto batch = offsets.subspan(first, std::min(addresses_a_run, offsets.size() - first));
      const std::vector<std::string> lines = ask_addr2line(file, batch);
      for (std::size_t i = 0; i < lines.size(); ++i) fresh[wanted.first[first + i]] = lines[i];
    }
  }
  const BriefLock guard(lock);
  resolved.merge(fresh);
  std::vector<std::string> lines;
  for (const Site site : sites) lines.push_back(resolved[site]);
  return lines;
}

}  // namespace lamina::detail
