/* What a maker's own code may ask of the monitor: a display, a button, a real-time clock or a sensor's driver.

   Call these after dga_device_init(), from the thread that calls dga_device_poll() and never from an interrupt.
   dga_port_sensor() is a good place. They need no unlocking, and those that change something may write to flash. */
#ifndef DGA_MAKER_H
#define DGA_MAKER_H

#include "dga_monitor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For dga_maker_sensor_fault(): H2 to CO2. */
#define DGA_ALL_SENSORS 0x7Fu

typedef struct {
    dga_monitor_result_t result;         /* the verdict, its reason and the class, as in dga_monitor.h */
    uint32_t gas[DGA_MONITOR_GAS_COUNT]; /* the latest reading in 0.01 ppm, or DGA_MISSING */
    bool alarm_pin, health_pin;
} dga_verdict_t;

/* Copies what the registers show. During commissioning, the reason is DGA_REASON_FORCED. */
void dga_maker_verdict(dga_verdict_t *verdict);

/* Sets the clock, in seconds since 1970, UTC. It may be called often: a correction under a minute is not stored. */
void dga_maker_set_clock(uint32_t time);

/* Drops the alarm pin and logs that. The verdict and the trend stay, and further gas raises the pin again. */
void dga_maker_acknowledge(void);

/* Says which gases cannot be measured, with bit 0 for H2. It holds until the next call or a restart, so pass 0 when the
   sensor has recovered. Meanwhile the health pin is low, those gases' values are ignored, and their alarms stand. */
void dga_maker_sensor_fault(uint8_t gases);

#ifdef __cplusplus
}
#endif

#endif
