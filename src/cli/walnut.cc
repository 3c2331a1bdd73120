#include "cli/main.h"

int main(int argc, char** argv) { return walnut::cli::Main({argv + (argc > 0 ? 1 : 0), argv + argc}); }
