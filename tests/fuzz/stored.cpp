// Paddock's own formats: archives with their rows and trees, and the messages of launcher and init.

#include <sys/mman.h>

#include "base/async.h"
#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"
#include "base/unix_socket.h"
#include "fuzz/support.h"
#include "fuzz/targets.h"
#include "jail/cgroups.h"
#include "jail/channel.h"
#include "store/history.h"
#include "store/transfer.h"
#include "transfer/archive.h"
#include "transfer/sync_head.h"
#include "workspace/manifest.h"

namespace paddock::fuzz {
namespace {

constexpr std::string_view between_rows = "\n--\n";

Json as_sent(const Json& json) {
  return *parse_json(to_text(json));
}

bool channel(std::string_view input) {
  auto pair = make_socket_pair();
  must(write_all(pair->write.get(), input.substr(0, 64 * kib)));
  pair->write.reset();
  jail::Inbox inbox;
  bool any = false;
  while (inbox.receive(pair->read.get())) {
    while (const auto message = inbox.next()) {
      const Json spec = as_sent(encode(jail::decode_spec(member(message->body, "spec"))));
      require(spec == encode(jail::decode_spec(spec)), "a spec survives its encoding");
      const Json command = as_sent(encode(jail::decode_command(member(message->body, "command"))));
      require(command == encode(jail::decode_command(command)), "a command survives its encoding");
      jail::JailGroup::decode(member(message->body, "group"));
      any = !message->type().empty();
    }
  }
  return any;
}

Strings channel_seeds() {
  auto pair = make_socket_pair();
  const jail::Spec spec{"box", 1, 1, {{jail::Mount::Kind::Bind, "/a", "/b"}}, true, {{1, 8}}, {80}};
  const jail::Command command{1, {"true"}, {{"A", "b"}}, "/", 022, jail::WindowSize()};
  must(jail::send_message(pair->write.get(), {{"type", "launch"}, {"spec", encode(spec)}}));
  must(jail::send_message(pair->write.get(), {{"type", "run"}, {"command", encode(command)}}));
  pair->write.reset();
  return {*read_all(pair->read.get(), mib)};
}

// The input is the archive itself, and then also a label and a piece with the digests made to fit.
bool archive(std::string_view input) {
  const auto ignore_item = [](std::string_view) { return done; };
  const Fd raw(memfd_create("raw", MFD_CLOEXEC));
  must(write_all(raw.get(), input));
  const bool sound = transfer::read_label(input) &&
                     transfer::read_items(raw.get(), transfer::rows_piece, mib, ignore_item);
  if (const auto json = parse_json(input); json && transfer::decode_label(*json)) return true;
  const Fd framed(memfd_create("framed", MFD_CLOEXEC));
  transfer::ArchiveWriter writer(framed.get());
  must(writer.begin({"id", "box"}));
  must(writer.add(transfer::rows_piece, input));
  must(writer.end());
  return transfer::read_items(framed.get(), transfer::rows_piece, mib, ignore_item) || sound;
}

Strings archive_seeds() {
  std::string piece;
  transfer::Packer packer(transfer::rows_piece, mib, [&](char, const std::string& packed) {
    piece = packed;
    return done;
  });
  must(packer.add("a row"));
  must(packer.flush());
  const Fd file(memfd_create("seed", MFD_CLOEXEC));
  transfer::ArchiveWriter writer(file.get());
  const transfer::Label label{"id", "box", {"true"}, "src", "/p", "/h"};
  must(writer.begin(label));
  must(writer.add(transfer::rows_piece, piece));
  must(writer.end());
  return {piece, *read_part(file.get(), 0, mib), to_text(contract::encode(label))};
}

// The input is the head itself, and then also its body with the digest made to fit.
bool sync_head(std::string_view input) {
  using transfer::SyncHead;
  auto head = SyncHead::decode(input);
  if (!head)
    head = SyncHead::decode(fmt::format("paddock sync 1\n{}\n{}", hex(sha256({input})), input));
  if (!head) return false;
  for (const Strings& names : {head->rows, head->objects})
    require(join(names, "").find_first_of("/.?%") == std::string::npos, "a name is no path");
  const auto again = SyncHead::decode(head->encode());
  require(again && again->encode() == head->encode(), "a head survives its encoding");
  return true;
}

Strings sync_head_seeds() {
  const Strings names{hex(sha256({"piece"}))};
  const std::string text =
      transfer::SyncHead{{"id", "box", {"true"}, "src", "/p", "/h"}, 3, names, names}.encode();
  return {text, text.substr(text.find('{'))};
}

bool rows(std::string_view input) {
  const store::RowSource source = [&](const store::RowSink& sink) -> Status {
    for (size_t at = 0, end = 0; at < input.size(); at = end + between_rows.size()) {
      end = std::min(input.find(between_rows, at), input.size());
      TRY(sink(input.substr(at, end - at)));
    }
    return done;
  };
  const store::Arrival arrival{{"new", "me", "box", "/p"}, {}, "old", "a file", source};
  return in_a_folder([&](const std::string& folder) {
    const auto database = empty_database(folder);
    if (!store::rehearse_import(*database, arrival, mib)) return false;
    ignore(store::list_turns(*database, "new", 0, 100));
    return true;
  });
}

Strings rows_seeds() {
  return in_a_folder([](const std::string& folder) {
    const auto opened = store::Database::open(folder + "/db");
    store::Database& database = **opened;
    must(store::create_sandbox(database, {"old", "me", "box", "/p"}, {}));
    const auto same = [](std::string_view text) { return std::string(text); };
    const store::NewTurn turn{{}, {"<", {"hello"}, ">"}, {{"hi"}}, same, same};
    ignore(*store::add_turn(database, "old", turn));
    ignore(*store::add_checkpoint(database, "old", {.kind = "start"}));
    std::string all;
    ignore(*store::export_rows(database, "old", [&](std::string_view row) {
      all.append(row).append(between_rows);
      return done;
    }));
    return Strings{all};
  });
}

workspace::Hash put_inner_folder(workspace::ContentStore& content) {
  const workspace::Node file{workspace::Node::Type::File, 0644, 4, *content.put("text")};
  return *workspace::write_folder(content, {{"d", file}});
}

// The input is a folder's object, which can name a file's and another folder's.
bool tree(std::string_view input) {
  return in_a_folder([&](const std::string& folder) {
    const auto opened = workspace::ContentStore::open(folder);
    workspace::ContentStore& content = **opened;
    put_inner_folder(content);
    const workspace::Hash root = *content.put(input);
    std::set<workspace::Hash> seen;
    if (!workspace::visit_objects(content, root, seen, [](const auto&) { return done; }))
      return false;
    const auto changes = workspace::compare(content, "", root);
    for (const workspace::Change& change : *changes) {
      require(!change.path.starts_with('/') && !contains(split(change.path, "/"), ".."),
              "a path stays in its tree");
    }
    return true;
  });
}

Strings tree_seeds() {
  return in_a_folder([](const std::string& folder) {
    using Type = workspace::Node::Type;
    const auto opened = workspace::ContentStore::open(folder);
    workspace::ContentStore& content = **opened;
    const workspace::Hash text = *content.put("text");
    const auto root = workspace::write_folder(
        content, {{"a", {Type::File, 0644, 4, text}},
                  {"b", {Type::Link, 0777, 4, text}},
                  {"c", {Type::Folder, 0755}},
                  {"e", {Type::Folder, 0755, 0, put_inner_folder(content)}}});
    return Strings{*content.get(*root)};
  });
}

}  // namespace

std::vector<Target> stored_targets() {
  return {{"channel", channel, channel_seeds},
          {"archive", archive, archive_seeds},
          {"sync-head", sync_head, sync_head_seeds},
          {"rows", rows, rows_seeds},
          {"tree", tree, tree_seeds}};
}

}  // namespace paddock::fuzz
