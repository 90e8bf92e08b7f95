#pragma once

#include <set>

#include "contract/events/sandbox.h"
#include "http/message.h"
#include "s3/object_store.h"
#include "store/transfer.h"
#include "supervisor/factory.h"
#include "transfer/archive.h"
#include "workspace/content.h"

// Moving a sandbox from one daemon to another.

namespace paddock::transfer {

// An object or a prefix that this caller may have the daemon reach.
Result<s3::ObjectName> reachable_object(const Facilities& facilities, const std::string& owner,
                                        const std::string& url);

Label label_of(const Sandbox& sandbox);

// What of a sandbox's files the other side has already.
struct Sent {
  std::int64_t checkpoint = 0;        // all up to this one
  std::set<workspace::Hash> objects;  // some or all of their objects
};
// Gives all of the sandbox's rows and its objects that are not yet sent. It waits for the disk.
Result<store::Position> pack_sandbox(const StateFolder& state, workspace::ContentStore& content,
                                     const std::string& id, Sent& sent, const PieceSink& sink);

// Takes a checkpoint, and returns an archive in a file without a name. `event` is for the timeline.
Task<Result<Fd>> export_sandbox(const Facilities& facilities, Sandbox sandbox,
                                events::SandboxExported event);

// Where an archive comes from: an s3:// URL, or else a body.
struct Origin {
  std::string url;
  http::Body* body = nullptr;
};
Task<Result<Label>> preview_import(const Facilities& facilities, std::string owner, Origin origin);
// The sandbox appears whole or not at all. With no name in the request, it keeps its own.
Task<Result<Record>> import_sandbox(const Facilities& facilities, supervisor::Factory& factory,
                                    std::string owner, CreateRequest request, Origin origin);

}  // namespace paddock::transfer
