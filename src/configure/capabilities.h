#pragma once

#include <string>
#include <vector>

#include "configure/answers.h"
#include "configure/recipe.h"

namespace cuwhy::configure {

/// Whether this CUDA can build machine code for every GPU here.
bool serves_gpus(const Site& site, const Version& cuda);
/// The capabilities to build for, ascending; never empty. Without a known GPU they are the healthy ones of the
/// `present` list, if there is one. It tells `recipe` where they are not simply the GPUs'.
std::vector<Version> choose_capabilities(const Site& site, const Version& cuda, const Given* present, Recipe& recipe);
/// Judges one item of a list. `capability` is unknown if the item is not spelled as `form` describes.
void judge_capability(const Given& given, const std::string& item, const Version& capability, const Version& cuda,
                      const std::string& form, Recipe& recipe);

std::string tensorflow_capabilities(const Checkout& checkout, std::vector<Version> capabilities, Recipe& recipe);
void judge_tensorflow_capabilities(const Checkout& checkout, const Given& given, const Version& cuda, Recipe& recipe);

}  // namespace cuwhy::configure
