// NVML's calls as plain values. Most return { status, value }, with a value only on success.
#include "nvml.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>

#include "nvml-call.h"
#include "wait.h"

namespace gpumem {
namespace {

using namespace nvml;

template <typename Opaque>
Napi::Value Wrap(Info info, Opaque* handle) {
  return Napi::External<Opaque>::New(info.Env(), handle);
}

nvmlEventSet_t EventSet(Info info) { return info[0].As<Napi::External<nvmlEventSet_st>>().Data(); }
unsigned int Integer(Napi::Value value) { return value.As<Napi::Number>().Uint32Value(); }

template <typename... Arguments>
Napi::Value Count(Info info, const char* symbol, Arguments... arguments) {
  unsigned int value = 0;
  auto status = Call<nvmlReturn_t(Arguments..., unsigned int*)>(symbol, arguments..., &value);
  return Result(info, status, value);
}

template <unsigned int size, typename... Arguments>
Napi::Value Text(Info info, const char* symbol, Arguments... arguments) {
  char text[size + 1] = {};
  auto status = Call<nvmlReturn_t(Arguments..., char*, unsigned int)>(symbol, arguments..., text, size);
  return Result(info, status, std::string(text));
}

Napi::Value Open(Info info) {
  library.Open(info.Env(), info[0].As<Napi::String>());
  return info.Env().Undefined();
}

Napi::Value Init(Info info) { return Result(info, CALL(nvmlInit_v2)); }
Napi::Value Shutdown(Info info) { return Result(info, CALL(nvmlShutdown)); }
Napi::Value DeviceCount(Info info) { return Count(info, "nvmlDeviceGetCount_v2"); }
Napi::Value NumaNode(Info info) { return Count(info, "nvmlDeviceGetNumaNodeId", Device(info)); }
Napi::Value MigSlots(Info info) { return Count(info, "nvmlDeviceGetMaxMigDeviceCount", Device(info)); }
Napi::Value GpuInstanceId(Info info) { return Count(info, "nvmlDeviceGetGpuInstanceId", Device(info)); }

Napi::Value DriverVersion(Info info) {
  return Text<NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE>(info, "nvmlSystemGetDriverVersion");
}

Napi::Value Uuid(Info info) {
  return Text<NVML_DEVICE_UUID_V2_BUFFER_SIZE>(info, "nvmlDeviceGetUUID", Device(info));
}

Napi::Value Name(Info info) {
  return Text<NVML_DEVICE_NAME_V2_BUFFER_SIZE>(info, "nvmlDeviceGetName", Device(info));
}

Napi::Value Handle(Info info) {
  nvmlDevice_t device = nullptr;
  auto status = CALL(nvmlDeviceGetHandleByIndex_v2, Integer(info[0]), &device);
  return Result(info, status, Wrap(info, device));
}

Napi::Value MigHandle(Info info) {
  nvmlDevice_t device = nullptr;
  auto status = CALL(nvmlDeviceGetMigDeviceHandleByIndex, Device(info), Integer(info[1]), &device);
  return Result(info, status, Wrap(info, device));
}

Napi::Value MigEnabled(Info info) {
  unsigned int current = 0, pending = 0;
  auto status = CALL(nvmlDeviceGetMigMode, Device(info), &current, &pending);
  return Result(info, status, current == NVML_DEVICE_MIG_ENABLE);
}

Napi::Value PciBusId(Info info) {
  nvmlPciInfo_t pci = {};
  auto status = CALL(nvmlDeviceGetPciInfo_v3, Device(info), &pci);
  return Result(info, status, std::string(pci.busId, strnlen(pci.busId, sizeof pci.busId)));
}

bool NeedsOlderCall(nvmlReturn_t status) {
  return status == NVML_ERROR_FUNCTION_NOT_FOUND || status == NVML_ERROR_ARGUMENT_VERSION_MISMATCH ||
         status == NVML_ERROR_NOT_SUPPORTED;
}

struct MemoryReading {
  nvmlReturn_t status;
  double bytes[4];  // Used, total, free and reserved.
};

MemoryReading ReadMemory(nvmlDevice_t device) {
  nvmlMemory_v2_t v2 = {nvmlMemory_v2, 0, 0, 0, 0};
  auto status = CALL(nvmlDeviceGetMemoryInfo_v2, device, &v2);
  nvmlMemory_t memory = {v2.total, v2.free, v2.used};
  const bool is_older = NeedsOlderCall(status);
  if (is_older) status = CALL(nvmlDeviceGetMemoryInfo, device, &memory);
  return {status,
          {Known(memory.used), Known(memory.total), Known(memory.free), is_older ? NAN : Known(v2.reserved)}};
}

Napi::Value Memory(Info info) {
  const auto [status, bytes] = ReadMemory(Device(info));
  auto out = info[1].As<Napi::Float64Array>();
  std::copy_n(bytes, std::min(out.ElementLength(), std::size(bytes)), out.Data());
  return Status(info, status);
}

double ReadUsedBytes(void* device) {
  const auto [status, bytes] = ReadMemory(static_cast<nvmlDevice_t>(device));
  return status == NVML_SUCCESS && bytes[1] != 0 ? bytes[0] : NAN;
}

Napi::Value MemoryGauge(Info info) {
  const Gauge gauge = {ReadUsedBytes, Device(info)};
  return Napi::Buffer<Gauge>::Copy(info.Env(), &gauge, 1);
}

nvmlReturn_t ReadCelsius(nvmlDevice_t device, double* celsius) {
  nvmlTemperature_t reading = {nvmlTemperature_v1, NVML_TEMPERATURE_GPU, 0};
  auto status = CALL(nvmlDeviceGetTemperatureV, device, &reading);
  *celsius = reading.temperature;
  if (!NeedsOlderCall(status)) return status;
  unsigned int older = 0;
  status = CALL(nvmlDeviceGetTemperature, device, NVML_TEMPERATURE_GPU, &older);
  *celsius = older;
  return status;
}

// Fills the caller's array with status, value, status, value... of each sensor.
Napi::Value Sensors(Info info) {
  const auto device = Device(info);
  nvmlUtilization_t rates = {};
  double celsius = 0;
  unsigned int milliwatts = 0;
  unsigned long long corrected = 0, uncorrected = 0;
  auto ecc = [device](nvmlMemoryErrorType_t type, unsigned long long* count) {
    return CALL(nvmlDeviceGetTotalEccErrors, device, type, NVML_VOLATILE_ECC, count);
  };
  // A braced list is evaluated in order.
  const double pairs[] = {
      double(CALL(nvmlDeviceGetUtilizationRates, device, &rates)),
      double(rates.gpu),
      double(ReadCelsius(device, &celsius)),
      celsius,
      double(CALL(nvmlDeviceGetPowerUsage, device, &milliwatts)),
      double(milliwatts),
      double(ecc(NVML_MEMORY_ERROR_TYPE_CORRECTED, &corrected)),
      Known(corrected),
      double(ecc(NVML_MEMORY_ERROR_TYPE_UNCORRECTED, &uncorrected)),
      Known(uncorrected),
  };
  auto out = info[1].As<Napi::Float64Array>();
  std::copy_n(pairs, std::min(out.ElementLength(), std::size(pairs)), out.Data());
  return info.Env().Undefined();
}

Napi::Value WatchXids(Info info) {
  nvmlEventSet_t set = nullptr;
  auto status = CALL(nvmlEventSetCreate, &set);
  if (status != NVML_SUCCESS) return Result(info, status);
  status = CALL(nvmlDeviceRegisterEvents, Device(info), nvmlEventTypeXidCriticalError, set);
  if (status != NVML_SUCCESS) CALL(nvmlEventSetFree, set);
  return Result(info, status, Wrap(info, set));
}

Napi::Value NextXid(Info info) {
  nvmlEventData_t event = {};
  auto status = CALL(nvmlEventSetWait_v2, EventSet(info), &event, 0u);
  auto out = info[1].As<Napi::Float64Array>();
  if (out.ElementLength() > 0) out[0] = event.eventData;
  return Status(info, status);
}

Napi::Value UnwatchXids(Info info) { return Result(info, CALL(nvmlEventSetFree, EventSet(info))); }

}  // namespace

Napi::Object NvmlExports(Napi::Env env) {
  const std::pair<const char*, Napi::Value (*)(Info)> functions[] = {
      {"open", Open},
      {"init", Init},
      {"shutdown", Shutdown},
      {"driverVersion", DriverVersion},
      {"deviceCount", DeviceCount},
      {"handle", Handle},
      {"uuid", Uuid},
      {"name", Name},
      {"pciBusId", PciBusId},
      {"numaNode", NumaNode},
      {"memory", Memory},
      {"gauge", MemoryGauge},
      {"processes", Processes},
      {"processUtilization", ProcessUtilization},
      {"sensors", Sensors},
      {"migEnabled", MigEnabled},
      {"migSlots", MigSlots},
      {"migHandle", MigHandle},
      {"gpuInstanceId", GpuInstanceId},
      {"watchXids", WatchXids},
      {"nextXid", NextXid},
      {"unwatchXids", UnwatchXids},
  };
  auto exports = Napi::Object::New(env);
  for (auto [name, function] : functions) exports.Set(name, Napi::Function::New(env, function, name));
  return exports;
}

}  // namespace gpumem
