#include "base/error.h"
#include "base/format.h"
#include "catalog/codes.h"
#include "cli/options.h"

namespace cuwhy {
namespace {

std::string rendered(std::string_view markdown, const Look& look) {
  Page page(look);
  bool in_code = false;
  std::string paragraph;
  const auto flush = [&] {
    paragraph.starts_with("- ") ? page.paragraph(paragraph.substr(2), 2, {"- "}) : page.paragraph(paragraph);
    paragraph.clear();
  };
  for (const std::string& line : lines(markdown)) {
    if (in_code || line.empty() || line.starts_with('#') || line.starts_with("```") || line.starts_with("- ")) flush();
    if (line.starts_with("```")) {
      in_code = !in_code;
    } else if (in_code) {
      page.line("    " + line, Tone::command);
    } else if (line.starts_with('#')) {
      page.line(trim(line, "# "), Tone::strong);
    } else if (line.empty()) {
      page.gap();
    } else {
      paragraph += (paragraph.empty() ? "" : " ") + replace_all(trim(line), "`", "");
    }
  }
  flush();
  return page.text();
}

Report help(const Options& options) {
  const std::string topic = options.value("TOPIC");
  Strings topics = catalog::finding_codes();
  for (const Command& command : commands()) topics.push_back(command.name);
  if (const std::string_view page = catalog::page_of(topic); !page.empty())
    return {rendered(page, options.look()), Value::Map{{"code", topic}, {"page", page}}};
  if (has(topics, topic)) return {usage(topic), Value::Map{{"usage", usage(topic)}}};
  if (!topic.empty()) {
    const std::string guess = closest(topic, topics);
    throw Error(format("there is no help on {}; {}", topic,
                       guess.empty() ? "cuwhy help lists the topics" : format("did you mean {}?", guess)));
  }
  Page page(options.look());
  page.line("Finding codes, for cuwhy help CODE:");
  page.paragraph(join(catalog::finding_codes(), ", "), 2);
  return {usage("") + "\n" + page.text(), Value::Map{{"codes", catalog::finding_codes()}}};
}

}  // namespace

Command help_command() {
  return {"help", "The page of a finding code or a command", {{"TOPIC", "", "A finding code or a command"}}, help};
}

}  // namespace cuwhy
