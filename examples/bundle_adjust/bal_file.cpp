#include "bal_file.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <fstream>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>

namespace bundle_adjust {
namespace {

// A file's numbers, one at a time. Each call says what it expects, for the error message.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : name_(path.string()), file_(path) {
    if (!file_ || std::filesystem::is_directory(path))
      throw std::runtime_error("cannot read " + name_);
  }

  std::int32_t integer(const char* what, std::int32_t least, std::int32_t most) {
    std::int32_t value = 0;
    if (!parse_next(value) || value < least || value > most)
      fail(std::string(what) + " from " + std::to_string(least) + " to " + std::to_string(most));
    return value;
  }

  // The vector grows as it is read, so a wrong count cannot exhaust the memory.
  void append_reals(const char* what, std::int64_t count, std::vector<double>& values) {
    for (std::int64_t i = 0; i < count; ++i) {
      double value = 0;
      if (!parse_next(value) || !std::isfinite(value)) fail(what);
      values.push_back(value);
    }
  }

  void expect_end() {
    if (advance()) fail("the end of the file");
  }

 private:
  bool advance() {
    word_.clear();
    while (!(line_ >> word_)) {
      std::string text;
      if (!std::getline(file_, text)) return false;
      ++line_number_;
      line_.clear();
      line_.str(text);
    }
    return true;
  }

  template <class T>
  bool parse_next(T& value) {
    if (!advance()) return false;
    const char* end = word_.data() + word_.size();
    const auto [stop, error] = std::from_chars(word_.data(), end, value);
    return error == std::errc() && stop == end;
  }

  [[noreturn]] void fail(const std::string& expected) const {
    // The file may be binary, as it is if it is still compressed.
    std::string shown = word_.substr(0, 40);
    std::ranges::replace_if(
        shown, [](unsigned char c) { return std::isprint(c) == 0; }, '?');
    throw std::runtime_error(name_ + ", line " +
                             std::to_string(std::max<std::int64_t>(line_number_, 1)) +
                             ": expected " + expected + ", but found " +
                             (word_.empty() ? "the end of the file" : "'" + shown + "'"));
  }

  std::string name_;
  std::ifstream file_;
  std::istringstream line_;
  std::int64_t line_number_ = 0;
  std::string word_;
};

Eigen::Map<const Eigen::MatrixXd> as_columns(const std::vector<double>& values, int rows) {
  return {values.data(), rows, std::ssize(values) / rows};
}

}  // namespace

Problem read_bal_file(const std::filesystem::path& path) {
  Reader reader(path);
  constexpr std::int32_t most = std::numeric_limits<std::int32_t>::max();
  const std::int32_t camera_count = reader.integer("a number of cameras", 1, most);
  const std::int32_t point_count = reader.integer("a number of points", 1, most);
  const std::int32_t observation_count = reader.integer("a number of observations", 1, most);

  Problem problem;
  Observations& observations = problem.observations;
  std::vector<double> pixels, cameras, points;
  for (std::int32_t i = 0; i < observation_count; ++i) {
    observations.cameras.push_back(reader.integer("a camera index", 0, camera_count - 1));
    observations.points.push_back(reader.integer("a point index", 0, point_count - 1));
    reader.append_reals("a pixel coordinate", 2, pixels);
  }
  reader.append_reals("a camera parameter", std::int64_t{camera_size} * camera_count, cameras);
  reader.append_reals("a point coordinate", std::int64_t{point_size} * point_count, points);
  reader.expect_end();

  observations.pixels = as_columns(pixels, 2);
  problem.scene = {as_columns(cameras, camera_size), as_columns(points, point_size)};
  return problem;
}

}  // namespace bundle_adjust
