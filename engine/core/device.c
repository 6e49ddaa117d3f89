#include "core/device.h"

#include <stdio.h>
#include <string.h>

mt_device *device_open(mt_context *cx, const mt_device_interface *interface, int ordinal) {
  if (cx->device_count == MAX_DEVICES) {
    fail_with(cx, MT_ERROR_DEVICE, "at most %d devices can be open", MAX_DEVICES);
    return NULL;
  }
  mt_device *device = host_allocate_zeroed(cx, sizeof *device);
  if (device == NULL) return NULL;
  device->interface = *interface;
  device->ordinal = ordinal;
  device->host_addressable = device->interface.allocate == NULL;
  device->heap.limit = cx->cpu->heap.limit;
  if (interface->numbered) {
    (void)snprintf(device->tag, sizeof device->tag, "%s:%d", interface->name, ordinal);
  } else {
    (void)snprintf(device->tag, sizeof device->tag, "%s", interface->name);
  }
  char message[MT_MESSAGE_SIZE] = "";
  mt_status status = interface->open != NULL ? interface->open(ordinal, &device->state, message) : MT_OK;
  if (status != MT_OK) {
    /* A full device is no MT_ERROR_MEMORY: the context can still list and use the other devices. */
    fail_with(cx, MT_ERROR_DEVICE, "device \"%s\" cannot be opened: %s", device->tag, message);
    host_release(cx, device, sizeof *device);
    return NULL;
  }
  cx->devices[cx->device_count++] = device;
  return device;
}

void device_close(mt_context *cx, mt_device *device) {
  cache_trim(cx, device, 0);
  if (device->interface.close != NULL) device->interface.close(device->state);
  host_release(cx, device, sizeof *device);
}

mt_status device_synchronize(mt_context *cx, mt_device *device) {
  if (device->interface.synchronize == NULL) return MT_OK;
  char message[MT_MESSAGE_SIZE] = "";
  mt_status status = device->interface.synchronize(device->state, message);
  return status == MT_OK ? MT_OK : fail_with(cx, status, "%s: %s", device->tag, message);
}

mt_status device_release_memory(mt_context *cx, mt_device *device) {
  cache_release(cx, device);
  if (device->interface.release_cached == NULL) return MT_OK;
  char message[MT_MESSAGE_SIZE] = "";
  mt_status status = device->interface.release_cached(device->state, message);
  return status == MT_OK ? MT_OK : fail_with(cx, status, "%s: %s", device->tag, message);
}
