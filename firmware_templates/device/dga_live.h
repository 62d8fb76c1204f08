/* The live side of a device: readings, their diagnosis, and what is stored. Test requests never reach it.
   The monitor implements it; on the smallest boards the classifier alone does. dga_map.h declares its handlers. */
#ifndef DGA_LIVE_H
#define DGA_LIVE_H

#include "dga_port.h"

/* Loads what is stored. `line` arrives with the defaults, and keeps them unless settings were saved. */
void dga_live_init(dga_line_t *line);

/* Called often, between requests. `uptime` is in seconds. While `trusted` is false, the self-test has failed and no
   reading may be diagnosed. */
void dga_live_poll(uint32_t uptime, bool trusted);

/* Takes a reading from the sensor hook or from Modbus. A `time` of 0 means now. */
void dga_live_reading(uint32_t time, const uint32_t gas[9]);

/* Stores new line settings. A failure shows in the status. */
void dga_live_save_line(const dga_line_t *line);

/* The DGA_STATUS_ bits that this side owns. */
uint16_t dga_live_status(void);

#endif
