// The disk cache, and warnings that come once in a process. Each test starts this program again, to
// run one of the skipped cases below.
#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>

#include "codegen/disk_cache.h"
#include "support/checks.h"
#include "support/process.h"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("child: two functions" * doctest::skip()) {
  const auto f = [](const Tensor& x) { return sum(sin(x) * x); };
  const auto value = jit(f);
  const auto slope = jit(grad(f));
  const Tensor x = counting({37});
  CHECK(near(value(x), f(x)));
  CHECK(near(slope(x), grad(f)(x)));
  std::cout << "compilations: " << value.stats().compilations + slope.stats().compilations << '\n';
}

TEST_CASE("child: many signatures" * doctest::skip()) {
  const auto f = jit([](const Tensor& x, int) { return -x; });
  for (int i = 0; i < 200; ++i) CHECK(same(f(1.0, i), -1.0));
}

TEST_CASE("child: many checks" * doctest::skip()) {
  double gain = 2;
  const auto f = [&](const Tensor& x) {
    for (int i = 0; i < 100; ++i) sin(x);  // traced, but never run
    return gain * x;
  };
  const auto checked = jit(f), frozen = jit(f, {.frozen = true});
  for (int i = 0; i < 500; ++i) CHECK(same(checked(1.0), frozen(1.0)));
}

TEST_CASE("child: a loop of an inner function's size" * doctest::skip()) {
  const auto f = [](const Tensor& x) {
    return fori_loop(
        2, [](const Tensor&, const Tensor& c) { return cos(c) * c.shape()[0]; }, x);
  };
  const auto inner = jit(f, {.dynamic_shapes = true});
  const auto outer =
      jit([&](const Tensor& x) { return inner(x[slice(1, none)]); }, {.dynamic_shapes = true});
  for (const int count : {7, 9}) CHECK(near(outer(ones({count})), f(ones({count - 1}))));
}

struct CacheFixture {
  // What the child prints, with its failure if it has one.
  std::string run_child(const std::vector<std::string>& settings = {},
                        const std::string& name = "two functions") const {
    std::vector<std::string> command{"env", "LAMINA_CACHE_DIR=" + cache.string()};
    command.insert(command.end(), settings.begin(), settings.end());
    command.insert(command.end(), {fs::read_symlink("/proc/self/exe").string(), "--no-skip",
                                   "--test-case=child: " + name});
    const detail::ProcessResult result = detail::run_process(command, std::chrono::seconds(120));
    INFO(result.output);
    CHECK(result.succeeded);
    return result.output;
  }
  std::vector<fs::path> files() const { return {fs::directory_iterator(cache), {}}; }

  detail::codegen::WorkFolder scratch{fs::temp_directory_path()};
  fs::path cache = scratch.path() / "it's a \"cache\" $HOME; -x";
};

Verdict has_warnings(const std::string& text, int wanted) {
  int count = 0;
  for (std::size_t at = 0; (at = text.find("lamina warning", at)) != std::string::npos; ++at)
    ++count;
  return {count == wanted ? "" : text};
}

TEST_CASE_FIXTURE(CacheFixture, "a second process compiles nothing") {
  for (const char* expected : {"compilations: 2", "compilations: 0"}) {
    const std::string text = run_child();
    CHECK(mentions(text, {expected}));
    CHECK(has_warnings(text, 0));
  }
  CHECK(files().size() == 2);
  CHECK(fs::status(cache).permissions() == fs::perms::owner_all);
}

TEST_CASE_FIXTURE(CacheFixture, "without a compiler, a loop's body still finds its sizes") {
  CHECK(mentions(run_child({"LAMINA_CC=false"}, "a loop of an inner*"), {"1 passed"}));
}

TEST_CASE_FIXTURE(CacheFixture, "a damaged entry is rebuilt") {
  run_child();
  const std::vector<fs::path> entries = files();
  REQUIRE(entries.size() == 2);
  const fs::path& entry = entries[0];
  const std::function<void()> damages[] = {
      [&] { fs::resize_file(entry, 0); }, [&] { fs::resize_file(entry, fs::file_size(entry) / 2); },
      [&] { std::fstream(entry, std::ios::in | std::ios::out).seekp(4200) << "garbage"; },
      [&] { fs::copy_file(entries[1], entry, fs::copy_options::overwrite_existing); }};
  for (const auto& damage : damages) {
    damage();
    CHECK(mentions(run_child(), {"compilations: 1"}));
  }
  CHECK(mentions(run_child(), {"compilations: 0"}));
}

TEST_CASE_FIXTURE(CacheFixture, "processes that start together share one cache") {
  std::vector<std::future<std::string>> children(6);
  for (auto& child : children) child = std::async(std::launch::async, [&] { return run_child(); });
  for (auto& child : children) CHECK(has_warnings(child.get(), 0));
  CHECK(files().size() == 2);
  CHECK(mentions(run_child(), {"compilations: 0"}));
}

TEST_CASE_FIXTURE(CacheFixture, "a full cache drops its oldest entries, and no other file") {
  fs::create_directory(cache);
  const fs::path oldest = cache / (std::string(32, 'a') + ".so"),
                 newer = cache / (std::string(32, 'b') + ".so"), foreign = cache / "mine.so";
  int hours = 3;
  for (const fs::path& path : {foreign, oldest, newer}) {
    std::ofstream(path) << std::string(600'000, 'x');
    fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(hours--));
  }
  run_child({"LAMINA_CACHE_MB=1"});
  CHECK_FALSE(fs::exists(oldest));
  CHECK(files().size() == 4);
  for (const fs::path& path : files())
    if (path != foreign) fs::remove(path);
  CHECK(has_warnings(run_child({"LAMINA_CACHE_MB=0"}), 0));
  CHECK(files() == std::vector{foreign});
}

TEST_CASE_FIXTURE(CacheFixture, "without a cache or a compiler, jit warns once and is right") {
  const fs::path file = scratch.path() / "file", open = scratch.path() / "open";
  std::ofstream(file) << "not a folder";
  fs::create_directory(open);
  fs::permissions(open, fs::perms::all);
  const std::pair<std::string, std::string> troubles[] = {
      {"LAMINA_CACHE_DIR=" + (file / "cache").string(), "cannot be made"},
      {"LAMINA_CACHE_DIR=" + open.string(), "other users"},
      {"LAMINA_CC=" + (scratch.path() / "absent").string(), "does not exist"},
      {"LAMINA_CC=false", "failed"},
      {"LAMINA_CC=true", "failed"}};
  for (const auto& [setting, phrase] : troubles) {
    const std::string text = run_child({setting});
    CHECK(mentions(text, {phrase}));
    CHECK(has_warnings(text, 1));
  }
  CHECK(fs::is_empty(open));
  CHECK(fs::is_empty(cache));
}

TEST_CASE_FIXTURE(CacheFixture, "repeated tracing warns once, with the argument at fault") {
  const std::string text = run_child({}, "many signatures");
  CHECK(has_warnings(text, 1));
  CHECK(mentions(text, {"signatures", "Pass what changes as a Tensor"}));
}

TEST_CASE_FIXTURE(CacheFixture, "checks that cost more than the runs warn once, with the option") {
  const std::string text = run_child({}, "many checks");
  CHECK(has_warnings(text, 1));
  CHECK(mentions(text, {"captures", "{.frozen = true}"}));
}

}  // namespace
}  // namespace lamina::test
