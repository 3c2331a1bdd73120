#pragma once

#include <string>
#include <vector>

namespace walnut::cli {

// Runs the `walnut` command on the arguments after the program's name, and returns the exit status. It uses the
// process's standard streams, and while it runs it handles SIGINT, SIGTERM and SIGPIPE itself. It never throws.
int Main(const std::vector<std::string>& arguments);

}  // namespace walnut::cli
