// A vendor library opened at run time, so that building needs no SDK.
#pragma once

#include <dlfcn.h>
#include <napi.h>

#include <string>
#include <utility>
#include <vector>

namespace gpumem {

class Library {
 public:
  // Throws the loader's own message. Never closed: drivers leave threads running in their code.
  void Open(Napi::Env env, const std::string& path) {
    found_.clear();
    handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) throw Napi::Error::New(env, dlerror());
  }

  // Null where this version of the library lacks the symbol. That must be a literal: it is remembered by its
  // address.
  template <typename Signature>
  Signature* Find(const char* symbol) {
    for (const auto& [known, address] : found_)
      if (known == symbol) return reinterpret_cast<Signature*>(address);
    if (handle_ == nullptr) return nullptr;
    return reinterpret_cast<Signature*>(found_.emplace_back(symbol, dlsym(handle_, symbol)).second);
  }

 private:
  void* handle_ = nullptr;
  std::vector<std::pair<const char*, void*>> found_;
};

}  // namespace gpumem
