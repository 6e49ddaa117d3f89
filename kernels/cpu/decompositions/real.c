#define IS_COMPLEX 0
#define METHODS real_methods
#include "cpu/decompositions/methods.inc"
