#pragma once

#include <string>

#include "machine/hardware.h"

namespace cuwhy {

// What is read otherwise on Windows.

/// Such as "C:/Windows".
std::string windows_folder(const Files& files);
/// System32, or for a 32-bit process on a 64-bit Windows, SysWOW64.
std::string system_folder(const Files& files, const Cpu& cpu);
/// Whether a path is on a drive that the source was not given, so that nothing can be said of it.
bool is_out_of_sight(const Files& files, std::string_view path);

/// 552.22 for a driver file of version 31.0.15.5222.
Version windows_driver_version(const Version& file);
Hardware read_windows_hardware(const Files& files);

/// What Windows and the installers would have set, for a disk of which the user gave no such variables.
Variables usual_windows_variables(const Files& files, const std::string& wanted_python);

}  // namespace cuwhy
