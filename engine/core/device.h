/* The devices that a context has open. */
#ifndef MT_CORE_DEVICE_H
#define MT_CORE_DEVICE_H

#include "core/memory.h"

struct mt_device {
  mt_device_interface interface; /* a copy, with what an older plug-in lacks set to zero */
  void *state;
  int ordinal;
  bool is_meta;
  bool host_addressable;
  char tag[40];
  mt_heap heap;
  struct mt_kernel_entry *kernels; /* looked up on first use, by op: see ops/table.c */
  size_t kernel_capacity;
};

/* The device for a tag such as "cpu" or "cuda:1", opened if need be. On NULL the context has failed, saying why. */
mt_device *device_find(mt_context *cx, const char *tag);
/* `interface` is a whole table, as plugin_register has filled it out. */
mt_device *device_open(mt_context *cx, const mt_device_interface *interface, int ordinal);
void device_close(mt_context *cx, mt_device *device);
mt_status device_synchronize(mt_context *cx, mt_device *device);
/* Gives back what the engine and the plug-in keep for reuse. */
mt_status device_release_memory(mt_context *cx, mt_device *device);

/* The only names that the engine takes from kernels/. */
const mt_device_interface *cpu_device_interface(void);
const char *cpu_instruction_set(void *device);
const char *cpu_take_warning(void);

#endif
