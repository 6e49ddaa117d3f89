/* The example device with one change to its table, which the compiler is given as CHANGE. */
#define mt_plugin example_plugin
#include "../../examples/device/example.c" // NOLINT(bugprone-suspicious-include)
#undef mt_plugin

#ifndef CHANGE
#define CHANGE (void)0
#endif

MT_EXPORT const mt_device_interface *mt_plugin(void);
const mt_device_interface *mt_plugin(void) {
  static mt_device_interface table;
  table = *example_plugin();
  CHANGE;
  return &table;
}
