// Random values for the numbers that steer re-rolling.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lamina::test::fuzz::real_loops {

// While it lives, even short code is re-rolled. Without a seed the defaults stay.
class DrawnThresholds {
 public:
  explicit DrawnThresholds(std::optional<std::uint64_t> seed);
  DrawnThresholds(const DrawnThresholds&) = delete;
  DrawnThresholds& operator=(const DrawnThresholds&) = delete;
  ~DrawnThresholds();

  // Those that are not the defaults.
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace lamina::test::fuzz::real_loops
