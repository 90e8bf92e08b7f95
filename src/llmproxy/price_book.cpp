#include "llmproxy/price_book.h"

#include "base/files.h"
#include "policy/catalogue.h"

namespace paddock::llmproxy {

Status PriceBook::open(std::string path) {
  path_ = std::move(path);
  if (!exists(path_)) return done;
  ASSIGN(const std::string text, read_file(path_, policy::max_catalogue_bytes));
  ASSIGN(policy::PriceList kept, policy::PriceList::parse(path_, text));
  kept.catch_up_with(policy::PriceList::shipped());
  imported_ = std::make_shared<const policy::PriceList>(std::move(kept));
  return done;
}

std::shared_ptr<const policy::PriceList> PriceBook::changed_list() const {
  return config_.price_list ? config_.price_list : imported_;
}

const policy::PriceList& PriceBook::list() const {
  const policy::PriceList* changed = changed_list().get();
  return changed != nullptr ? *changed : policy::PriceList::shipped();
}

Status PriceBook::import(const std::vector<policy::Listing>& catalogue) {
  policy::PriceList next = list();
  next.update(catalogue);
  const std::string text = next.to_toml();
  if (text.size() > policy::max_catalogue_bytes) {
    return fail(Fault::TooLarge, "the table of prices would outgrow {}",
                format_size(policy::max_catalogue_bytes));
  }
  TRY(replace_file(path_, text));
  imported_ = std::make_shared<const policy::PriceList>(std::move(next));
  return done;
}

Status PriceBook::forget_imports() {
  TRY(remove_tree(path_));
  imported_.reset();
  return done;
}

}  // namespace paddock::llmproxy
