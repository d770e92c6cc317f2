#include "report/formats/github.h"

#include "base/format.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/unicode.h"

namespace cuwhy {
namespace {

std::string command_data(std::string_view text) {
  Strings pieces = split(replace_all(text, "%", "%25"), "\n");
  for (std::string& piece : pieces) piece = printable(replace_all(piece, "\r", "%0D"));
  return join(pieces, "%0A");
}

std::string command_property(std::string_view text) {
  return replace_all(replace_all(command_data(text), ":", "%3A"), ",", "%2C");
}

/// Only a project's file has `edits`. The path of any other finding is a library, which no pull request shows.
std::string annotation_place(const Value& finding, const std::string& workspace) {
  if (finding["edits"].kind() == Value::Kind::null) return "";
  std::string_view file = finding["path"].text();
  if (!workspace.empty() && path::is_within(file, workspace)) file = trim(file.substr(workspace.size()), "/");
  const std::int64_t line = finding["line"].number();
  return format("file={},{}", command_property(file), line == 0 ? "" : format("line={},", line));
}

std::string annotation_of(const Value& finding, const std::string& workspace) {
  Strings message{finding["summary"].text()};
  append(message, finding["evidence"].texts());
  message.push_back(finding["consequence"].text());
  append(message, finding["advice"].texts());
  append(message, finding["fix"]["commands"].texts());
  std::erase(message, "");
  const std::string& severity = finding["severity"].text();
  return format("::{} {}title={}::{}\n", severity == "note" ? "notice" : severity, annotation_place(finding, workspace),
                command_property(format("cuwhy ({})", finding["code"].text())), command_data(join(message, "\n")));
}

/// A green run must not pass for more than it is.
std::string annotation_of_gaps(const Value& coverage) {
  Strings gaps;
  for (const Value& gap : coverage["not_checked"].items())
    add_once(gaps, format("{} ({})", gap["what"].text(), gap["reason"].text()));
  if (gaps.empty()) return "";
  return format("::{} title=cuwhy (not checked)::{}\n", coverage["packages"].items().empty() ? "warning" : "notice",
                command_data("Not checked: " + join(gaps, "; ") + "."));
}

/// The text quotes the inspected files, which must not command the runner.
std::string without_commands(const std::string& text) {
  if (!contains(text, "::") && !contains(text, "##[")) return text;
  std::string token;  // no text holds its own digest
  for (const char byte : sha256(text))
    token += format("{:02x}", static_cast<unsigned>(static_cast<unsigned char>(byte)));
  return format("::stop-commands::{0}\n{1}::{0}::\n", token, text);
}

}  // namespace

std::string github_log(const Report& report, const std::string& workspace) {
  Strings annotations;  // two files may include the same third
  for (const Value& finding : report.data["findings"].items()) add_once(annotations, annotation_of(finding, workspace));
  return without_commands(report.text) + join(annotations, "") + annotation_of_gaps(report.data["coverage"]);
}

std::string github_complaint(const std::string& message) {
  return format("::error title=cuwhy::{}\n", command_data(message));
}

}  // namespace cuwhy
