#include "nist_file.h"

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace curve_fit {
namespace {

// Goes through a file a line at a time. A carriage return is white space like any other.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path) : path_(path), file_(path) {
    if (!std::filesystem::is_regular_file(path) || !file_)
      throw std::runtime_error(path.string() + ": the file is missing or cannot be read");
  }

  // Moves to the next line that is not blank, if there is one.
  bool next() {
    for (std::string line; std::getline(file_, line);) {
      ++line_number_;
      const std::size_t first = line.find_first_not_of(" \t\r");
      if (first == std::string::npos) continue;
      unread_ = line.substr(first);
      return true;
    }
    return false;
  }

  // Moves to just after the label, on the next line that starts with it.
  void skip_to(const std::string& label) {
    do {
      if (!next()) fail("the file ends with no line that starts with \"" + label + "\"");
    } while (!unread_.starts_with(label));
    unread_.erase(0, label.size());
  }

  bool rest_starts_with(const std::string& text) const { return unread_.starts_with(text); }

  // The rest of the line, which must be exactly that many numbers.
  std::vector<double> numbers(int count) const {
    std::istringstream words(unread_);
    std::vector<double> values;
    for (std::string word; words >> word;) {
      std::istringstream digits(word);
      if (!(digits >> values.emplace_back()) || !digits.eof())
        fail("\"" + word + "\" is not a number");
    }
    if (std::ssize(values) != count)
      fail("expected " + std::to_string(count) + " numbers, found " +
           std::to_string(values.size()));
    return values;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw std::runtime_error(path_.string() + ":" + std::to_string(line_number_) + ": " + problem);
  }

 private:
  std::filesystem::path path_;
  std::ifstream file_;
  std::string unread_;
  int line_number_ = 0;
};

using Table = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Lines such as "b1 = <start 1> <start 2> <certified value> <certified standard deviation>".
Table read_parameters(LineReader& reader, int parameters) {
  Table table(parameters, 4);
  for (int i = 0; i < parameters; ++i) {
    reader.skip_to(std::string("b").append(std::to_string(i + 1)).append(" ="));
    table.row(i) = Table::Map(reader.numbers(4).data(), 1, 4);
  }
  if (reader.next() && !reader.rest_starts_with("Residual Sum of Squares:"))
    reader.fail("expected the residual sum of squares after b" + std::to_string(parameters));
  return table;
}

// Lines of "<y> <x>...", as many as the file says.
Table read_observations(LineReader& reader, int columns) {
  reader.skip_to("Number of Observations:");
  const double stated = reader.numbers(1).front();
  reader.skip_to("Data:");
  std::vector<double> values;
  while (reader.next())
    for (const double value : reader.numbers(columns)) values.push_back(value);
  const Eigen::Index rows = std::ssize(values) / columns;
  if (static_cast<double>(rows) != stated) {
    std::ostringstream problem;
    problem << "expected " << stated << " observations, found " << rows;
    reader.fail(problem.str());
  }
  return Table::Map(values.data(), rows, columns);
}

}  // namespace

NistFile read_nist_file(const std::filesystem::path& path, int parameters, int predictors) {
  LineReader reader(path);
  const Table given = read_parameters(reader, parameters);
  const Table observations = read_observations(reader, 1 + predictors);
  return {.x = observations.rightCols(predictors),
          .y = observations.col(0),
          .starts = given.leftCols(2),
          .certified_parameters = given.col(2),
          .certified_deviations = given.col(3)};
}

}  // namespace curve_fit
