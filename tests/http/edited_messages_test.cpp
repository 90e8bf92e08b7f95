#include "http/edited_messages.h"

#include "http/websocket_frames.h"
#include "support/testing.h"

namespace paddock::http {
namespace {

class BodyInSteps final : public Body {
 public:
  BodyInSteps(std::string_view bytes, size_t step) : rest_(bytes), step_(step) {}
  Task<Result<std::string_view>> read() override {
    const std::string_view piece = rest_.substr(0, step_);
    rest_.remove_prefix(piece.size());
    co_return piece;
  }

 private:
  std::string_view rest_;
  size_t step_;
};

Task<> read_edited(Body& body, std::string& sent) {
  const auto whole = co_await read_whole(&body, SIZE_MAX);
  sent = whole ? *whole : whole.error().message;
}

// What goes on when "old" is to become "newer".
std::string after_edit(std::string_view frames, size_t step = 65536) {
  const auto body = edit_text_messages(std::make_unique<BodyInSteps>(frames, step),
                                       [](const std::string& text) -> Result<std::string> {
                                         if (text == "bad") return fail("it is bad");
                                         return replace_all(text, "old", "newer");
                                       });
  std::string sent;
  Loop().run(read_edited(*body, sent));
  return sent;
}

std::string masked_frame(unsigned first_byte, std::string_view payload) {
  std::string frame = client_frame(Opcode::Text, payload);
  frame[0] = static_cast<char>(first_byte);
  return frame;
}

// Each frame as its first byte and its payload.
Strings frames_in(std::string_view bytes) {
  Strings frames;
  while (const auto header = FrameHeader::parse(bytes)) {
    frames.push_back(
        fmt::format("{:02x} {}", static_cast<unsigned char>(bytes[0]),
                    apply_mask(bytes.substr(header->size, header->payload_size), header->mask)));
    bytes.remove_prefix(header->size + header->payload_size);
  }
  return frames;
}

TEST(EditedMessages, JoinFragmentsHoweverTheBytesAreSplit) {
  const std::string long_text(200, 'x');
  const std::string frames = masked_frame(0x01, "an o") + masked_frame(0x89, "old") +
                             masked_frame(0x00, "") + masked_frame(0x80, "ld one") +
                             masked_frame(0x81, long_text + "old");
  for (const size_t step : {1, 2, 3, 7, 1000}) {
    EXPECT_THAT(frames_in(after_edit(frames, step)),
                ElementsAre("89 old", "81 an newer one", "81 " + long_text + "newer"));
  }
}

TEST(EditedMessages, LeaveAllOtherBytesAsTheyAre) {
  for (const std::string& frames :
       {masked_frame(0x01, "no ") + masked_frame(0x80, "change"),
        masked_frame(0x02, "old") + masked_frame(0x80, "old"), masked_frame(0xC1, "old"),
        masked_frame(0x80, "old"), server_frame(Opcode::Text, "old"), masked_frame(0x01, "old"),
        masked_frame(0x81, "old one").substr(0, 10), "\x81" + std::string(20, '\xFF')}) {
    for (const size_t step : {1, 1000}) EXPECT_EQ(after_edit(frames, step), frames);
  }
}

TEST(EditedMessages, PassAMessageOverTheLimitAndEditTheNext) {
  const std::string padding(max_edited_message_bytes - 14 - 3, 'x');
  EXPECT_TRUE(frames_in(after_edit(masked_frame(0x81, padding + "old"))).at(0).ends_with("newer"));
  for (const std::string& large :
       {masked_frame(0x81, padding + "xold"),
        masked_frame(0x01, "old") + masked_frame(0x00, padding) + masked_frame(0x80, "old")}) {
    const std::string sent = after_edit(large + masked_frame(0x81, "old"));
    ASSERT_TRUE(sent.starts_with(large));
    EXPECT_THAT(frames_in(sent.substr(large.size())), ElementsAre("81 newer"));
  }
}

TEST(EditedMessages, EndAtAnEditThatFails) {
  EXPECT_EQ(after_edit(masked_frame(0x81, "bad")), "it is bad");
}

}  // namespace
}  // namespace paddock::http
