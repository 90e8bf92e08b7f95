#include "api/endpoints.h"
#include "api/file_response.h"
#include "api/views.h"
#include "transfer/sync.h"
#include "transfer/transfer.h"

namespace paddock::api {
namespace {

RawReply export_sandbox(Call& call, const contract::Export& request) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto sandbox, Sandbox::from(record));
  const std::string& url = request.to;
  s3::ObjectName name;
  if (!url.empty()) {
    // The key could be that of another sandbox's copy.
    if (!call.may_touch(""))
      co_return fail(Fault::Denied,
                     "the token {} reaches only some sandboxes, so it cannot write to S3",
                     call.actor);
    CO_ASSIGN(name, transfer::reachable_object(call.facilities, call.owner, url));
    if (name.key.empty() || name.key.ends_with('/'))
      co_return fail(Fault::Invalid, "name an object, not a prefix");
  }
  const events::SandboxExported event{.to = url.empty() ? "file" : printable(url),
                                      .by = call.actor};
  CO_ASSIGN(Fd file, co_await transfer::export_sandbox(call.facilities, sandbox, event));
  if (url.empty()) co_return file_response(call.facilities.workers, std::move(file));
  s3::ObjectStore storage(call.facilities);
  CO_TRY(co_await storage.put_file(name, file.get()));
  co_return json_response(contract::encode(contract::Exported{name.url()}));
}

Reply<contract::Label> preview(Call& call, const contract::Origin& request) {
  const transfer::Origin origin{request.from, call.request.body.get()};
  co_return co_await transfer::preview_import(call.facilities, call.owner, origin);
}

Reply<contract::Sandbox> import_sandbox(Call& call, const contract::Import& request) {
  const CreateRequest wanted = create_request_of(request);
  const transfer::Origin origin{request.from, call.request.body.get()};
  CO_ASSIGN(const auto record,
            co_await transfer::import_sandbox(call.facilities, call.lifecycle.factory, call.owner,
                                              wanted, origin));
  co_return view(record);
}

Reply<contract::SyncState> sync_status(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  co_return co_await call.backend.sync.status(record);
}

}  // namespace

Endpoints transfer_routes() {
  return {serve(routes::export_sandbox, export_sandbox), serve(routes::get_sync, sync_status),
          serve(routes::import_sandbox, import_sandbox), serve(routes::preview_import, preview)};
}

}  // namespace paddock::api
