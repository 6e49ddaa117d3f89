/* The kinds of device that a context knows beyond its own two. plugins.c also has device_find, of device.h.
 *
 * They come from three places: the host, the variable MOONTENSOR_PLUGINS (a list like PATH), and the CUDA
 * plug-in that is built with the engine. The last two are loaded only when a tag is not known, or devices are listed.
 */
#ifndef MT_CORE_PLUGINS_H
#define MT_CORE_PLUGINS_H

#include "core/device.h"

/* Loads the shared library at `path`, which is never searched for. Loading one twice is harmless. */
mt_status plugin_load(mt_context *cx, const char *path);
/* Adds a device that the host has linked in. The table must outlive the context. */
mt_status plugin_register(mt_context *cx, const mt_device_interface *interface);
/* Keeps the engine from loading libraries of its own accord, by the variable or for CUDA. The two above still work. */
mt_status plugins_forbid_loading(mt_context *cx);

typedef struct mt_device_list {
  int count;
  char tags[MAX_DEVICES][sizeof((mt_device *)0)->tag];
} mt_device_list;

/* The tags of the devices that can compute here, the CPU first. It opens each, since only that shows whether it can. */
mt_status devices_list(mt_context *cx, mt_device_list *list);

/* For the end of a context, after its devices are closed. */
void plugins_free(mt_context *cx);

#endif
