#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace lamina::detail {
namespace {

constexpr std::size_t most_output = std::size_t{1} << 24;

struct Descriptor {
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  explicit Descriptor(int open) : number(open) {}
  ~Descriptor() { close(number); }

  int number;
};

// Returns an errno.
int spawn(pid_t& child, const std::vector<std::string>& command, int output) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, output, stream);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&child, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Whether the stream ended in time.
bool read_to_end(int stream, std::chrono::seconds patience, std::string& text) {
  using namespace std::chrono;
  const auto deadline = steady_clock::now() + patience;
  for (auto now = steady_clock::now(); now < deadline; now = steady_clock::now()) {
    pollfd waiting{stream, POLLIN, 0};
    if (poll(&waiting, 1, static_cast<int>(ceil<milliseconds>(deadline - now).count())) <= 0)
      continue;
    char buffer[4096];
    const ssize_t count = read(stream, buffer, sizeof buffer);
    if (count == 0 || (count < 0 && errno != EINTR)) return true;
    if (count > 0 && text.size() < most_output)
      text.append(buffer, static_cast<std::size_t>(count));
  }
  return false;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command, std::chrono::seconds patience) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {false, std::generic_category().message(errno)};
  const Descriptor reader(ends[0]);
  pid_t child = 0;
  if (const int error = spawn(child, command, Descriptor(ends[1]).number))
    return {false, std::generic_category().message(error)};

  ProcessResult result{false, {}};
  const bool ended = read_to_end(reader.number, patience, result.output);
  if (!ended) {
    kill(-child, SIGKILL);
    result.output = "it did not finish in " + std::to_string(patience.count()) + " s";
  }
  // In a host that ignores SIGCHLD the status is lost, and stays 0.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  result.succeeded = ended && status == 0;
  return result;
}

}  // namespace lamina::detail
