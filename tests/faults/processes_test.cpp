// Compilers that misbehave, disks that fill, writers that are killed, and fork.
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <future>
#include <latch>
#include <thread>

#include "faults/harness.h"
#include "support/sanitizer.h"

namespace lamina::test {
namespace {

struct Machine : Folder {
  void use_own_cache() const { setenv("LAMINA_CACHE_DIR", cache.c_str(), 1); }
  std::string script(const std::string& text) const {
    const fs::path file = path / "compiler";
    std::ofstream(file) << "#!/bin/sh\n" << text << '\n';
    fs::permissions(file, fs::perms::owner_all);
    return file;
  }
  ChildResult jit_with(const std::string& compiler, const char* seconds = "") const {
    return in_child([&] {
      use_own_cache();
      setenv("LAMINA_CC", compiler.c_str(), 1);
      setenv("LAMINA_CC_SECONDS", seconds, 1);
      return jit_is_right();
    });
  }

  fs::path cache = path / "cache";
};

// Beyond that size a write fails, or kills the process in mid-write.
void limit_files(rlim_t bytes, bool kills) {
  const rlimit size{bytes, bytes}, no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_FSIZE, &size);
  std::signal(SIGXFSZ, kills ? SIG_DFL : SIG_IGN);
}

TEST_CASE_FIXTURE(Machine, "jit is right if its compiler crashes, hangs or writes rubbish") {
  const std::pair<const char*, const char*> compilers[] = {
      {"kill -KILL $$", "signal 9"},
      {"exit 3", "exit status was 3"},
      {"sleep 100", "did not finish in 1 s"},
      {"exec >&- 2>&-; sleep 100", "did not finish in 1 s"},
      {R"(while [ "$1" != -o ]; do shift; done; echo rubbish > "$2")", "code.so"}};
  for (const auto& [text, phrase] : compilers) {
    const ChildResult result = jit_with(script(text), "1");
    CHECK(result.passed);
    CHECK(mentions(result.errors, {"lamina warning", phrase}));
    CHECK(fs::is_empty(cache));
  }
}

TEST_CASE_FIXTURE(Machine, "jit is right on a full disk, and export_c says so") {
  // The first has no room for the source, and the second none for the library.
  for (const rlim_t room : {100, 10'000}) {
    const ChildResult result = in_child([&] {
      use_own_cache();
      limit_files(room, false);
      return jit_is_right();
    });
    CHECK(result.passed);
    CHECK(mentions(result.errors, {"lamina warning"}));
    CHECK(fs::is_empty(cache));
  }
  CHECK(passes_in_child([&] {
    limit_files(100, false);
    return fails<ValueError>([&] { jit(OF_X(sin(x))).export_c(cache, "f", tensor(1.0)); },
                             {"cannot be written"}) &&
           fs::is_empty(cache);
  }));
}

TEST_CASE_FIXTURE(Machine, "a process that is killed while it compiles spoils no cache") {
  const std::string compiler = script(R"(cc "$@" || exit
    [ -z "$KILLS" ] && exit
    while [ "$1" != -o ]; do shift; done; truncate -s 5000 "$2"; kill -KILL $PPID)");
  CHECK(in_child([&] {
          use_own_cache();
          setenv("LAMINA_CC", compiler.c_str(), 1);
          setenv("KILLS", "yes", 1);
          return jit_is_right();
        }).signal == SIGKILL);
  const fs::path abandoned = *fs::directory_iterator(cache);
  fs::last_write_time(abandoned, fs::file_time_type::clock::now() - std::chrono::hours(25));
  const ChildResult next = jit_with(compiler);
  CHECK(next.passed);
  CHECK(next.errors == "");
  CHECK_FALSE(fs::exists(abandoned));
}

TEST_CASE_FIXTURE(Machine, "a process that is killed while it saves leaves the old file") {
  const fs::path file = path / "x";
  save_npy(file, ones({3}));
  for (const bool is_npy : {true, false}) {
    CHECK(in_child([&] {
            limit_files(10'000, true);
            is_npy ? save_npy(file, zeros({9000})) : save_safetensors(file, zeros({9000}));
            return true;
          }).signal == SIGXFSZ);
    CHECK(same(load_npy(file), ones({3})));
  }
}

TEST_CASE_FIXTURE(Machine, "jit compiles in a host that ignores SIGCHLD") {
  CHECK(passes_in_child([&] {
    use_own_cache();
    std::signal(SIGCHLD, SIG_IGN);
    return jit_is_right() && !fs::is_empty(cache);
  }));
}

TEST_CASE("a child of fork does not wait for its parent's threads") {
  const int usual = num_threads();
  set_num_threads(4);
  const Function doubled = jit(OF_X(2 * x));
  const auto work = [&] { return sum(doubled(ones({300'000}) + 1)).item() == 1'200'000; };
  CHECK(work());
  CHECK(passes_in_child([&] { return work() && jit_is_right(); }));
  CHECK(work());
  set_num_threads(usual);
}

TEST_CASE_FIXTURE(Machine, "each child of fork draws numbers of its own, which a seed decides") {
  const fs::path file = path / "drawn.npy";
  // By the child, and then by a thread that it starts.
  const auto drawn_in_child = [&] {
    CHECK(passes_in_child([&] {
      Tensor later;
      std::thread([&] { later = rand({}); }).join();
      save_npy(file, stack({rand({}), later}));
      return true;
    }));
    return load_npy(file);
  };
  const auto family = [&](std::uint64_t seed) {
    manual_seed(seed);
    return cat({drawn_in_child(), drawn_in_child(), rand({1})});
  };
  const Tensor first = family(7), all = cat({first, family(8)});
  CHECK(same(sum(all(slice(), none) == all), 10));
  CHECK(same(family(7), first));
  CHECK(passes_in_child([&] {
    manual_seed(7);
    return rand({}).item() == first[4].item();
  }));
}

TEST_CASE("a fork may come while another thread traces") {
  std::latch is_tracing(1), has_forked(1);
  bool is_first = true;
  const Function f = aot_function([&](const Tensor& x) {
    if (std::exchange(is_first, false)) is_tracing.count_down(), has_forked.wait();
    return 2 * x;
  });
  auto other = std::async(std::launch::async, f, tensor(1.0));
  is_tracing.wait();
  CHECK(passes_in_child([&] { return f(tensor(3.0)).item() == 6; }, 10));
  has_forked.count_down();
  CHECK(same(other.get(), 2.0));
}

TEST_CASE("a fork may come while other threads hold any lock") {
  // A sanitizer's own allocator may be locked in the child.
  if (detail::sanitizes_addresses) return;
  const Function compiled = jit(OF_X(sum(x * x))), slope = slope_of(compiled),
                 twice = OF_X(cat({x, x}));
  const Tensor x = ones({20});
  const std::function<bool()> jobs[] = {
      [&] { return compiled(x).item() == 20; }, [&] { return slope(x).item() == 40; },
      [&] { return zeros({5000}).numel() == 5000; },
      [&] { return abs(fft::fft(x)[0]).item() == 20; },
      [&] { return make_graph(twice, {.mode = TraceMode::symbolic})(x)(x).numel() == 40; }};
  const auto all_jobs = [&] {
    return std::ranges::all_of(jobs, [](const auto& job) { return job(); });
  };
  REQUIRE(all_jobs());
  std::vector<std::jthread> busy;
  for (const auto& job : jobs)
    busy.emplace_back([&](const std::stop_token& stop) {
      for (int i = 1; !stop.stop_requested(); ++i) {
        job();
        if (i % 64 == 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
    });
  for (int i = 0; i < 100; ++i) REQUIRE(passes_in_child(all_jobs, 10));
}

}  // namespace
}  // namespace lamina::test
