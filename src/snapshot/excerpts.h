#pragma once

#include "machine/machine.h"
#include "snapshot/recorder.h"

// Texts can hold secrets, so a snapshot keeps only what data/snapshot.toml allows of each.
namespace cuwhy::snapshot {

/// Adds the allowed variables, and notes that there are others.
void keep_variables(const ProcessContext& context, Snapshot& snapshot);
/// Adds what is allowed of each text that was read, and gives the files of which nothing is.
Strings keep_texts(const Machine& machine, const Recorder& recorder, Snapshot& snapshot);
/// Whether the rule that cut this excerpt, in whichever release, would have kept such a line.
bool has_kept(const ProcessContext& context, const std::string& path, const Excerpt& excerpt, std::string_view line);
/// Rewrites the excerpts that earlier releases stored in another form than this one reads.
void migrate_excerpts(Snapshot& snapshot);
/// Whether a name is like those under which people keep passwords and tokens.
bool sounds_secret(std::string_view name);

}  // namespace cuwhy::snapshot
