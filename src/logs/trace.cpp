// With LD_DEBUG=libs,files the loader writes, after the number of the process:
//   file=NAME [0];  needed by PATH [0]        or "dynamically loaded by"; not for a name that is loaded already
//     trying file=PATH                        for each place, until one opens
//   file=NAME [0];  generating link map       only if it loads
// It says nothing of a failure, nor of a file that turns out to be loaded under another name.
#include "logs/trace.h"

#include <array>
#include <set>

#include "base/path.h"
#include "catalog/libraries.h"

namespace cuwhy {
namespace {

class LoaderOutput {
 public:
  explicit LoaderOutput(std::vector<Load>& loads) : loads_(&loads) {}

  void read(const std::string& file) {
    std::string unfinished;
    host::stream(file, [&](std::string_view piece) {
      unfinished += piece;
      const std::size_t whole = unfinished.rfind('\n') + 1;
      for (const std::string& line : lines(std::string_view(unfinished).substr(0, whole))) add_line(line);
      unfinished.erase(0, whole);
    });
    for (auto& [process, request] : pending_) end(process, false);
  }

  std::size_t processes() const { return pending_.size(); }

 private:
  void add_line(std::string_view line) {
    const std::optional<std::uint64_t> process = parse_number(trim(before(line, ":")));
    if (!process) return;
    const std::string_view text = trim(after(line, ":"));
    std::optional<Load>& request = pending_[*process];
    if (text.starts_with("trying file=") && request) request->path = after(text, "=");
    if (!text.starts_with("file=")) return;
    const std::string_view event = after(text, "];  ");
    if (event == "generating link map") end(*process, true);
    const bool linked = event.starts_with("needed by ");
    if ((!linked && !event.starts_with("dynamically loaded by ")) || event.ends_with("(relocation dependency)")) return;
    end(*process, false);
    const std::string name(before(after(text, "="), " ["));
    if (catalog::library(name) && contains(path::name(name), ".so") && path::name(name).starts_with("lib"))
      request = {path::name(name), std::string(before(after(event, " by "), " [")), linked,
                 contains(name, "/") ? name : ""};
  }

  void end(std::uint64_t process, bool mapped) {
    std::optional<Load> load = std::exchange(pending_[process], std::nullopt);
    if (!load) return;
    const std::string real = host::real_path(load->path);
    if (mapped) mapped_.insert(real);
    if (!mapped && !real.empty() && mapped_.contains(real)) return;
    if (!mapped) load->path.clear();
    if (!real.empty() && host::real_path(path::normalize(load->path)) == real) load->path = path::normalize(load->path);
    Load* same = find_where(*loads_, [&](const Load& each) {
      return std::tie(each.name, each.asked_by, each.path) == std::tie(load->name, load->asked_by, load->path);
    });
    if (!same) same = &loads_->emplace_back(*load);
    add_once(same->processes, process);
  }

  std::vector<Load>* loads_;
  std::map<std::uint64_t, std::optional<Load>> pending_;  ///< A forked child writes to its parent's file.
  std::set<std::string> mapped_;
};

}  // namespace

Trace run_traced(const Strings& command, Variables variables, host::Channel output) {
  const host::TemporaryFolder folder;
  variables["LD_DEBUG"] = "libs,files";
  variables["LD_DEBUG_OUTPUT"] = folder.path() + "/trace";
  variables.emplace("PYTHONUNBUFFERED", "1");  // or the pipe would hold back what a terminal shows at once

  LogReader reader(LogReader::Origin::command);
  std::array<std::string, 2> unfinished;  // so that the two streams do not cut into each other's lines
  const host::Ending ending = host::watch(command, variables, 0, [&](host::Channel channel, std::string_view piece) {
    host::print(channel == host::Channel::output ? output : channel, piece);
    std::string& text = unfinished.at(channel == host::Channel::output ? 0 : 1).append(piece);
    const std::size_t whole = text.size() > limits::mib ? text.size() : text.rfind('\n') + 1;
    reader.feed(std::string_view(text).substr(0, whole));
    text.erase(0, whole);
  });
  for (const std::string& text : unfinished) reader.feed(text.empty() ? "" : text + "\n");

  Trace trace{ending, reader.finish()};
  std::vector<FolderEntry> files = host::list(folder.path()).value;
  std::ranges::stable_sort(files, {}, [](const FolderEntry& each) { return each.name.size(); });  // by process number
  for (const FolderEntry& file : files) {
    LoaderOutput written(trace.loads);
    written.read(path::join(folder.path(), file.name));
    trace.processes += written.processes();
  }
  return trace;
}

Strings unmet_names(const std::vector<Load>& loads) {
  Strings names;
  for (const Load& load : loads) {
    const auto stands_in = [&](const Load& other) {
      return !other.path.empty() &&
             (other.name == load.name || (!load.linked && catalog::stem_of(other.name) == catalog::stem_of(load.name)));
    };
    if (std::ranges::none_of(loads, stands_in)) add_once(names, load.name);
  }
  return names;
}

std::vector<Difference> differences(const std::vector<Load>& loads, const Context& context) {
  std::vector<Difference> found;
  for (const Load& load : loads) {
    const auto loaded_later = [&](const Load& other) { return other.name == load.name && !other.path.empty(); };
    if (load.path.empty() && std::ranges::any_of(loads, loaded_later)) continue;
    Strings predicted;
    for (const LoadedPackage& loaded : context.packages) {
      const Graph& graph = loaded.graph();
      for (const Request& request : graph.requests) {
        if (path::name(request.name) != load.name || request.certainty == Certainty::possible) continue;
        add_once(predicted, request.object == no_object ? "" : graph.objects[request.object].real_path);
      }
    }
    const std::string actual = load.path.empty() ? "" : context.files().real(load.path);
    const auto is_same = [&](const Difference& each) { return each.name == load.name && each.actual == load.path; };
    if (!predicted.empty() && !has(predicted, actual) && std::ranges::none_of(found, is_same))
      found.push_back({load.name, std::ranges::max(predicted), load.path});
  }
  return found;
}

}  // namespace cuwhy
