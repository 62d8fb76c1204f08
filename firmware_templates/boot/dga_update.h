/* The firmware's side of an update: it receives an image, hands it to the boot loader, and stands its own trial.
   Only a build with a key has it. dga_map.h declares its handlers. */
#ifndef DGA_UPDATE_H
#define DGA_UPDATE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Call it before dga_device_init(), so that a trial is known before storage is opened. */
void dga_update_init(void);

/* Call it after each dga_device_poll(), with no reply under way. It may restart the device. */
void dga_update_poll(uint32_t uptime);

/* DGA_STATUS_ON_TRIAL or 0. While it is set, nothing may be stored in a form that the old firmware cannot read. */
uint16_t dga_update_status(void);

#ifdef __cplusplus
}
#endif

#endif
