#pragma once

#include <string>

#include "configure/answers.h"
#include "configure/recipe.h"

namespace cuwhy::configure {

/// A gcc or g++ (`name`) that this nvcc accepts: the usual one, else the newest. Empty, with a finding, if there is
/// none. A toolkit without `headers` is judged by the catalog.
std::string choose_compiler(const Site& site, const Install& toolkit, const std::string& name, Recipe& recipe);
/// Judges a host compiler that the user has named.
void judge_compiler(const Site& site, const Install& toolkit, const Given& given, Recipe& recipe);
/// The newest clang; empty if none is new enough for the releases that download CUDA, or if the capabilities
/// (ascending) are better left to nvcc.
std::string find_clang(const Site& site, const std::vector<Version>& capabilities);

/// The VC folder of a Visual Studio that this nvcc accepts. Empty, with a finding, if there is none.
std::string choose_visual_studio(const Site& site, const Install& toolkit, Recipe& recipe);
void judge_visual_studio(const Site& site, const Install& toolkit, const Given& given, Recipe& recipe);

}  // namespace cuwhy::configure
