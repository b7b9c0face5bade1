// The addon's exports, and the probe's own system calls. Each vendor's calls are in its own file.
#include <malloc.h>
#include <napi.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>

#include "nvml.h"
#include "process.h"
#include "rocm.h"
#include "wait.h"

namespace {

// A probe that hangs in the driver cannot notice that its daemon is gone, so the kernel ends it.
void DieWithParent(const Napi::CallbackInfo&) { prctl(PR_SET_PDEATHSIG, SIGKILL); }

// Node's own stat makes an object with four dates, which took a tenth of the daemon's time on a sample.
Napi::Value Fingerprint(const Napi::CallbackInfo& call) {
  struct stat file;
  if (stat(call[0].ToString().Utf8Value().c_str(), &file) != 0) return call.Env().Undefined();
  // In a plain sum, a lower inode could make up for a later time.
  constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;
  const uint64_t changed_at = file.st_ctim.tv_sec * uint64_t{1'000'000'000} + file.st_ctim.tv_nsec;
  const uint64_t hash = (file.st_ino * kMultiplier + file.st_nlink) * kMultiplier + changed_at;
  return Napi::Number::New(call.Env(), static_cast<double>(hash % (uint64_t{1} << 53)));
}

Napi::Value CreateMemoryFile(const Napi::CallbackInfo& call) {
  const int file = memfd_create("gpumem", MFD_CLOEXEC);
  if (file < 0) return call.Env().Undefined();
  if (ftruncate(file, call[0].ToNumber().Uint32Value()) == 0) return Napi::Number::New(call.Env(), file);
  close(file);
  return call.Env().Undefined();
}

// For the life of the process.
Napi::Value MapFile(const Napi::CallbackInfo& call) {
  const size_t bytes = call[1].ToNumber().Uint32Value();
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, call[0].ToNumber(), 0);
  return memory == MAP_FAILED ? call.Env().Undefined() : Napi::ArrayBuffer::New(call.Env(), memory, bytes);
}

void TrimHeap(const Napi::CallbackInfo&) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

Napi::Object Init(Napi::Env env, Napi::Object exports) {
  exports.Set("nvml", gpumem::NvmlExports(env));
  exports.Set("rocm", gpumem::RocmExports(env));
  exports.Set("process", gpumem::ProcessExports(env));
  exports.Set("dieWithParent", Napi::Function::New(env, DieWithParent));
  exports.Set("awaitTermination", Napi::Function::New(env, gpumem::AwaitTermination));
  exports.Set("watchPeaks", Napi::Function::New(env, gpumem::WatchPeaks));
  exports.Set("fingerprint", Napi::Function::New(env, Fingerprint));
  exports.Set("createMemoryFile", Napi::Function::New(env, CreateMemoryFile));
  exports.Set("mapFile", Napi::Function::New(env, MapFile));
  exports.Set("trimHeap", Napi::Function::New(env, TrimHeap));
  return exports;
}

}  // namespace

NODE_API_MODULE(gpumem, Init)
