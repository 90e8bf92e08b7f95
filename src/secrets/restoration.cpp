#include "secrets/restoration.h"

#include "base/files.h"
#include "secrets/placeholder.h"
#include "secrets/survey.h"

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
  std::vector<workspace::Change> written;
  for (workspace::Change& change : changes) {
    ASSIGN(const bool goes_ahead, prepare_one(change, tracked));
    if (!goes_ahead) left.insert(change.path);
    if (goes_ahead) written.push_back(std::move(change));
  }
  changes = std::move(written);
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
  if (!is_masked && tracked.has(path)) return true;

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
  auto unmasked = masking.unmask(view.real, wanted, safekeeping_.keys_of(change.path, masking));
  if (!unmasked) return leave(unmasked.error().message);
  if (find_mark(unmasked->text) != std::string::npos && find_mark(view.real) == std::string::npos)
    notices.push_back(printable(change.path + " has a placeholder whose key is not known here"));
  if (!unmasked->lost.empty()) losses_[change.path] = {view.real, names_of(unmasked->lost)};
  texts_[change.path] = std::move(unmasked->text);
  return true;
}

Status Restoration::write(const std::vector<workspace::Change>& changes) {
  for (const auto& [name, loss] : losses_) {
    ASSIGN(const std::string copy, safekeeping_.keep(name, loss.real));
    notices.push_back(printable(
        fmt::format("this takes {} out of {}; the file as it was is {}", loss.names, name, copy)));
  }
  const auto fetch = [&](const workspace::Change& change, const workspace::Sink& sink) {
    const auto text = texts_.find(change.path);
    const bool is_file = change.after && change.after->type == workspace::Node::Type::File;
    return text != texts_.end() && is_file ? sink(text->second) : fetch_(change, sink);
  };
  return workspace::write_changes(root_, changes, fetch);
}

}  // namespace paddock::secrets
