#include "workspace/content.h"

#include "base/crypto.h"
#include "base/text.h"
#include "workspace/borrowing/held_packs.h"
#include "workspace/manifest.h"
#include "workspace/objects/collection.h"
#include "workspace/objects/differences.h"

namespace paddock::workspace {
struct ContentStore::State {
  State(const std::string& folder, std::shared_ptr<PackKeeper> keeper)
      : packs(folder, std::move(keeper)), table(packs) {}

  HeldPacks packs;
  ObjectTable table;
  Claims claims;
  std::optional<Collection> collection;
};

ContentStore::ContentStore(std::unique_ptr<State> state) : state_(std::move(state)) {}
ContentStore::~ContentStore() = default;

Result<std::shared_ptr<ContentStore>> ContentStore::open(const std::string& folder,
                                                         std::shared_ptr<PackKeeper> keeper) {
  auto state = std::make_unique<State>(folder, std::move(keeper));
  TRY(state->table.open(folder));
  return std::shared_ptr<ContentStore>(new ContentStore(std::move(state)));
}

bool ContentStore::is_in_place() const {
  return state_->table.is_in_place();
}

void ContentStore::close() {
  state_->table.close();
}

ContentStore::Lease ContentStore::lease() {
  const std::int64_t number = state_->claims.add_lease(state_->table.losses());
  return {state_.get(),
          [self = shared_from_this(), number](State* state) { state->claims.drop_lease(number); }};
}

std::shared_ptr<void> ContentStore::pin(const std::vector<Hash>& trees) {
  state_->claims.add_pins(trees);
  return {state_.get(),
          [self = shared_from_this(), trees](State* state) { state->claims.drop_pins(trees); }};
}

Result<bool> ContentStore::has(const Hash& hash) {
  return state_->table.has(hash);
}

Result<bool> ContentStore::has_tree(const Hash& tree) {
  if (state_->table.is_whole()) return has(tree);
  std::set<Hash> seen;
  const Status visited = visit_objects(*this, tree, seen, [](const Hash&) { return done; });
  if (!visited && !is_loss(visited.error())) return visited.error();
  return static_cast<bool>(visited);
}

Result<Hash> ContentStore::put(std::string_view bytes, const Hash& similar) {
  if (bytes.size() > max_object_bytes)
    return fail("an object is larger than {}", format_size(max_object_bytes));
  Hash hash = sha256({bytes});
  ASSIGN(const bool known, has(hash));
  if (known) return hash;
  TRY(write_object(state_->table, hash, bytes, similar));
  return hash;
}

Status ContentStore::put_borrowed(const Hash& hash, const Loan& loan) {
  ASSIGN(const bool known, has(hash));
  if (!known) TRY(state_->table.add(hash, loan.encode(), ""));
  return done;
}

HeldPacks& ContentStore::packs() {
  return state_->packs;
}

Status ContentStore::flush() {
  TRY(state_->table.commit());
  if (state_->claims.has_lease_that_missed(state_->table.losses()))
    return state_->table.last_loss();
  if (!is_in_place()) return fail("the content store was deleted while it was in use");
  return done;
}

Result<std::string> ContentStore::get(const Hash& hash) {
  ASSIGN(const auto chain, state_->table.read(hash));
  if (chain.empty()) return missing_object(hash);
  const std::optional<Loan> loan = Loan::decode(chain.front().frame);
  return loan ? packs().read(*loan, hash) : unpack_chain(chain);
}

Result<std::int64_t> ContentStore::collect(const Roots& roots) {
  std::optional<Collection>& collection = state_->collection;
  if (!collection) collection.emplace(*this, state_->table, state_->claims);
  Result<std::int64_t> freed = collection->advance(roots);
  if (freed || freed.error().kind != Fault::Conflict) collection.reset();
  if (freed) TRY(packs().collect(std::bind_front(&ObjectTable::borrows_from, &state_->table)));
  return freed;
}

Status ContentStore::rewrite(std::int64_t max_bytes) {
  return state_->table.rewrite(max_bytes);
}

Error missing_object(const Hash& hash) {
  return fail(Fault::NotFound,
              "a checkpoint's files are lost: the content store lacks the object {}, as after "
              "content/ was deleted from the state folder, or a pack of git's was changed in place",
              hex(hash).substr(0, 12));
}

bool is_loss(const Error& error) {
  return error.code == 0 && (error.kind == Fault::NotFound || error.kind == Fault::Invalid);
}

}  // namespace paddock::workspace
