#include "support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>
#include <system_error>
#include <thread>

#include "support/locks.h"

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

using Clock = std::chrono::steady_clock;

// Whether the stream ended in time.
bool read_to_end(int stream, Clock::time_point deadline, std::string& text) {
  using namespace std::chrono;
  for (auto now = Clock::now(); now < deadline; now = Clock::now()) {
    pollfd waiting{stream, POLLIN, 0};
    const auto wait = std::min<milliseconds>(ceil<milliseconds>(deadline - now), hours(1));
    if (poll(&waiting, 1, static_cast<int>(wait.count())) <= 0) continue;
    char buffer[4096];
    const ssize_t count = read(stream, buffer, sizeof buffer);
    if (count == 0 || (count < 0 && errno != EINTR)) return true;
    if (count > 0 && text.size() < most_output)
      text.append(buffer, static_cast<std::size_t>(count));
  }
  return false;
}

// Kills a child that was not seen to end, with its own children.
struct Child {
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id == 0) return;
    kill(-id, SIGKILL);
    while (waitpid(id, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  // Whether it ended in time: it may close its streams and then hang.
  bool wait_until(Clock::time_point deadline) {
    for (std::chrono::microseconds pause(50); waitpid(id, &status, WNOHANG) == 0;
         pause = std::min(2 * pause, std::chrono::microseconds(10'000))) {
      if (Clock::now() >= deadline) return false;
      std::this_thread::sleep_for(pause);
    }
    id = 0;
    return true;
  }

  pid_t id = 0;
  int status = 0;  // in a host that ignores SIGCHLD it is lost, and stays 0
};

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command, std::chrono::seconds patience) {
  // A fork would keep the writing end open, and the stream would never end.
  std::optional<ForkDelay> delay(std::in_place);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {false, std::generic_category().message(errno)};
  const Descriptor reader(ends[0]);
  Child child;
  if (const int error = spawn(child.id, command, Descriptor(ends[1]).number)) {
    child.id = 0;
    return {false, std::generic_category().message(error)};
  }
  delay.reset();

  const Clock::time_point deadline = Clock::now() + patience;
  std::string output;
  if (!read_to_end(reader.number, deadline, output) || !child.wait_until(deadline))
    return {false, "it did not finish in " + std::to_string(patience.count()) + " s"};
  if (output.empty() && WIFSIGNALED(child.status))
    output = "it was ended by signal " + std::to_string(WTERMSIG(child.status));
  else if (output.empty() && child.status != 0)
    output = "its exit status was " + std::to_string(WEXITSTATUS(child.status));
  return {child.status == 0, std::move(output)};
}

}  // namespace lamina::detail
