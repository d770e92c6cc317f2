#include "snapshot/taking.h"

#include <chrono>

#include "base/format.h"
#include "snapshot/closure.h"
#include "snapshot/container.h"
#include "snapshot/encoding.h"
#include "snapshot/excerpts.h"
#include "snapshot/replay.h"
#include "snapshot/traits.h"

namespace cuwhy::snapshot {
namespace {

std::string time_now() {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto today = std::chrono::floor<std::chrono::days>(now);
  const std::chrono::year_month_day date(today);
  const std::chrono::hh_mm_ss time(now - today);
  return format("{}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                static_cast<unsigned>(date.day()), time.hours().count(), time.minutes().count(),
                time.seconds().count());
}

/// The survey walks through the user's own folders. A first walk finds out which lead to a library, so that the
/// recorded one never hears of the others.
std::set<std::string> scout_for_libraries(const Order& order) {
  const auto scout = std::make_shared<Recorder>(order.source, std::nullopt);
  try {
    Machine(scout, order.python, order.assumed).survey();
  } catch (const Error&) {
    return {};  // the snapshot's own survey will fail alike
  }
  return paths_to_libraries(scout);
}

std::vector<Trait> veiled_traits(std::vector<Trait> traits, const Veil& veil) {
  for (Trait& trait : traits) trait = {trait.section, veil.text(trait.name), veil.text(trait.value)};
  std::ranges::sort(traits);
  return traits;
}

bool gives_traits(const std::string& body, const Order& order, const Veil& veil, const std::vector<Trait>& traits) {
  const Machine machine(replay(decode(body)), veil.text(order.python), order.assumed);
  return traits_of(machine, {order.target.kind, veil.text(order.target.text)}) == traits;
}

template <class Read>
auto or_damaged(const std::string& file, Read read) {
  try {
    return read();
  } catch (const Malformed& fault) {
    throw Error(format("{} is damaged: {}", file, std::string(fault.what())));
  }
}

}  // namespace

Taken take(const Order& order) {
  const auto recorder = std::make_shared<Recorder>(order.source, scout_for_libraries(order));
  const Machine machine(recorder, order.python, order.assumed);
  const std::vector<Trait> traits = traits_of(machine, order.target);
  order.rehearse(recorder, install_roots(machine));
  ask_ahead(machine, *recorder, order.progress);

  Snapshot snapshot = recorder->finish();
  snapshot.options = order.options;
  keep_variables(recorder->context(), snapshot);
  Taken taken{.paths = snapshot.entries.size(), .binaries = snapshot.descriptions.size()};
  taken.withheld_texts = keep_texts(machine, *recorder, snapshot);
  for (const auto& [path, entry] : snapshot.entries) taken.texts += entry.excerpt ? 1 : 0;
  for (const auto& [name, value] : snapshot.context.variables) taken.variables.push_back(name);

  const Identity identity = identity_of(Files(order.source), snapshot);
  const bool windows = snapshot.context.windows;
  const std::string plain = encode(snapshot, Veil(identity, Veil::Reach::secrets, windows, ""));
  const auto write = [&](Veil::Reach reach) {
    const Veil veil(identity, reach, windows, plain);
    const std::string body = order.keeps_names ? plain : encode(snapshot, veil);
    const std::string host = order.keeps_names && !identity.hosts.empty() ? identity.hosts.front() : "";
    const Summary summary{order.writer, time_now(), host, order.keeps_names, veiled_traits(traits, veil)};
    Taken written = taken;
    written.bytes = pack(encode_summary(summary), body);
    written.spared_names = veil.spared();
    written.replays_alike = gives_traits(body, order, veil, summary.traits);
    return written;
  };
  Taken written = write(order.keeps_names ? Veil::Reach::secrets : Veil::Reach::everywhere);
  if (written.replays_alike || order.keeps_names) return written;
  // The name is also a word that the answer depends on. If sparing it does not help, privacy comes first.
  Taken milder = write(Veil::Reach::home_folders);
  return milder.replays_alike ? milder : written;
}

Snapshot load(const std::string& file) {
  return or_damaged(file, [&] { return decode(read_body(file)); });
}

Summary load_summary(const std::string& file) {
  return or_damaged(file, [&] { return decode_summary(read_head(file)); });
}

}  // namespace cuwhy::snapshot
