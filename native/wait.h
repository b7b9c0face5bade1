// The probe's time between two samples.
#pragma once

#include <napi.h>

namespace gpumem {

// Reads one device's used bytes with no JavaScript. It gives NaN for any failure.
struct Gauge {
  double (*read)(void* device);
  void* device;
};

Napi::Value AwaitTermination(const Napi::CallbackInfo& call);
Napi::Value WatchPeaks(const Napi::CallbackInfo& call);

}  // namespace gpumem
