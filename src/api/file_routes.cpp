#include "api/endpoints.h"
#include "api/event_stream.h"
#include "api/file_access.h"
#include "api/tools/text.h"

namespace paddock::api {
namespace {

constexpr Duration longest_silence_of_a_watch = 15s;

void make_presentable(std::string& text, std::string& encoded) {
  if (is_utf8(text)) return;
  encoded = percent_encode(text);
  text = printable(text);
}

contract::FileInfo presentable(contract::FileInfo info) {
  make_presentable(info.path, info.encoded_path);
  make_presentable(info.target, info.encoded_target);
  return info;
}

class ChangeEvents final : public http::Body {
 public:
  ChangeEvents(std::unique_ptr<FolderChanges> changes, std::shared_ptr<Cancellation> abandoned)
      : changes_(std::move(changes)),
        abandoned_(std::move(abandoned)),
        watch_(abandoned_->on_cancel([this] { changes_->end(); })) {}

  Task<Result<std::string_view>> read() override {
    if (has_ended_) co_return std::string_view();
    if (!std::exchange(has_begun_, true)) co_return std::string_view("event: ready\ndata: {}\n\n");
    auto changes = co_await changes_->next(longest_silence_of_a_watch);
    text_.clear();
    has_ended_ = !changes;
    if (!changes) {
      add("error", contract::encode(contract::Failure::of(changes.error())));
      co_return std::string_view(text_);
    }
    for (contract::FolderChange& change : *changes) {
      make_presentable(change.path, change.encoded_path);
      add("change", contract::encode(change));
    }
    co_return text_.empty() ? keep_alive_comment : std::string_view(text_);
  }

 private:
  void add(std::string_view event, const Json& data) {
    text_ += fmt::format("event: {}\ndata: {}\n\n", event, to_text(data));
  }

  std::unique_ptr<FolderChanges> changes_;
  std::shared_ptr<Cancellation> abandoned_;
  Cleanup watch_;
  bool has_begun_ = false;
  bool has_ended_ = false;
  std::string text_;
};

RawReply get_file(Call& call, const contract::FileToRead& request) {
  CO_ASSIGN(const JailFiles files, co_await files_to_read(call, request.path));
  CO_ASSIGN(auto body, co_await files.read(request.path, request.offset));
  co_return download_response("application/octet-stream", std::move(body));
}

Reply<contract::Written> put_file(Call& call, const contract::FileToWrite& request) {
  const std::string& mode = request.mode;
  if (!mode.empty() &&
      (mode.size() != 3 || mode.find_first_not_of("01234567") != std::string::npos))
    co_return fail(Fault::Invalid, "the mode is three octal digits, like 755");
  CO_TRY(co_await check_upload_fits(call));
  CO_ASSIGN(const JailFiles files, co_await files_to_change(call, request.path));
  CO_ASSIGN(const std::uint64_t bytes,
            co_await files.write(request.path, call.request.body.get(), mode));
  co_return contract::Written{bytes};
}

RawReply get_archive(Call& call, const contract::JailPath& request) {
  CO_ASSIGN(const JailFiles files, co_await files_to_read(call, request.path));
  CO_ASSIGN(auto body, co_await files.pack(request.path));
  co_return download_response("application/x-tar", std::move(body));
}

Reply<contract::Written> put_archive(Call& call, const contract::JailPath& request) {
  CO_TRY(co_await check_upload_fits(call));
  CO_ASSIGN(const JailFiles files, co_await files_to_change(call, request.path));
  CO_ASSIGN(const std::uint64_t bytes,
            co_await files.unpack(request.path, call.request.body.get()));
  co_return contract::Written{bytes};
}

Reply<contract::FolderListing> get_entries(Call& call, const contract::FolderToList& request) {
  CO_ASSIGN(const JailFiles files, co_await files_to_list(call, request.path));
  CO_ASSIGN(JailFiles::Listing listing, co_await files.list(request.path, request.depth));
  CO_TRY(listing.check_whole());
  for (contract::FileInfo& entry : listing.entries) entry = presentable(std::move(entry));
  co_return contract::FolderListing{std::move(listing.entries)};
}

Reply<contract::FileInfo> get_file_info(Call& call, const contract::JailPath& request) {
  CO_ASSIGN(const JailFiles files, co_await files_to_list(call, request.path));
  CO_ASSIGN(contract::FileInfo info, co_await files.inspect(request.path));
  co_return presentable(std::move(info));
}

Reply<contract::FileInfo> post_folder(Call& call, const contract::JailPath& request) {
  CO_ASSIGN(const JailFiles files, co_await files_to_change(call, request.path));
  CO_ASSIGN(contract::FileInfo info, co_await files.make_folder(request.path));
  co_return presentable(std::move(info));
}

Reply<contract::FileInfo> post_move(Call& call, const contract::FileMove& request) {
  CO_ASSIGN(const JailFiles files, co_await files_to_move(call, request.from, request.to));
  CO_ASSIGN(contract::FileInfo info, co_await files.move(request.from, request.to));
  co_return presentable(std::move(info));
}

Reply<Nothing> delete_path(Call& call, const contract::FileTree& request) {
  CO_ASSIGN(const JailFiles files, co_await files_to_change(call, request.path));
  CO_TRY(co_await files.remove(request.path, request.recursive));
  co_return nothing;
}

RawReply get_folder_changes(Call& call, const contract::FileTree& request) {
  CO_ASSIGN(auto changes, co_await watch_folder(call, request.path, request.recursive));
  co_return event_stream_response(
      std::make_unique<ChangeEvents>(std::move(changes), call.request.abandoned));
}

}  // namespace

Endpoints file_routes() {
  return {
      serve(routes::read_file, get_file),         serve(routes::write_file, put_file),
      serve(routes::delete_file, delete_path),    serve(routes::list_files, get_entries),
      serve(routes::inspect_file, get_file_info), serve(routes::make_folder, post_folder),
      serve(routes::move_file, post_move),        serve(routes::watch_files, get_folder_changes),
      serve(routes::read_archive, get_archive),   serve(routes::write_archive, put_archive)};
}

}  // namespace paddock::api
