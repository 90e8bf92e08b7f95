#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "http/allowance.h"
#include "llmproxy/calls.h"
#include "llmproxy/file_keeper.h"
#include "llmproxy/ledger.h"
#include "llmproxy/resumption.h"
#include "llmproxy/routes.h"
#include "llmproxy/screen.h"
#include "llmproxy/turnstile.h"
#include "policy/gate.h"

namespace paddock::llmproxy {

// Of a body that is read whole and is no dialect's. Those have their providers' limits.
inline constexpr size_t max_request_bytes = 32 * mib;
// Of one message, and of all that is no message. It is more than any provider takes as one file,
// and an archive can hold it.
inline constexpr size_t max_part_bytes = 100 * mib;
inline constexpr size_t max_reply_bytes = 64 * mib;
inline constexpr size_t max_held_request_bytes = 256 * mib;  // of all a jail's requests together
inline constexpr size_t max_saved_reply_bytes = 8 * mib;

// What one jail's model requests share. It outlasts them all.
struct Context {
  Loop& loop;
  Workers& workers;
  Ledger& ledger;
  const policy::Profile& profile;
  store::Timeline timeline;
  Payer payer;
  policy::Gate& gate;
  FileKeeper& files;
  Screen* screen = nullptr;  // null: no secret is looked for
  http::Allowance memory{max_held_request_bytes,
                         fail(Fault::Denied, "this jail's model requests come to over {} at once",
                              format_size(max_held_request_bytes))};
  Turnstile whole_conversations;
  // Gets why calls wait, and "" when none does any longer. It may be null.
  std::function<void(std::string)> show_delay;
  bool provider_caches = false;  // a reply has reported cached input
};

// How the dialect's messages go into the store.
store::NewTurn turn_in(const Dialect& dialect);

// One model request on its way to becoming a turn. Once it has a reservation, it ends in one call
// of commit() or give_up().
class Exchange {
 public:
  Exchange(Context& context, Route route, store::TurnFacts facts)
      : held(context.memory),
        context_(context),
        route_(std::move(route)),
        facts_(std::move(facts)) {
    if (dialect().max_request_bytes() > max_held_request_bytes) held.may_stand_apart();
  }
  Exchange(const Exchange&) = delete;

  Context& context() const { return context_; }
  const Dialect& dialect() const { return *route_.dialect; }
  Operation operation() const { return route_.operation; }
  const store::TurnFacts& facts() const { return facts_; }
  const ModelRequest& request() const { return request_; }
  Inquiry inquiry;
  http::Allowance::Share held;

  // These two are the costly steps, and may run on a worker.
  Status set_body(std::string body);
  // Puts the stored messages before the request's own, and asks for its usage to be reported.
  Status complete(const store::Conversation& earlier);
  const std::string& body() const { return body_; }
  bool was_changed() const { return changed_; }
  bool has_metering_added() const { return metering_added_; }

  // Keeps a name for this exchange until it has failed, or for whoever takes the claims over.
  void hold(Cleanup claim) { claims_.push_back(std::move(claim)); }
  std::vector<Cleanup> take_claims() { return std::exchange(claims_, {}); }
  // After a Delay it may be called again.
  Task<Answer> reserve(Cancellation& abandoned, Duration patience);
  // Keeps the reservation ahead of a stream. With a denial, the stream must be cut off.
  Task<std::optional<Denial>> keep_up_with(const ReplyAssembler& stream);

  // Stores the turn with its charge, and returns its number; 0 for a call that is no turn. Its tool
  // calls count as withheld until the gate releases them. After an error the call has been charged
  // and given up.
  Task<Result<std::int64_t>> commit(store::Reply reply, std::string content_type,
                                    const WireReply& wire);

  // What a call that broke off has probably cost, given what was seen of its reply.
  store::Charge partial_charge(store::Usage reported, size_t output_bytes) const;
  // Records why there is no turn. The task does not need the exchange.
  Task<> give_up(int status, std::string_view why, std::optional<store::Charge> charge);

 private:
  Status parse();
  PriceTerms terms() const;
  store::Charge charge_for(const store::Reply& reply) const;
  store::Charge priced(std::string kind, const std::string& model, const store::Usage& usage) const;
  store::Charge at_dearest_model(const store::Usage& usage) const;
  store::Charge worst_charge() const;
  store::Charge likely_charge() const;
  std::int64_t output_cap() const;
  std::int64_t guess_output(size_t output_bytes) const;
  bool has_unseen_input() const;

  Context& context_;
  Route route_;
  store::TurnFacts facts_;
  std::string body_;
  ModelRequest request_;
  store::MaybeNumber parent_;
  bool changed_ = false;
  bool metering_added_ = false;
  std::int64_t input_estimate_ = 0;
  std::vector<Cleanup> claims_;
  std::unique_ptr<FileKeeper::Ticket> files_;
  std::int64_t reservation_ = 0;
  std::int64_t reserved_output_ = 0;
  std::chrono::steady_clock::time_point sent_at_;
};

}  // namespace paddock::llmproxy
