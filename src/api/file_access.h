#pragma once

#include "api/call.h"
#include "api/tools/jail_files.h"

// How a request comes to the files of its sandbox, whether that runs or not. Each function passes
// the tool gate under the name of the MCP tool that could do as much.

namespace paddock::api {

Reply<JailFiles> files_to_read(const Call& call, std::string path);
// Also to inspect.
Reply<JailFiles> files_to_list(const Call& call, std::string path);
// Also to delete, and to make a folder.
Reply<JailFiles> files_to_change(const Call& call, std::string path);
// A move could take a file from under a rule, so it reads and changes `from`, and changes `to`.
Reply<JailFiles> files_to_move(const Call& call, std::string from, std::string to);
// Only in a sandbox that runs.
Reply<std::unique_ptr<FolderChanges>> watch_folder(const Call& call, std::string path,
                                                   bool recursive);

// An upload that does not tell its size is held to the quota as the jail's own writes are.
Task<Status> check_upload_fits(const Call& call);

// No browser takes it for a page.
http::Response download_response(std::string_view type, std::unique_ptr<http::Body> body);

}  // namespace paddock::api
