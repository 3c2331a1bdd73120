#pragma once

#include <string>
#include <vector>

namespace walnut::cli {

// Runs the `walnut` command on the arguments after the program's name, and returns the exit status. It uses the
// process's standard streams, and while it runs it handles SIGINT, SIGTERM and SIGPIPE itself. It never throws.
//
// `own_command` is what runs this same command in a new process, as a server does to retrain. The default still leads
// to the running executable after its file has been replaced.
int Main(const std::vector<std::string>& arguments, const std::vector<std::string>& own_command = {"/proc/self/exe"});

}  // namespace walnut::cli
