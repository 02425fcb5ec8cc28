// cojvm-node, which cojvm-launch starts. All its work is in libjvm.so.

#include "launcher/node/node_main.hpp"

int main(int argc, char** argv) { cojvm::launcher::node_main({argv + 1, argv + argc}); }
