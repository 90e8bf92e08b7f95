#include "workspace/borrowing/libgit2.h"

#include <cstring>

#include "base/library.h"

namespace paddock::workspace {

Result<Libgit2> Libgit2::load() {
  constexpr const char* file = "libgit2.so." LIBGIT2_SOVERSION;
  const auto find_all = []() -> Result<Libgit2> {
    ASSIGN(const Library library, Library::load(file));
    Libgit2 git;
    TRY(library.find("git_error_last", git.error_last));
    TRY(library.find("git_odb_add_backend", git.odb_add_backend));
    TRY(library.find("git_odb_backend_one_pack", git.odb_backend_one_pack));
    TRY(library.find("git_odb_free", git.odb_free));
    TRY(library.find("git_odb_new", git.odb_new));
    TRY(library.find("git_odb_object_data", git.odb_object_data));
    TRY(library.find("git_odb_object_free", git.odb_object_free));
    TRY(library.find("git_odb_object_size", git.odb_object_size));
    TRY(library.find("git_odb_read", git.odb_read));

    decltype(&git_libgit2_init) init = nullptr;
    decltype(&git_libgit2_opts) set_option = nullptr;
    TRY(library.find("git_libgit2_init", init));
    TRY(library.find("git_libgit2_opts", set_option));
    if (init() < 0) return fail("it does not start");
    // Each blob is read once, and whoever asked for it checks its SHA-256.
    set_option(GIT_OPT_ENABLE_CACHING, 0);
    set_option(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    return git;
  };
  Result<Libgit2> git = find_all();
  if (!git) return git.error().within(fmt::format("reading git's packs needs {}", file));
  return git;
}

Error GitPack::last_error() const {
  const git_error* error = git_->error_last();
  return fail("{}", error != nullptr ? error->message : "libgit2 has failed");
}

Result<GitPack> GitPack::open(const Libgit2& git, const std::string& index) {
  GitPack pack(git);
  git_odb* objects = nullptr;
  if (git.odb_new(&objects) < 0) return pack.last_error();
  pack.objects_.reset(objects);
  git_odb_backend* backend = nullptr;
  if (git.odb_backend_one_pack(&backend, index.c_str()) < 0 ||
      git.odb_add_backend(objects, backend, 1) < 0)
    return pack.last_error();
  return pack;
}

Result<std::string_view> GitPack::blob(std::string_view id) {
  if (!last_ || id != last_id_) {
    last_.reset();
    git_oid name{};
    if (id.size() != sizeof name.id) return fail("that is no id of a blob");
    std::memcpy(name.id, id.data(), id.size());
    git_odb_object* object = nullptr;
    if (git_->odb_read(&object, objects_.get(), &name) < 0) return last_error();
    last_.reset(object);
    last_id_ = id;
  }
  return std::string_view(static_cast<const char*>(git_->odb_object_data(last_.get())),
                          git_->odb_object_size(last_.get()));
}

}  // namespace paddock::workspace
