#pragma once

#include <dlfcn.h>

#include "base/result.h"

namespace paddock {

// A shared library that is loaded at run time, and for good.
class Library {
 public:
  static Result<Library> load(const char* file) {
    void* handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) return fail("{}", dlerror());
    return Library(handle);
  }

  template <class Function>
  Status find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (function == nullptr) return fail("the one here lacks {}", name);
    return done;
  }

 private:
  explicit Library(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace paddock
