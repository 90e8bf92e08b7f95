#include "sandbox/kept_secrets.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/keyring.h"
#include "base/log.h"
#include "base/text.h"

namespace paddock {
namespace {

constexpr Duration key_lifetime = std::chrono::days(7);
constexpr size_t max_shelf_bytes = 64 * mib;

// Containers may share a keyring, and have different folders at one path.
std::string key_name_for(const std::string& state_folder) {
  struct stat info{};
  ignore(stat(state_folder.c_str(), &info));
  return fmt::format("paddock:{}:{}.{}", state_folder, info.st_dev, info.st_ino);
}

// Each name and each value as SIZE:BYTES.
std::string pack(const KeptSecrets::Values& values) {
  std::string packed;
  for (const auto& [name, value] : values) {
    for (const std::string_view field : {std::string_view(name), value.reveal()})
      packed.append(std::to_string(field.size())).append(":").append(field);
  }
  return packed;
}

Result<std::string_view> take_field(std::string_view& packed) {
  const size_t colon = packed.find(':');
  const auto size = parse_number(packed.substr(0, colon));
  if (colon == std::string_view::npos || !size ||
      static_cast<size_t>(*size) >= packed.size() - colon)
    return fail("their format is unknown");
  const std::string_view field = packed.substr(colon + 1, *size);
  packed.remove_prefix(colon + 1 + field.size());
  return field;
}

Result<KeptSecrets::Values> unpack(std::string_view packed) {
  KeptSecrets::Values values;
  while (!packed.empty()) {
    ASSIGN(const std::string_view name, take_field(packed));
    ASSIGN(const std::string_view value, take_field(packed));
    values.emplace(name, value);
  }
  return values;
}

}  // namespace

KeptSecrets::KeptSecrets(const std::string& state_folder)
    : folder_(join_path(state_folder, "kept")), key_name_(key_name_for(state_folder)) {}

Status KeptSecrets::keep(const std::string& sandbox, const std::string& shelf,
                         const Values& values) {
  const std::scoped_lock lock(mutex_);
  const std::string place = join_path(sandbox, shelf);
  Status written = done;
  if (!values.empty()) written = write(place, values);
  if (values.empty() || !written) {
    unlink(join_path(folder_, place).c_str());
    rmdir(join_path(folder_, sandbox).c_str());
    drop_key_if_unused();
  }
  return written;
}

Status KeptSecrets::write(const std::string& place, const Values& values) {
  const Status loaded = load_key();
  if (!loaded && loaded.error().kind != Fault::NotFound) return loaded.error();
  if (!loaded) key_ = Secret(random_bytes(32));
  TRY(put_in_keyring(key_name_, key_.reveal(), key_lifetime));
  // Under a key for its place, a file does not open as another sandbox's.
  const std::string sealed = seal(hmac_sha256(key_.reveal(), place), pack(values));
  if (sealed.size() > max_shelf_bytes)
    return fail(Fault::TooLarge, "they are larger than {}", format_size(max_shelf_bytes));
  const std::string path = join_path(folder_, place);
  TRY(make_private_folders(parent_of(path)));
  const std::string draft = path + ".new";
  ASSIGN(const Fd file, open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  if (write_all(file.get(), sealed) && rename(draft.c_str(), path.c_str()) == 0) return done;
  Error error = os_error("cannot write {}", path);
  unlink(draft.c_str());
  return error;
}

Result<KeptSecrets::Values> KeptSecrets::recall(const std::string& sandbox,
                                                const std::string& shelf) {
  const std::scoped_lock lock(mutex_);
  const std::string place = join_path(sandbox, shelf);
  const auto sealed = read_file(join_path(folder_, place), max_shelf_bytes);
  if (!sealed && sealed.error().code == ENOENT) return Values();
  if (!sealed) return sealed.error();
  TRY(load_key());
  const auto packed = unseal(hmac_sha256(key_.reveal(), place), *sealed);
  if (!packed) return fail("the key in the kernel's keyring does not open them");
  return unpack(*packed);
}

void KeptSecrets::drop(const std::string& sandbox) {
  const std::scoped_lock lock(mutex_);
  const Status removed = exists(folder_) ? remove_tree(join_path(folder_, sandbox)) : done;
  if (!removed) log_line(removed.error().message);
  drop_key_if_unused();
}

void KeptSecrets::drop_all_but(const std::set<std::string>& sandboxes) {
  for (const std::string& sandbox : list_folder(folder_)) {
    if (!sandboxes.contains(sandbox)) drop(sandbox);
  }
  // A daemon may die between making the key and writing the first file.
  const std::scoped_lock lock(mutex_);
  ignore(load_key());
  drop_key_if_unused();
}

Task<> KeptSecrets::renew_hourly() {
  for (;;) {
    renew();
    co_await sleep_for(1h);
  }
}

void KeptSecrets::renew() {
  const std::scoped_lock lock(mutex_);
  if (key_.empty()) return;
  const Status renewed = put_in_keyring(key_name_, key_.reveal(), key_lifetime);
  if (!renewed) log_line(renewed.error().message);
}

Status KeptSecrets::load_key() {
  if (!key_.empty()) return done;
  ASSIGN(key_, read_from_keyring(key_name_));
  return done;
}

// The folder can be removed only if it is empty.
void KeptSecrets::drop_key_if_unused() {
  if ((rmdir(folder_.c_str()) != 0 && errno != ENOENT) || key_.empty()) return;
  remove_from_keyring(key_name_);
  key_ = Secret();
}

}  // namespace paddock
