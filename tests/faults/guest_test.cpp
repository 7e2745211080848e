// The host keeps its own settings, and may call the library from anywhere.
#include <dlfcn.h>

#include <atomic>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <fstream>
#include <future>
#include <locale>
#include <sstream>

#include "faults/harness.h"
#include "support/process.h"

namespace lamina::test {
namespace {

// Everything that the library writes as text, and what it reads back.
std::string tour(const fs::path& folder) {
  const Function f = OF_X(sum(erf(x) * 1234.5 + softmax(x, 0)));
  const Tensor x = linspace(-1.5, 2.5, 100'000);
  std::ostringstream text;
  text << x << x.shape() << tensor(Complex(1234.5, 0.25)) << arange(12345) << jit(f)(x)
       << gradient_of(f)(x) << linalg::eigvalsh(reshape(x, {400, 250})(slice(0, 5), slice(0, 5)))
       << jit(f).source(x) << make_graph(f)(x).graph().to_string()
       << make_graph(f)(x).graph().to_dot();
  save_npy(folder / "x.npy", x);
  save_safetensors(folder / "x.safetensors", std::pair{x, 12345});
  jit(f).export_c(folder, "f", x);
  text << load_npy(folder / "x.npy")
       << load_safetensors(folder / "x.safetensors", std::pair{x, 0}).first;
  for (const char* name : {"x.npy", "x.safetensors", "f.c", "f.h"})
    text << detail::codegen::contents_of(folder / name);
  try {
    nn::dropout(x, 1234.5);
  } catch (const ValueError& error) {
    text << error.what();
  }
  return text.str();
}

std::string host_settings() {
  std::ostringstream text;
  volatile double tiny = 1e-310;  // flushing to zero has no portable query
  text << std::fegetround() << ' ' << fegetexcept() << ' ' << (tiny * 2 > 0) << ' '
       << std::setlocale(LC_ALL, nullptr) << ' ' << std::locale().name();
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    text << ' ' << reinterpret_cast<void*>(action.sa_handler) << sigismember(&blocked, signal);
  }
  return text.str();
}

TEST_CASE_FIXTURE(Folder, "rounding, traps, locales and signals stay as the host set them") {
  CHECK(passes_in_child([&] {
    setenv("LAMINA_CACHE_DIR", (path / "cache").c_str(), 1);
    std::fesetround(FE_UPWARD);
    std::feraiseexcept(FE_DIVBYZERO);
    const std::string before = host_settings();
    tour(path);
    return host_settings() == before && std::fetestexcept(FE_DIVBYZERO) != 0;
  }));
}

constexpr int usual_traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

TEST_CASE_FIXTURE(Folder, "a finite answer does not set off the host's traps") {
  const Function logarithm = OF_X(log(x)), itself = OF_X(x),
                 guarded = OF_X(cond(x > 0, logarithm, itself, x));
  const Function functions[] = {
      OF_X(sinc(x) + sigmoid(-800 * x) + where(x > 0, log(x), 0)),
      OF_X(x + where(x[0] > 0, sqrt(x[0] - 1) / x[0], 0)),
      OF_X(x + where(x < 0, log(0 * ones({1})), 0).to(float16)),
      OF_X(x + linalg::det(1e308 * ones({2, 2})) + linalg::det(diag(x[slice(0, 5)]))),
      OF_X(x + sum(linalg::pinv(diag(x[slice(0, 3)]) * 0))),
      vmap(guarded)};
  const Tensor points = linspace(0, 1, 100'000);
  CHECK(passes_in_child([&] {
    setenv("LAMINA_CACHE_DIR", (path / "cache").c_str(), 1);
    std::feclearexcept(FE_ALL_EXCEPT);
    // Many ARM processors have no traps.
    const int traps = feenableexcept(usual_traps) < 0 ? 0 : usual_traps;
    bool is_finite = gradient_of(guarded)(-1.0).item() == 1;
    for (const Function& f : functions) {
      const Function slope = gradient_of(OF_X(sum(f(x))));
      for (const Function& each : {f, slope, slope_of(f), Function(jit(slope))})
        is_finite = is_finite && all(isfinite(each(points))).item<bool>();
    }
    return is_finite && !tour(path).empty() && fegetexcept() == traps;
  }));
}

TEST_CASE("workers are spared the host's traps, and the host's own code is not") {
  const auto keeps_traps = [] {
    const int traps = feenableexcept(usual_traps) < 0 ? 0 : usual_traps;
    set_num_threads(2);
    const Tensor zero = zeros({200'000});
    const auto level = OF_X(sigmoid(x - 800) + sinc(x));
    bool is_right = all(jit(level)(zero) == 1 && level(zero) == 1).item<bool>();
    const auto reads_traps = custom_function([](const Tensor&) {
                               return tensor(1.0 * fegetexcept());
                             }).opaque([](const Tensor& x) { return x; });
    is_right = is_right && jit(OF_X(reads_traps(x)))(tensor(0.0)).item() == traps;
    std::atomic<int> changed = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
    changed += fegetexcept() != traps;
    return is_right && changed == 0;
  };
  // In a new process, which has no team of threads yet.
  if (std::getenv("LAMINA_TEST_TRAPS")) {
    CHECK(keeps_traps());
    return;
  }
  const detail::ProcessResult result =
      detail::run_process({"env", "LAMINA_TEST_TRAPS=1", fs::read_symlink("/proc/self/exe"),
                           "--test-case=workers are spared*"},
                          std::chrono::seconds(120));
  INFO(result.output);
  CHECK(result.succeeded);
  CHECK(mentions(result.output, {"1 passed"}));
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

TEST_CASE_FIXTURE(Folder, "a decimal comma changes no code, file, message or printed tensor") {
  std::ofstream(path / "definition")
      << "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n";
  // It fails for the categories that are missing, but writes this one.
  detail::run_process({"localedef", "-c", "-i", path / "definition", path / "comma"},
                      std::chrono::seconds(60));
  const bool has_c_locale = fs::exists(path / "comma" / "LC_NUMERIC");
  if (!has_c_locale) MESSAGE("localedef made no locale, so only C++'s has a comma");
  // Each in a new child, so that the comma is there when tables are first built.
  const auto tour_into = [&](const char* name) {
    return detail::codegen::write_file(path / name, tour(path));
  };
  CHECK(passes_in_child([&] { return tour_into("plain"); }));
  CHECK(passes_in_child([&] {
    std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
    setenv("LOCPATH", path.c_str(), 1);
    std::setlocale(LC_NUMERIC, "comma");
    return (!has_c_locale || std::to_string(0.5) == "0,500000") && tour_into("with comma");
  }));
  const std::string plain = detail::codegen::contents_of(path / "plain");
  CHECK(mentions(plain, {"1234.5"}));
  CHECK(bool(detail::codegen::contents_of(path / "with comma") == plain));
}

bool uses_every_layer() {
  const Function sine = OF_X(sin(x));
  const Function f = OF_X(sum(sin(x) * abs(fft::fft(ones({1}))) + 0 * rand({1})));
  const Function dynamic =
      jit(gradient_of(OF_X(sum(sin(x[slice(1, none)])))), {.dynamic_shapes = true});
  const Tensor x = linspace(0, 1, 5000);
  return near(gradient_of(f)(x), cos(x)) && near(vmap(slope_of(sine))(x), cos(x)) &&
         near(dynamic(x)[1], cos(x[1])) && to_string(x[0]) == to_string(tensor(0.0));
}

// Before any of the library's initialisers could run, and after any of its destructors.
struct FirstAndLast {
  FirstAndLast() = default;
  FirstAndLast(const FirstAndLast&) = delete;
  FirstAndLast& operator=(const FirstAndLast&) = delete;
  ~FirstAndLast() {
    if (is_wanted && !(worked && uses_every_layer())) std::_Exit(1);
  }

  bool is_wanted = std::getenv("LAMINA_TEST_STATICS") != nullptr;
  bool worked = is_wanted && uses_every_layer();
  Tensor kept = is_wanted ? ones({5000}) : Tensor();
};
[[gnu::init_priority(101)]] const FirstAndLast first_and_last;

TEST_CASE("static initialisers and destructors may use the library") {
  if (first_and_last.is_wanted) {
    CHECK(first_and_last.worked);
    return;
  }
  const detail::ProcessResult result =
      detail::run_process({"env", "LAMINA_TEST_STATICS=1", fs::read_symlink("/proc/self/exe"),
                           "--test-case=static init*"},
                          std::chrono::seconds(120));
  INFO(result.output);
  CHECK(result.succeeded);
  CHECK(mentions(result.output, {"1 passed"}));
}

TEST_CASE("two plugins may each link the library, beside a host that does") {
  for (const int scope : {RTLD_LOCAL, RTLD_GLOBAL}) {
    const auto uses_both = [&] {
      const auto is_right = [](void* plugin) {
        if (!plugin) throw std::runtime_error(dlerror());
        const auto slope = reinterpret_cast<double (*)(double)>(dlsym(plugin, "plugin_slope"));
        return std::abs(slope(3) - 6) < 1e-9;
      };
      const char* const files[] = {LAMINA_PLUGINS};
      void* first = dlopen(files[0], RTLD_NOW | scope);
      void* second = dlopen(files[1], RTLD_NOW | scope);
      // Also from inside the host's own transform.
      const Function f = OF_X(x * (is_right(first) && is_right(second) ? 1.0 : 0.0));
      return gradient_of(f)(1.0).item() == 1 && dlclose(first) == 0 && is_right(second);
    };
    // On a new thread: the one that forked has lost its OpenMP team, which no plugin can know.
    CHECK(passes_in_child([&] { return std::async(std::launch::async, uses_both).get(); }));
  }
}

}  // namespace
}  // namespace lamina::test
