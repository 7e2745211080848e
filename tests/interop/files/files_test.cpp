// Trees in files, bad files, and failed saves. round_trip.py compares with the formats' own
// packages.
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "support/checks.h"
#include "support/models.h"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

struct Scratch {
  Scratch() { fs::create_directory(folder); }
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }
  const fs::path& holding(const std::string& bytes) const {
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
  }

  fs::path folder = fs::temp_directory_path() / ("lamina-files-" + std::to_string(getpid()));
  fs::path file = folder / "saved";
};

std::string bytes_in(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::string with_length(const std::string& header, int width) {
  std::string length;
  for (int i = 0; i < width; ++i) length += static_cast<char>(header.size() >> 8 * i);
  return length + header;
}
std::string npy(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY\1\0"s + with_length(header, 2) + data;
}
std::string npy_of(const std::string& descr, const std::string& shape,
                   const std::string& data = "") {
  return npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n", data);
}
std::string safetensors(const std::string& header, const std::string& data = "") {
  return with_length(header, 8) + data;
}
std::string entry(const std::string& name, const std::string& shape, const std::string& offsets,
                  const std::string& dtype = "U8") {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" +
         offsets + '}';
}

enum class Phase : std::uint8_t { warm_up, main = 200 };

struct Run {
  std::vector<Layer> layers{1};
  std::map<std::string, std::optional<Tensor>> extras{{"absent", {}}, {"mask", Tensor()}};
  int step = 0;
  std::uint64_t seed = 0;
  std::string title;
  std::pair<bool, Phase> state{};
  Shape grid;
  DType precision = float64;
  Static<double> rate = 0.0;
  Static<std::vector<int>> kept;
  Device device;
  LAMINA_PYTREE(Run, layers, extras, step, seed, title, state, grid, precision, rate, kept, device);
};

Run sample_run() {
  return {{{counting({2, 3}, float32), tensor({0.5, -1.0})}},
          {{"absent", {}}, {"mask", tensor({true, false, true})}},
          -12,
          UINT64_MAX,
          "run \"7\"\n größe",
          {true, Phase::main},
          {4, 5},
          bfloat16,
          0.1,
          {},
          {}};
}

void check_sample_run(const Run& run) {
  const FlatTree actual = tree_flatten(run), expected = tree_flatten(sample_run());
  CHECK(actual.spec == expected.spec);
  CHECK(all_near(actual.leaves, expected.leaves, 0));
}

TEST_CASE("a tree of each format still loads") {
  // Never write these files again: add one for each new format.
  check_sample_run(load_safetensors(LAMINA_TEST_FILES "/tree-v1.safetensors", Run()));
  check_sample_run(load_safetensors(LAMINA_TEST_FILES "/tree-v1.1.safetensors", Run()));
}

TEST_CASE_FIXTURE(Scratch,
                  "a file has the format that huggingface_hub asks for, beside the tree's own") {
  using Settings = std::map<std::string, std::string>;
  const Settings blank{{"format", ""}};
  for (const Settings& settings : {Settings(), Settings{{"format", "csv"}}}) {
    save_safetensors(file, settings);
    std::ostringstream bytes;
    bytes << std::ifstream(file, std::ios::binary).rdbuf();
    CHECK(mentions(bytes.str(), {R"("format":"pt")"}));
    if (settings.empty()) CHECK_FAILS(ValueError, load_safetensors(file, blank), "no value for");
    else CHECK(load_safetensors(file, blank) == settings);
  }
  holding(safetensors(R"({"__metadata__":{"__lamina__":"1","format":"csv"}})"));
  CHECK(load_safetensors(file, blank).at("format") == "csv");
}

TEST_CASE_FIXTURE(Scratch, "loading into a narrower dtype rounds, and refuses what does not fit") {
  const auto loaded = [&](const Tensor& saved, DType dtype) {
    save_safetensors(file, std::map<std::string, Tensor>{{"tokens", saved}});
    return load_safetensors(file,
                            std::map<std::string, Tensor>{{"tokens", zeros(saved.shape(), dtype)}})
        .at("tokens");
  };
  CHECK(same(loaded(tensor({INT32_MIN, INT32_MAX}, int64), int32),
             tensor({INT32_MIN, INT32_MAX}, int32)));
  CHECK(same(loaded(tensor({0.1, -inf, nan}), float16), tensor({0.1, -inf, nan}, float16)));
  CHECK_FAILS(ValueError, loaded(tensor({std::int64_t{5'000'000'000}}), int32), "tokens", "int32");
  CHECK_FAILS(ValueError, loaded(tensor({100'000}), float16), "tokens", "float16");
  CHECK_FAILS(ValueError, loaded(tensor({1e39}), float32), "tokens", "float64");
  CHECK_FAILS(ValueError, loaded(tensor({-1e39}), complex64), "complex64");
  CHECK_FAILS(DTypeError, loaded(tensor({2}), boolean), "bool");
  CHECK_FAILS(DTypeError, loaded(ones({1}, complex64), float64), "complex64");
}

TEST_CASE_FIXTURE(Scratch, "a tree's tensors, integers and strings come back") {
  save_safetensors(file, sample_run());
  check_sample_run(load_safetensors(file, Run()));
  CHECK(load_safetensors(file).size() == 3);

  Run like;
  like.kept.value = {1, 2};
  like.layers[0].weight = zeros({2, 3});
  const Run loaded = load_safetensors(file, like);
  CHECK(loaded.kept.value == like.kept.value);
  CHECK(same(loaded.layers[0].weight, counting({2, 3})));

  save_safetensors(file, transpose(counting({20, 3}), 0, 1));
  CHECK(same(load_safetensors(file, Tensor()), transpose(counting({20, 3}), 0, 1)));
  save_npy(file, expand(tensor({1, 2}), {30, 2}));
  CHECK(same(load_npy(file), expand(tensor({1, 2}), {30, 2})));
}

TEST_CASE_FIXTURE(Scratch, "a tree must fit its file") {
  using Named = std::map<std::string, Tensor>;
  using Pair = std::pair<Named, std::vector<std::int8_t>>;
  const Tensor a = ones({2});
  save_safetensors(file, std::pair{Named{{"a", a}}, std::vector{300}});
  CHECK_FAILS(ValueError, load_safetensors(file, Pair{{{"b", a}}, {0}}), "load_safetensors",
              "saved", "no tensor \"0.b\"");
  CHECK_FAILS(ValueError, load_safetensors(file, Pair{{}, {0}}), "\"0.a\" that the tree lacks");
  CHECK_FAILS(ShapeError, load_safetensors(file, Pair{{{"a", ones({3})}}, {0}}), "0.a", "[2]",
              "[3]");
  CHECK_FAILS(DTypeError, load_safetensors(file, Pair{{{"a", a.to(int64)}}, {0}}), "float64",
              "int64");
  CHECK_FAILS(ValueError, load_safetensors(file, Pair{{{"a", a}}, {0, 0}}), "no value for \"1.1\"");
  CHECK_FAILS(ValueError, load_safetensors(file, Pair{{{"a", a}}, {}}),
              "\"1.0\" that the tree lacks");
  CHECK_FAILS(ValueError, load_safetensors(file, Pair{{{"a", a}}, {0}}), "\"300\"", "-128 to 127");

  holding(safetensors(R"({"__metadata__":{"format":"pt","1":"8"}})"));
  CHECK(load_safetensors(file, std::pair{3, 4}) == std::pair{3, 8});
  holding(safetensors(R"({"__metadata__":{"__lamina__":"2"}})"));
  CHECK_FAILS(ValueError, load_safetensors(file, Named()), "version \"2\"");
  CHECK(load_safetensors(file).empty());
}

TEST_CASE_FIXTURE(Scratch, "other writers' spellings load") {
  CHECK(same(
      load_npy(holding(npy(R"({"shape":(2L,1L),"fortran_order":True,"descr":"u1"})", "\1\xff"))),
      tensor({{1}, {255}}, int32)));
  CHECK(same(load_npy(holding(npy_of("'|b1'", "(2,)", "\0\7"s))).to(int64), tensor({0, 1})));
  holding(safetensors(
      R"( {"__metadata__": null, "\u00e9\ud83d\ude42": {"note": [1e3, {"a": null}], "shape": [], "data_offsets": [0, 1], "dtype": "I8"}} )",
      "\xfe"));
  CHECK(same(load_safetensors(file).at("é🙂"), tensor(-2, int32)));
}

TEST_CASE_FIXTURE(Scratch, "a bad file is refused with its cause") {
  std::string many = "(";
  for (int i = 0; i < 65; ++i) many += "1,";
  const std::pair<std::string, const char*> foreign[] = {
      {"", "is empty"},
      {"PK\3\4 and so on", ".npz"},
      {"\x80\4\x95 and so on", "pickle"},
      {"version https://git-lfs.github.com/spec/v1", "Git LFS"},
      {"1.0,2.0,3.0\n", "does not start"}};
  for (const auto& bad : foreign) {
    CHECK_FAILS(ValueError, load_npy(holding(bad.first)), "load_npy", "saved", bad.second);
    CHECK_FAILS(ValueError, load_safetensors(file), "load_safetensors", "saved", bad.second);
  }
  const std::pair<std::string, const char*> bad_npy[] = {
      {safetensors("{}"), "load_safetensors"},
      {npy_of("'|O'", "(1,)", "."), "pickled"},
      {npy_of("[('a', '<f8')]", "(0,)"), "structured"},
      {npy_of("'<U3'", "(0,)"), "strings"},
      {npy_of("'<f16'", "(0,)"), "extended"},
      {npy_of("''", "(0,)"), "lacks"},
      {npy_of("'<f8'", "(1000000000000,)"), "truncated"},
      {npy_of("'<f8'", "()", "123456789"), "oversized"},
      {npy_of("'<f8'", "(0, 4294967296, 4294967296)"), "too large"},
      {npy_of("'<f8'", "(99999999999999999999,)"), "too large"},
      {npy_of("'<f8'", "(-1,)"), "not negative"},
      {npy_of("'|u1'", many + ")", "."), "64 dimensions"},
      {npy_of("'<u8'", "()", std::string(8, '\xff')), "18446744073709551615"},
      {npy("{'descr': '<f8'}"), "lacks one of"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff{"s, "oversized header"},
      {"\x93NUMPY\4\0\2\0\0\0{}"s, "version 4.0"}};
  for (const auto& bad : bad_npy) CHECK_FAILS(ValueError, load_npy(holding(bad.first)), bad.second);

  const std::string a = '{' + entry("a", "[2]", "[0,2]") + ',';
  const std::pair<std::string, const char*> bad_safetensors[] = {
      {npy_of("'<f8'", "(0,)"), "load_npy"},
      {std::string(8, '\xff') + "{}", "oversized header"},
      {safetensors(a + entry("b", "[2]", "[1,3]") + '}', "123"), "overlaps"},
      {safetensors(a + entry("b", "[2]", "[3,5]") + '}', "12345"), "gap"},
      {safetensors(a + entry("a", "[2]", "[2,4]") + '}', "1234"), "twice"},
      {safetensors(a + entry("b", "[3]", "[2,4]") + '}', "1234"), "takes 3 bytes"},
      {safetensors(a + entry("b", "[1]", "[2,3]", "F8_E4M3") + '}', "123"), "F8_E4M3"},
      {safetensors(a + entry("b", "[1000000000000]", "[2,1000000000002]") + '}', "123"),
       "truncated"},
      {safetensors("{}", "1"), "oversized"},
      {safetensors(R"({"a":{}})"), "needs a dtype"},
      {safetensors("{\"\xc0\x80\":{}}"), "UTF-8"},
      {safetensors(R"({"\ud83d":{}})"), "surrogate"},
      {safetensors(R"({"__metadata__":{"a":1}})"), "a string"},
      {safetensors("{} {}"), "its end"},
      {safetensors(R"({"a":{"b":)" + std::string(100'000, '[')), "too deeply"}};
  for (const auto& bad : bad_safetensors)
    CHECK_FAILS(ValueError, load_safetensors(holding(bad.first)), bad.second);

  CHECK_FAILS(ValueError, load_npy(folder / "missing"), "missing", "No such file");
  CHECK_FAILS(ValueError, load_npy(folder), "folder");
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_FAILS(ValueError, load_npy(folder / "pipe"), "regular file");
  CHECK_FAILS(ValueError, save_npy(folder / "pipe", 1.0), "regular file");
}

TEST_CASE_FIXTURE(Scratch, "a file that is cut anywhere is called truncated") {
  save_npy(file, ones({2}));
  for (std::size_t size = fs::file_size(file); --size > 0;) {
    fs::resize_file(file, size);
    CHECK_FAILS(ValueError, load_npy(file), "truncated");
  }
  save_safetensors(file, ones({2}));
  for (std::size_t size = fs::file_size(file); --size > 0;) {
    fs::resize_file(file, size);
    CHECK_FAILS(ValueError, load_safetensors(file), "truncated");
  }
}

TEST_CASE_FIXTURE(Scratch, "a save that fails leaves the old file, and nothing else") {
  holding("old");
  using Named = std::map<std::string, Tensor>;
  CHECK_FAILS(DTypeError, save_npy(file, ones({1}, bfloat16)), "save_npy", "bfloat16");
  CHECK_FAILS(DTypeError, save_safetensors(file, Named{{"z", ones({1}, complex128)}}),
              "save_safetensors", "\"z\"");
  CHECK_FAILS(ValueError, save_safetensors(file, Layer{1.0, {}}), "\"bias\" is undefined");
  CHECK_FAILS(ValueError, save_safetensors(file, Named{{"__metadata__", 1.0}}), "reserves");
  CHECK_FAILS(ValueError, save_safetensors(file, "\xff"s), "UTF-8");
  CHECK_FAILS(ValueError, save_npy(folder / "missing" / "x", 1.0), "No such file");
  CHECK_FAILS(TransformError,
              vmap([&](const Tensor& x) { return save_npy(file, x), x; })(ones({2})), "save_npy");

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Verdict at_commit = fails<ValueError>([&] { save_npy(file, ones({200})); }, {"too large"}),
                midway =
                    fails<ValueError>([&] { save_safetensors(file, ones({9000})); }, {"too large"});
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK(at_commit);
  CHECK(midway);
  CHECK(bytes_in(file) == "old");
  CHECK(std::distance(fs::directory_iterator(folder), {}) == 1);
}

TEST_CASE_FIXTURE(Scratch, "a save keeps links and permissions") {
  fs::permissions(holding("old"), fs::perms::owner_all);
  fs::create_symlink("saved", folder / "link");
  save_npy(folder / "link", 2.5);
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(file).permissions() == fs::perms::owner_all);
  CHECK(same(load_npy(file), tensor(2.5)));
}

}  // namespace
}  // namespace lamina::test
