#define IS_COMPLEX 0
#define METHODS real_methods
#include "cpu/decomposition/methods.inc"
