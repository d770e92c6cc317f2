#pragma once

#include "packages/package.h"

// Python ignores PATH for the modules that it imports from 3.8 on, but a DLL's own LoadLibrary still goes by it.
// So each framework has its own way of showing Windows where CUDA is. These are the steps that they share.
namespace cuwhy {

/// Makes the calls that importing and using the package makes on Windows.
void load_on_windows(const Package& package, Process& process);

/// The extension module `stem`, whatever Python's tag is in its name. Its loading may fail and still give an object.
ObjectId import_module(Process& process, const std::string& stem);
/// Does nothing without a caller.
void open_unless_asked(Process& process, const std::string& name, const OpenOptions& how);
void open_driver(Process& process, ObjectId caller);
/// cuda-pathfinder's order: NVIDIA's wheels, the conda environment, Windows's own search, CUDA_HOME and CUDA_PATH.
/// It then shows Windows the folder, for what that DLL opens in turn.
void find_as_pathfinder(Process& process, const std::string& name, OpenOptions how);

}  // namespace cuwhy
