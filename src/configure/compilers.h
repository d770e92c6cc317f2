#pragma once

#include <string>

#include "configure/answers.h"
#include "configure/recipe.h"

namespace cuwhy::configure {

/// The newest gcc or g++ (`name`) that this nvcc accepts, the one on PATH first. Empty, with a finding, if there is
/// none. A toolkit without `headers` is judged by the catalog.
std::string choose_compiler(const Site& site, const Install& toolkit, const std::string& name, Recipe& recipe);
/// Judges a host compiler that the user has named.
void judge_compiler(const Site& site, const Install& toolkit, const Given& given, Recipe& recipe);
/// The newest clang on PATH; empty if there is none.
std::string find_clang(const Site& site);

/// The VC folder of a Visual Studio that this nvcc accepts. Empty, with a finding, if there is none.
std::string choose_visual_studio(const Site& site, const Install& toolkit, Recipe& recipe);
void judge_visual_studio(const Site& site, const Install& toolkit, const Given& given, Recipe& recipe);

}  // namespace cuwhy::configure
