// NVML's lists of processes.
#include <algorithm>
#include <cstring>
#include <vector>

#include "nvml-call.h"

namespace gpumem::nvml {
namespace {

// Some 535 drivers made the _v3 entry this long without renaming the call.
constexpr size_t kWideEntry = 32;
constexpr size_t kMaxProcesses = 65536;

struct ProcessCall {
  decltype(nvmlDeviceGetComputeRunningProcesses_v2)* function;
  size_t entry_size;
};

#define GENERATIONS(name) \
  { name, name "_v2", name "_v3" }
// In the order of PROCESS_LISTS in src/backends/nvml/api.ts.
constexpr const char* kListCalls[][3] = {GENERATIONS("nvmlDeviceGetComputeRunningProcesses"),
                                         GENERATIONS("nvmlDeviceGetGraphicsRunningProcesses"),
                                         GENERATIONS("nvmlDeviceGetMPSComputeRunningProcesses")};

ProcessCall FindProcessCall(size_t list) {
  auto find = [](const char* symbol) {
    return library.Find<decltype(nvmlDeviceGetComputeRunningProcesses_v2)>(symbol);
  };
  if (list >= std::size(kListCalls)) return {};
  const auto& [first, second, third] = kListCalls[list];
  // _v2 first: it has the same fields as _v3, and its size never changed.
  if (auto* v2 = find(second)) return {v2, sizeof(nvmlProcessInfo_v2_t)};
  if (auto* v3 = find(third)) {
    bool wide = find("nvmlDeviceGetConfComputeMemSizeInfo") && !find("nvmlDeviceGetRunningProcessDetailList");
    return {v3, wide ? kWideEntry : sizeof(nvmlProcessInfo_v2_t)};
  }
  return {find(first), sizeof(nvmlProcessInfo_v1_t)};
}

}  // namespace

// Fills the caller's array with the count, then pid, bytes, pid, bytes... A call can take milliseconds, so
// none is spent on asking for the size.
Napi::Value Processes(Info info) {
  static size_t capacity = 1024;
  static std::vector<char> buffer;
  auto [function, entry_size] = FindProcessCall(info[1].As<Napi::Number>().Uint32Value());
  if (function == nullptr) return Status(info, NVML_ERROR_FUNCTION_NOT_FOUND);

  unsigned int count = 0;
  auto status = NVML_ERROR_INSUFFICIENT_SIZE;
  for (int attempt = 0; attempt < 4 && status == NVML_ERROR_INSUFFICIENT_SIZE; attempt++) {
    capacity = std::clamp(size_t{count} * 2, capacity, kMaxProcesses);
    buffer.resize(capacity * kWideEntry);
    count = capacity;
    status = function(Device(info), &count, reinterpret_cast<nvmlProcessInfo_v2_t*>(buffer.data()));
    // Only a driver that asks for more room gets it.
    if (status == NVML_ERROR_INSUFFICIENT_SIZE && count <= capacity) break;
  }
  if (status != NVML_SUCCESS) return Status(info, status);
  auto out = info[2].As<Napi::Float64Array>();
  if (count > capacity || 2 * count >= out.ElementLength()) return Status(info, NVML_ERROR_INSUFFICIENT_SIZE);

  out[0] = count;
  for (size_t i = 0; i < count; i++) {
    nvmlProcessInfo_v1_t entry;  // Every generation starts with these fields.
    std::memcpy(&entry, &buffer[i * entry_size], sizeof entry);
    out[2 * i + 1] = entry.pid;
    out[2 * i + 2] = Known(entry.usedGpuMemory);
  }
  return Status(info, status);
}

// Gives pid, per cent, pid, per cent... of each process's busiest engine since a time in microseconds.
Napi::Value ProcessUtilization(Info info) {
  const auto since = static_cast<unsigned long long>(info[1].As<Napi::Number>().Int64Value());
  std::vector<nvmlProcessUtilizationSample_t> samples(1024);
  unsigned int count = samples.size();
  auto status = CALL(nvmlDeviceGetProcessUtilization, Device(info), samples.data(), &count, since);
  if (status == NVML_ERROR_INSUFFICIENT_SIZE && count > samples.size() && count <= kMaxProcesses) {
    samples.resize(count *= 2);
    status = CALL(nvmlDeviceGetProcessUtilization, Device(info), samples.data(), &count, since);
  }
  if (status != NVML_SUCCESS) return Result(info, status);
  if (count > samples.size()) return Result(info, NVML_ERROR_INSUFFICIENT_SIZE);

  auto pairs = Napi::Float64Array::New(info.Env(), count * 2);
  for (size_t i = 0; i < count; i++) {
    pairs[i * 2] = samples[i].pid;
    pairs[i * 2 + 1] = std::max({samples[i].smUtil, samples[i].encUtil, samples[i].decUtil});
  }
  return Result(info, status, pairs);
}

}  // namespace gpumem::nvml
