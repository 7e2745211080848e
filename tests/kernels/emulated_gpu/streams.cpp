#include <vector>

#include "kernels/emulated_gpu/emulator.h"

namespace emulated_gpu {

int running_device = -1;

namespace {

constexpr std::size_t longest_queue = 1024;

// None is ever freed, since an event may name one that is destroyed.
std::vector<CUstream>& all_streams() {
  static auto* streams = new std::vector<CUstream>;
  return *streams;
}

CUstream_st& default_stream(int device) {
  static CUstream streams[device_count] = {};
  if (!streams[device]) streams[device] = new CUstream_st{device, false};
  return *streams[device];
}

void wait_for(CUstream_st& stream, CUstream_st& other) {
  if (!other.waiting.empty())
    stream.waiting.emplace_back([event = end_of(other)] { run_until(event); });
}

}  // namespace

CUstream_st& stream_of(CUstream handle) {
  const int device = current_device();
  if (!handle || handle == CU_STREAM_LEGACY) return default_stream(device);
  require(!handle->is_destroyed, "the stream is destroyed", CUDA_ERROR_INVALID_HANDLE);
  return *handle;
}

CUstream make_stream(bool is_blocking) {
  return all_streams().emplace_back(new CUstream_st{current_device(), is_blocking});
}

// The default stream and the blocking ones wait for each other.
void enqueue(CUstream_st& stream, std::function<void()> task) {
  CUstream_st& shared = default_stream(stream.device);
  if (stream.is_blocking) wait_for(stream, shared);
  if (&stream == &shared)
    for (CUstream other : all_streams())
      if (other->is_blocking && other->device == stream.device) wait_for(stream, *other);
  stream.waiting.push_back(std::move(task));
  if (stream.waiting.size() > longest_queue) run_until(end_of(stream));
}

CUevent_st end_of(CUstream_st& stream) {
  return {stream.device, &stream, stream.started + stream.waiting.size()};
}

void run_until(const CUevent_st& event) {
  while (event.stream && event.stream->started < event.tasks) {
    const std::function<void()> task = std::move(event.stream->waiting.front());
    event.stream->waiting.pop_front();
    ++event.stream->started;
    running_device = event.stream->device;
    task();
  }
}

}  // namespace emulated_gpu
