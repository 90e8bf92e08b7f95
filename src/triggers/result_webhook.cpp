#include "triggers/result_webhook.h"

#include "http/signatures.h"
#include "triggers/outbound.h"

namespace paddock::triggers {

Task<Status> post_result(const Errand& errand, const contract::TriggerResult& result) {
  const Facilities& facilities = errand.facilities;
  const config::Trigger& trigger = errand.trigger;
  Secret key;
  if (trigger.url_secret) {
    CO_ASSIGN(const Secret text, co_await read_secret(facilities, trigger.url_secret));
    CO_ASSIGN(key, http::webhook_key(text.reveal()));
  }
  JsonObject told = contract::encode(result);
  told.erase("interrupted");
  told.insert(
      {{"type", "run.finished"}, {"trigger", errand.origin}, {"delivery", errand.order.delivery}});
  const std::string body = to_text(told);
  http::Headers headers;
  // A receiver drops what has an id that it has seen.
  const std::string id = errand.progress.redelivered || errand.order.shares_sandbox
                             ? fmt::format("{}-{}", errand.lane, errand.id)
                             : errand.lane;
  http::sign_webhook(headers, key, id, now_ms() / 1000, body);
  CO_ASSIGN(const auto reply, co_await post_json(facilities, trigger.url, headers, body));
  if (reply.status / 100 != 2) co_return fail("its URL answered {}", reply.status);
  co_return done;
}

}  // namespace paddock::triggers
