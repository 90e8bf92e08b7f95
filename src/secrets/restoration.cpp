#include "secrets/restoration.h"

#include <unistd.h>
#include "base/files.h"
#include "secrets/placeholder.h"
#include "secrets/survey.h"
#include "workspace/lookout.h"

namespace paddock::secrets {

Restoration::Restoration(std::shared_ptr<const Masker> masker, const std::string& home,
                         std::string root, workspace::Fetch fetch)
    : masker_(std::move(masker)),
      root_(std::move(root)),
      safekeeping_(home, root_),
      fetch_(std::move(fetch)) {}

Status Restoration::prepare(std::vector<workspace::Change>& changes) {
  if (!masker_) return done;
  workspace::TrackedFiles tracked;
  for (const workspace::Change& change : changes) TRY(gather_keys(change.path, tracked));
  std::vector<workspace::Change> written;
  for (workspace::Change& change : changes) {
    ASSIGN(const bool goes_ahead, prepare_one(change, tracked));
    if (!goes_ahead) left.insert(change.path);
    if (goes_ahead) written.push_back(std::move(change));
  }
  changes = std::move(written);
  return done;
}

// A key goes with its file to a new name.
Status Restoration::gather_keys(const std::string& name, workspace::TrackedFiles& tracked) {
  const std::string path = join_path(root_, name);
  const std::string format = masker_->format_of(path);
  if (format.empty()) return done;
  ASSIGN(const View view, masker_->view(path, tracked));
  for (const Key& key : view.masked.keys) known_.try_emplace(key.placeholder, key);
  ASSIGN(const Masking masking, masker_->masking(format));
  known_.merge(safekeeping_.keys_of(name, masking));
  return done;
}

Result<bool> Restoration::prepare_one(const workspace::Change& change,
                                      workspace::TrackedFiles& tracked) {
  const std::string path = join_path(root_, change.path);
  const std::string format = masker_->format_of(path);
  if (format.empty()) return true;
  const auto leave = [&](std::string_view why) {
    notices.push_back(printable(fmt::format("{} stays as it is: {}", change.path, why)));
    return false;
  };
  if (masker_->is_secret_pipe(path)) return leave("it is a pipe");
  ASSIGN(const View view, masker_->view(path, tracked));
  if (view.kind == View::Kind::Hidden) return leave("the agent did not see it");
  const bool is_masked = view.kind == View::Kind::Masked;
  if (!is_masked && (tracked.has(path) || masker_->is_example(path))) return true;

  std::string wanted;
  if (change.after && change.after->type == workspace::Node::Type::File) {
    if (change.after->size > 2 * max_file_bytes)
      return !is_masked || leave("the new one is too large");
    TRY(fetch_(change, [&](std::string_view piece) {
      wanted += piece;
      return Status(done);
    }));
  }
  if (!is_masked && find_mark(wanted) == std::string::npos) return true;
  ASSIGN(const Masking masking, masker_->masking(format));
  auto unmasked = masking.unmask(view.real, wanted, known_);
  if (!unmasked) return leave(unmasked.error().message);
  if (find_mark(unmasked->text) != std::string::npos && find_mark(view.real) == std::string::npos)
    notices.push_back(printable(change.path + " has a placeholder whose key is not known here"));
  if (!unmasked->lost.empty()) losses_[change.path] = {view.real, std::move(unmasked->lost)};
  if (const auto now = masking.mask(unmasked->text)) {
    for (const Key& key : now->keys) {
      if (!contains(view.masked.text, key.placeholder)) moved_.insert(key.placeholder);
    }
  }
  texts_[change.path] = std::move(unmasked->text);
  return true;
}

Status Restoration::write(const std::vector<workspace::Change>& changes) {
  Strings spare_copies;
  for (auto& [name, loss] : losses_) {
    // It is kept even if its keys have only moved, in case the writing is cut short.
    ASSIGN(const std::string copy, safekeeping_.keep(name, loss.real));
    std::erase_if(loss.keys, [&](const Key& key) { return moved_.contains(key.placeholder); });
    if (loss.keys.empty()) {
      spare_copies.push_back(copy);
      continue;
    }
    notices.push_back(printable(fmt::format("this takes {} out of {}; the file as it was is {}",
                                            names_of(loss.keys), name, copy)));
  }
  const auto fetch = [&](const workspace::Change& change, const workspace::Sink& sink) {
    const auto text = texts_.find(change.path);
    const bool is_file = change.after && change.after->type == workspace::Node::Type::File;
    return text != texts_.end() && is_file ? sink(text->second) : fetch_(change, sink);
  };
  workspace::Lookout lookout(root_, changes, masker_.get());
  Strings set_aside;
  const Status written = workspace::write_changes(root_, changes, fetch, &lookout, &set_aside);
  for (const std::string& path : set_aside)
    notices.push_back(printable("a file took a folder's place; what else that held is in " + path));
  for (const std::string& path : lookout.spared()) {
    left.insert(path);
    notices.push_back(printable(path + " stays as it is: it has just been changed"));
  }
  if (!written) return written.error();
  // A key that was to move may not have arrived.
  if (!lookout.spared().empty()) return done;
  for (const std::string& copy : spare_copies) unlink(copy.c_str());
  return done;
}

}  // namespace paddock::secrets
