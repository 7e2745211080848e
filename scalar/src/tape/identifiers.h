// The identifiers of differentiated Reals. None is ever used twice, so a Real that outlives its
// level is recognised. From the top, the bits are:
//
//   1    always set
//   1    set if operations on it may not fold
//   1    set if it was made after a read; see Note [reads]
//   12   its channel, which one open level has at a time; the last are for confined levels
//   49   a number that only grows in each channel
#pragma once

#include <atomic>
#include <cstdint>

namespace lamina::detail {

class RealLevel;

inline constexpr std::int64_t unfolding_bit = std::int64_t{1} << 62,
                              after_read_bit = std::int64_t{1} << 61;
inline constexpr std::uint32_t most_slots = std::uint32_t{1} << 31;
inline constexpr std::int64_t most_identifiers = std::int64_t{1} << 48;

class Channel {
 public:
  // For a level, with room for `most_identifiers`. Null if all are taken.
  static Channel* take(bool confined);
  void open(RealLevel* level);
  // The level used that many identifiers.
  void give_back(std::int64_t count) noexcept;

  std::int64_t first_id() const;
  // Null if it has closed. The identifier is negative.
  static RealLevel* level_of(std::int64_t id) {
    const Channel& channel = all_[number_of(id)];
    return (id & (number_limit - 1)) >= channel.first_number_.load(std::memory_order_acquire)
               ? channel.level_.load(std::memory_order_relaxed)
               : nullptr;
  }

  // See ReverseLevel::confine. The identifier is negative.
  static bool is_confined(std::int64_t id) { return number_of(id) >= first_confined; }

 private:
  static constexpr int number_bits = 49, channel_count = 1 << 12, first_confined = 3 << 10;
  static constexpr std::int64_t number_limit = std::int64_t{1} << number_bits;

  static std::int64_t number_of(std::int64_t id) { return id >> number_bits & (channel_count - 1); }

  static constinit Channel all_[channel_count];
  std::atomic<std::int64_t> first_number_ = 0;  // all below it are of closed levels
  std::atomic<RealLevel*> level_ = nullptr;
  Channel* next_free_ = nullptr;
};

}  // namespace lamina::detail
