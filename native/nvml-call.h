// How NVML is called, and how its answers become JavaScript values.
#pragma once

#include <cmath>

#include "library.h"
#include "nvml-abi.h"

namespace gpumem::nvml {

using Info = const Napi::CallbackInfo&;

inline Library library;

template <typename Signature, typename... Arguments>
nvmlReturn_t Call(const char* symbol, Arguments... arguments) {
  auto* function = library.Find<Signature>(symbol);
  return function == nullptr ? NVML_ERROR_FUNCTION_NOT_FOUND : function(arguments...);
}
#define CALL(symbol, ...) Call<decltype(symbol)>(#symbol, ##__VA_ARGS__)

// The calls of every sample make no object: they fill the caller's array and give only this.
inline Napi::Value Status(Info info, nvmlReturn_t status) { return Napi::Number::New(info.Env(), status); }

inline Napi::Object Result(Info info, nvmlReturn_t status) {
  auto result = Napi::Object::New(info.Env());
  result.Set("status", static_cast<int>(status));
  return result;
}

template <typename Value>
Napi::Object Result(Info info, nvmlReturn_t status, const Value& value) {
  auto result = Result(info, status);
  if (status == NVML_SUCCESS) result.Set("value", value);
  return result;
}

// NaN, because all ones would pass for 16 EiB once it is a JavaScript number.
inline double Known(unsigned long long value) {
  if (value == static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE)) return NAN;
  return value;
}

inline nvmlDevice_t Device(Info info) { return info[0].As<Napi::External<nvmlDevice_st>>().Data(); }

Napi::Value Processes(Info info);
Napi::Value ProcessUtilization(Info info);

}  // namespace gpumem::nvml
