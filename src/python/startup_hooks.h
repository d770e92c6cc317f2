#pragma once

#include <string>

#include "base/text.h"
#include "source/files.h"

namespace cuwhy {

// On Windows, a line of a .pth file or of sitecustomize.py can show Python where DLLs are, each time that it starts.

struct StartupFolders {
  Strings added;    ///< By os.add_dll_directory.
  Strings on_path;  ///< Put in front of PATH.
  Strings last_on_path;
};

/// Adds those of one line of Python.
void read_hook(std::string_view line, StartupFolders& folders);
/// Only folders that are written out as a string can be known.
StartupFolders read_startup_folders(const Files& files, const Strings& sites);
/// A line for a .pth file that does both. It is ASCII, because Python reads such files in the locale's code page.
std::string startup_line(const Strings& folders);

}  // namespace cuwhy
