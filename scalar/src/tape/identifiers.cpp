#include "tape/identifiers.h"

#include <utility>

#include "support/locks.h"

namespace lamina::detail {
namespace {

constinit std::mutex channel_lock;
constinit Channel* free_channels = nullptr;
constinit int channels_begun = 0;

}  // namespace

constinit Channel Channel::all_[channel_count];

Channel* Channel::take() {
  const BriefLock lock(channel_lock);
  if (free_channels) return std::exchange(free_channels, free_channels->next_free_);
  return channels_begun < channel_count ? &all_[channels_begun++] : nullptr;
}

void Channel::open(RealLevel* level) { level_.store(level, std::memory_order_relaxed); }

void Channel::give_back(std::int64_t count) noexcept {
  const std::int64_t next = first_number_.load(std::memory_order_relaxed) + count;
  first_number_.store(next, std::memory_order_release);
  if (next + most_identifiers >= number_limit) return;  // it is used up
  const BriefLock lock(channel_lock);
  next_free_ = std::exchange(free_channels, this);
}

std::int64_t Channel::first_id() const {
  return INT64_MIN | (this - all_) << number_bits | first_number_.load(std::memory_order_relaxed);
}

}  // namespace lamina::detail
