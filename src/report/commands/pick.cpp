#include "report/commands/pick.h"

#include "base/format.h"
#include "base/json.h"
#include "base/path.h"
#include "packages/target.h"

namespace cuwhy {
namespace {

Strings pinned_lines(const PickAnswer& answer) {
  Strings all;
  for (const Listed& pin : answer.choice.pins) all.push_back(requirement_of(pin, *answer.choice.stack));
  append(all, answer.unjudged);
  return all;
}

std::string own_index(const PickAnswer& answer) {
  const Listed* pin = find_where(answer.choice.pins, [](const Listed& each) { return !index_of(each).empty(); });
  return pin ? index_of(*pin) : "";
}

std::string as_requirements(const PickAnswer& answer) {
  const std::string index = own_index(answer);
  return (index.empty() ? "" : format("--extra-index-url {}\n", index)) + join(pinned_lines(answer), "\n") + "\n";
}

std::string as_pyproject(const PickAnswer& answer) {
  const auto quoted = [](const std::string& text) { return std::string(trim(json_text(text))); };
  std::string text = "[project]\n";
  if (answer.setting.python) text += format("requires-python = \"=={}.*\"\n", answer.setting.python);
  text += "dependencies = [\n";
  for (const std::string& line : pinned_lines(answer)) text += format("  {},\n", quoted(line));
  text += "]\n";
  const std::string index = own_index(answer);
  if (index.empty()) return text;
  text += format("\n[[tool.uv.index]]\nname = \"{}\"\nurl = \"{}\"\nexplicit = true\n\n[tool.uv.sources]\n",
                 path::name(index), index);
  for (const Listed& pin : answer.choice.pins) {
    if (!index_of(pin).empty()) text += format("{} = {{ index = \"{}\" }}\n", pin.name, path::name(index));
  }
  return text;
}

std::string as_dockerfile(const PickAnswer& answer) {
  // The wheels bring CUDA, so the image needs none. Only this base has Python's headers and a compiler.
  const bool compiles = std::ranges::any_of(answer.choice.stack->context.packages, [](const LoadedPackage& each) {
    return std::ranges::any_of(each.package.description->uses,
                               [](const std::string& used) { return description_of(used).compiles["vital"].flag(); });
  });
  Strings command{"pip", "install", "--no-cache-dir"};
  append(command, pinned_lines(answer));
  if (const std::string index = own_index(answer); !index.empty()) append(command, {"--extra-index-url", index});
  return format("FROM python:{}{}\nRUN {}\n", answer.setting.python, compiles ? "" : "-slim", command_line(command));
}

/// The releases of one package that fail in the same way are told together, by the oldest of them.
Strings reasons_of(const Choice& choice) {
  Strings sentences;
  const std::vector<Choice::Refusal>& all = choice.refusals;
  for (auto first = all.begin(); first != all.end();) {
    const auto differs = [&](const Choice::Refusal& each) {
      return each.name != first->name || each.finding.code != first->finding.code ||
             each.finding.package != first->finding.package;
    };
    const auto end = std::find_if(first, all.end(), differs);
    const Choice::Refusal& oldest = *(end - 1);
    const bool is_picked = std::ranges::any_of(
        choice.pins, [&](const Listed& each) { return each.name == oldest.name && each.version == oldest.version; });
    const std::string which = end - first > 1 ? format("{} to {}", oldest.version, first->version) : oldest.version;
    sentences.push_back(format(
        "{} {}{}: {}.", oldest.name, which,
        is_picked && !index_of(*find_where(choice.pins, [&](const Listed& each) { return each.name == oldest.name; }))
                          .empty()
            ? " from PyPI"
            : "",
        oldest.finding.summary));
    // The newest may fail on another GPU of a mixed cluster.
    const std::string_view tail = after(first->finding.summary, " for the ");
    if (!choice.stack && !oldest.finding.summary.ends_with(tail))
      sentences.back() += format(" And {}.", first->finding.summary);
    first = end;
  }
  return sentences;
}

Value pin_data(const Listed& pin, const Stack& stack) {
  const LoadedPackage* loaded = stack.context.find(canonical_name(pin.name));
  return Value::Map{{"name", pin.name},
                    {"version", Value::or_null(pin.version)},
                    {"requirement", requirement_of(pin, stack)},
                    {"index", Value::or_null(index_of(pin))},
                    {"cuda", loaded ? Value(loaded->package.cuda.value) : Value()}};
}

void write_pins(Page& page, const PickAnswer& answer) {
  const Stack& stack = *answer.choice.stack;
  std::vector<std::vector<Span>> rows;
  for (const Listed& pin : answer.choice.pins) {
    const Version cuda = pin_data(pin, stack)["cuda"].version();
    Strings facts{cuda ? format("for CUDA {}", cuda) : ""};
    if (!index_of(pin).empty() || !address_of(pin, stack).empty())
      facts.emplace_back("known from its makers' build scripts");
    std::erase(facts, "");
    rows.push_back({{pin.text(), Tone::strong}, {join(facts, ", "), Tone::faint}});
  }
  page.table(rows, 2);
  page.gap();
  for (const std::string& command : answer.commands)
    page.line("  " + command + (&command == &answer.commands.back() ? "" : " &&"), Tone::command);
}

}  // namespace

std::string requirement_of(const Listed& pin, const Stack& stack) {
  const std::string address = address_of(pin, stack);
  return address.empty() ? pin.text() : format("{} @ {}", pin.name, address);
}

Report pick_report(const PickAnswer& answer, const Style& style) {
  const Choice& choice = answer.choice;
  const Strings reasons = reasons_of(choice);
  Page page(style);
  page.paragraph(
      format("{} {}{}.", choice.stack ? "The newest versions that work together on" : "Nothing in the catalog works on",
             answer.hardware, answer.setting.python ? format(", with Python {}", answer.setting.python) : ""));
  page.gap();
  if (choice.stack) write_pins(page, answer);
  if (!reasons.empty()) {
    page.gap();
    page.line(choice.stack ? "Why nothing newer" : "What collides", Tone::strong);
  }
  for (const std::string& reason : reasons) page.paragraph(reason, 4, {"  - "});
  page.gap();
  if (!answer.way_out.empty()) page.paragraph(answer.way_out);
  for (const std::string& remark : answer.remarks) page.paragraph(remark);

  const Value data = Value::Map{
      {"fits", choice.stack.has_value()},
      {"python", answer.setting.python},
      {"packages", Value::each(choice.pins, [&](const Listed& pin) { return pin_data(pin, *choice.stack); })},
      {"requirements", choice.stack ? lines(as_requirements(answer)) : Strings{}},
      {"commands", answer.commands},
      {"reasons", reasons},
      {"way_out", Value::or_null(answer.way_out)},
      {"remarks", answer.remarks}};
  Report report = report_of(page, data, choice.stack ? 0 : 1);
  if (!choice.stack) return report;
  if (style.format == OutputFormat::requirements) report.text = as_requirements(answer);
  if (style.format == OutputFormat::pyproject) report.text = as_pyproject(answer);
  if (style.format == OutputFormat::dockerfile) report.text = as_dockerfile(answer);
  return report;
}

}  // namespace cuwhy
