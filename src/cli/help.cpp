#include "base/error.h"
#include "base/format.h"
#include "catalog/embedded.h"
#include "cli/options.h"
#include "findings/code.h"
#include "report/commands/manual.h"

namespace cuwhy {
namespace {

Report help(const Options& options) {
  const std::string topic = options.value("TOPIC");
  Strings topics = code_names();
  for (const Command& command : commands()) topics.push_back(command.name);
  topics.emplace_back("glossary");
  Page page(options.style());
  if (topic == "glossary") {
    const std::string_view glossary = catalog::embedded_text("docs/glossary.md");
    write_manual(page, glossary);
    return report_of(page, Value::Map{{"page", glossary}});
  }
  if (const std::string_view manual = page_of(topic); !manual.empty()) {
    write_manual(page, manual);
    return report_of(page, Value::Map{{"code", topic}, {"page", manual}});
  }
  if (has(topics, topic)) return {usage(topic), Value::Map{{"usage", usage(topic)}}};
  if (!topic.empty()) {
    const std::string guess = closest(topic, topics);
    throw Error(format("there is no help on {}; {}", topic,
                       guess.empty() ? "cuwhy help lists the topics" : format("did you mean {}?", guess)));
  }
  page.line("Finding codes, for cuwhy help CODE:");
  page.paragraph(join(code_names(), ", "), 2);
  page.gap();
  page.line("The words of the reports, for those new to CUDA: cuwhy help glossary");
  return {usage("") + "\n" + page.text(), Value::Map{{"codes", code_names()}}};
}

}  // namespace

Command help_command() {
  return {"help",
          "The page of a finding code or a command",
          {{"TOPIC", "", "A finding code, a command, or glossary"}},
          help};
}

}  // namespace cuwhy
