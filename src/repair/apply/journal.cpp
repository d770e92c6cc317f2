#include "repair/apply/journal.h"

#include "base/format.h"
#include "base/json.h"
#include "base/limits.h"
#include "source/host/host.h"

namespace cuwhy {
namespace {

constexpr int journal_format = 1;

}  // namespace

Journal::Journal(std::string folder) : folder_(std::move(folder)) {
  const auto text = host::read(file(), limits::text_file);
  if (text.presence == Presence::absent) return;
  const std::optional<Value> journal = parse_json(text.value);
  if (!journal || (*journal)["format"].number() < 1)
    throw Error(format("{} is not a readable journal; nothing was changed", file()));
  if ((*journal)["format"].number() > journal_format)
    throw Error(format("{} was written by a newer cuwhy; use that one", file()));
  entries_ = (*journal)["entries"].items();
}

void Journal::add(const Value& entry) {
  if (find_where(entries_, [&](const Value& each) {
        return each["kind"].text() == entry["kind"].text() && each["path"].text() == entry["path"].text();
      }))
    return;
  entries_.push_back(entry);
  save();
}

void Journal::drop_last(const std::string& and_all_of) {
  entries_.pop_back();
  std::erase_if(entries_, [&](const Value& each) { return each["path"].text() == and_all_of; });
  if (!entries_.empty()) {
    save();
    return;
  }
  host::remove(file());
  host::remove(folder_);
}

void Journal::save() const {
  host::make_folders(folder_);
  host::write_atomically(file(), json_text(Value::Map{{"format", journal_format}, {"entries", entries_}}));
}

bool journal_sets_variables(const Files& files, const std::string& folder) {
  const Value journal = parse_json_members(files.head(folder + "/journal.json", limits::mib), {"entries"});
  return std::ranges::any_of(journal["entries"].items(),
                             [](const Value& entry) { return entry["kind"].text() == "variable"; });
}

}  // namespace cuwhy
