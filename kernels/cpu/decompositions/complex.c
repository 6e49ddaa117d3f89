#define IS_COMPLEX 1
#define METHODS complex_methods
#include "cpu/decompositions/methods.inc"
