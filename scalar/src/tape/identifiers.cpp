#include "tape/identifiers.h"

#include <span>
#include <utility>

#include "support/locks.h"

namespace lamina::detail {
namespace {

constinit std::mutex channel_lock;
constinit struct {
  Channel* free = nullptr;
  int begun = 0;
} ordinary_channels, confined_channels;

}  // namespace

constinit Channel Channel::all_[channel_count];

Channel* Channel::take(bool confined) {
  auto& [free, begun] = confined ? confined_channels : ordinary_channels;
  const std::span own = confined ? std::span(all_).subspan(first_confined, std::dynamic_extent)
                                 : std::span(all_).first(first_confined);
  const BriefLock lock(channel_lock);
  if (free) return std::exchange(free, free->next_free_);
  return begun < std::ssize(own) ? &own[begun++] : nullptr;
}

void Channel::open(RealLevel* level) { level_.store(level, std::memory_order_relaxed); }

void Channel::give_back(std::int64_t count) noexcept {
  const std::int64_t next = first_number_.load(std::memory_order_relaxed) + count;
  first_number_.store(next, std::memory_order_release);
  if (next + most_identifiers >= number_limit) return;  // it is used up
  const BriefLock lock(channel_lock);
  next_free_ =
      std::exchange((is_confined(first_id()) ? confined_channels : ordinary_channels).free, this);
}

std::int64_t Channel::first_id() const {
  return INT64_MIN | (this - all_) << number_bits | first_number_.load(std::memory_order_relaxed);
}

}  // namespace lamina::detail
