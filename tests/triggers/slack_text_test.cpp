#include "triggers/slack/text.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace paddock::triggers {
namespace {

// What a reader sees, with each style as {style:text} and each preformatted block as [[text]].
std::string seen_in(const Json& page) {
  std::string seen;
  for (const Json& section : array_of(array_of(page, "blocks").at(0), "elements")) {
    std::string line;
    for (const Json& element : array_of(section, "elements")) {
      std::string text = text_of(element, "text");
      if (text_of(element, "type") != "text")
        text = fmt::format("{{{}:{}}}", text_of(element, "type"), text_of(element, "url"));
      for (const char* style : {"code", "strike", "italic", "bold"}) {
        if (flag_of(member(element, "style"), style)) text = fmt::format("{{{}:{}}}", style, text);
      }
      line += text;
    }
    seen += text_of(section, "type") == "rich_text_section" ? line : fmt::format("[[{}]]", line);
  }
  return seen;
}

std::string seen(std::string_view markdown) {
  std::string all;
  for (const JsonObject& page : slack_pages(markdown)) all += seen_in(page);
  return all;
}

TEST(SlackPages, WhatIsNotMarkupStaysAsItWasWritten) {
  for (const char* text :
       {"src/**/*.ts, 2**10, f(**kwargs)", "src/**/*.ts and lib/**/*.ts", "**/a.ts or src/**",
        "*.ts,*.js", "2*3*4 and 2**3**4", "__init__.py, a_b_c", R"(C:\*.txt \. \\host)", "~/a ~/b",
        "&amp; <div>a</div> vector<int>", "<!channel> <@U0STAFF> @here :smile:", "a ` b",
        "[a]: /b\n\n[a] [c](javascript:d) ![e](f.png)", "7. a\n9. b\n   - c\n\n> d\n\n---"})
    EXPECT_EQ(seen(text), text);
}

TEST(SlackPages, MarkupBecomesStyles) {
  EXPECT_EQ(seen("## Result\n**a**, *b* (_c_) ~~d~~ ***e*** **`f/**`** `` `g ``"),
            "{bold:Result}\n{bold:a}, {italic:b} ({italic:c}) {strike:d} {bold:{italic:e}} "
            "{bold:{code:f/**}} {code:`g}");
  EXPECT_EQ(seen("[a](https://a.example/?b&c) or https://d.example/e_f_g."),
            "a ({link:https://a.example/?b&c}) or {link:https://d.example/e_f_g}.");
  EXPECT_EQ(seen("a\n```sh\n  **b**\n\n# c\n```\n~~~\nd\n~~~\ne"), "a\n[[  **b**\n\n# c]][[d]]e");
  EXPECT_EQ(seen("```\nunfinished"), "[[unfinished]]");
  EXPECT_EQ(seen("| a | b |\n|---|---|\n| 1 | 2 | 3 |"), "[[| a | b |\n|---|---|\n| 1 | 2 | 3 |]]");
}

TEST(SlackPages, NoMixOfMarksLosesAWord) {
  const Strings parts{"*",    "**",
                      "_",    "~~",
                      "`",    "\n```\n",
                      "\n",   "\n\n",
                      " ",    "    ",
                      "# ",   "> ",
                      "- ",   "[",
                      "](",   ")",
                      "!",    "|",
                      "<",    "\n|-|-|\n",
                      "\\",   "\t",
                      "&lt;", "Q",
                      "Q Q",  "https://a.example/b_c"};
  std::mt19937 random(1);  // NOLINT: the same cases each time
  for (int round = 0; round < 10000; ++round) {
    std::string text;
    for (int i = 0; i < 16; ++i) text += parts[random() % parts.size()];
    if (contains(replace_all(text, "\n```\n", ""), "```") || contains(text, "~~~")) continue;
    ASSERT_EQ(std::ranges::count(seen(text), 'Q'), std::ranges::count(text, 'Q')) << text;
  }
}

TEST(SlackPages, LongCodeIsCodeOnEveryPageAndWhole) {
  std::string code;
  for (int i = 0; i < 600; ++i) code += fmt::format("**é** <@U{}>\n", i);
  const auto pages = slack_pages("```\n" + code + "```");
  ASSERT_GT(pages.size(), 2U);
  std::string all;
  for (const Json page : pages) {
    const std::string text = seen_in(page);
    ASSERT_TRUE(text.starts_with("[[**é**") && text.ends_with("]]")) << text;
    all += text.substr(2, text.size() - 4);
    EXPECT_LE(text_of(page, "text").size(), 4000U);
    EXPECT_FALSE(contains(text_of(page, "text"), "<"));
  }
  EXPECT_EQ(all + "\n", code);
}

TEST(SlackPages, AnAnswerPastTenPagesSaysSo) {
  std::string text;
  for (int i = 0; i < 12'000; ++i) text += "€";
  EXPECT_TRUE(fits_slack(text));
  EXPECT_EQ(seen(text), text);

  text += text;
  EXPECT_FALSE(fits_slack(text));
  const auto pages = slack_pages(text);
  ASSERT_EQ(pages.size(), 10U);
  EXPECT_TRUE(contains(to_text(pages.back().at("blocks")), "too long for Slack"));
}

}  // namespace
}  // namespace paddock::triggers
