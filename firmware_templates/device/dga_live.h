/* The live side of a device: readings, their diagnosis, and what is stored. Test requests never reach it.
   The monitor implements it; on the smallest boards the classifier alone does. dga_map.h declares its handlers. */
#ifndef DGA_LIVE_H
#define DGA_LIVE_H

#include "dga_port.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { DGA_FROM_SENSOR, DGA_FROM_BUS, DGA_FROM_UNLOCKED_BUS } dga_source_t;

/* Loads what is stored. `line` arrives with the defaults, and keeps them unless settings were saved. */
void dga_live_init(dga_line_t *line);

/* Called often, between requests. `uptime` is in seconds. While `trusted` is false, the self-test has failed and no
   reading may be diagnosed. */
void dga_live_poll(uint32_t uptime, bool trusted);

/* Takes a reading. A `time` of 0 means now. Returns 0, or a Modbus exception code if that source is refused. */
uint8_t dga_live_reading(uint32_t time, const uint32_t gas[9], dga_source_t source);

/* Stores new line settings. A failure shows in the status. */
void dga_live_save_line(const dga_line_t *line);

/* The DGA_STATUS_ bits that this side owns. */
uint16_t dga_live_status(void);

/* The name that `config` gave the unit. It may be empty. */
const char *dga_live_name(void);

/* ---- Only the monitor has these ---- */

/* Whether gas holds the alarm pin high. Commissioning does not count. */
bool dga_live_alarm(void);

/* Stores what is only in RAM, before a planned restart. */
void dga_live_flush(void);

/* Logs what became of a firmware image. Nothing limits how often, so call it only for what needed unlocking. */
void dga_live_log_update(uint8_t outcome, uint32_t release, uint32_t detail);

#ifdef __cplusplus
}
#endif

#endif
