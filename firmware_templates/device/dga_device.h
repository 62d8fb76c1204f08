/* The registers of a device, with no framing, for any Modbus stack.

   Call dga_device_init() once, dga_device_poll() at least every 50 ms, and the two handlers for each request. None is
   re-entrant: call them all from one thread. Addresses are those on the wire, from DGA_BASE_ADDRESS on. Words are in
   the processor's byte order. The handlers return 0 or a Modbus exception code. */
#ifndef DGA_DEVICE_H
#define DGA_DEVICE_H

#include "dga_map.h"
#include "dga_port.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In the order of their registers. */
enum {
    DGA_BUS_MESSAGES,
    DGA_BUS_ERRORS,
    DGA_EXCEPTIONS,
    DGA_SLAVE_MESSAGES,
    DGA_UNANSWERED,
    DGA_OVERRUNS,
    DGA_COUNTER_COUNT
};

/* What the registers report about the code around them. Whatever is left at zero reads as zero. */
typedef struct {
    dga_line_t line;   /* the settings that a master asked for */
    bool follows_line; /* set it if your stack applies `line` and keeps `counters`; otherwise `line` is read-only */
    uint8_t reset_cause;
    uint16_t stack_used, stack_size;
    uint16_t counters[DGA_COUNTER_COUNT];
} dga_device_t;

extern dga_device_t dga_device;

/* Runs the whole self-test, and loads what is stored. */
void dga_device_init(void);

/* Keeps time, runs a slice of the self-test, and asks the sensor for a sample. Returns the uptime in seconds. */
uint32_t dga_device_poll(void);

/* The DGA_STATUS_ bits. */
uint16_t dga_device_status(void);

/* With `words` null, it only checks the addresses, as function 23 must before it writes. */
uint8_t dga_device_read(uint16_t address, uint16_t count, uint16_t *words);

/* Applies the whole write or none of it. */
uint8_t dga_device_write(uint16_t address, uint16_t count, const uint16_t *words, bool broadcast);

#ifdef __cplusplus
}
#endif

#endif
