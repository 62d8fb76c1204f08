/* What a board must supply. No function may wait without a bound. */
#ifndef DGA_PORT_H
#define DGA_PORT_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint32_t baud;
    uint8_t address;
    uint8_t parity; /* DGA_PARITY_NONE (two stop bits), DGA_PARITY_ODD or DGA_PARITY_EVEN */
} dga_line_t;

enum { DGA_PARITY_NONE, DGA_PARITY_ODD, DGA_PARITY_EVEN };

static inline bool dga_same_line(const dga_line_t *a, const dga_line_t *b)
{
    return a->baud == b->baud && a->address == b->address && a->parity == b->parity;
}

/* ---- For the main loop and the RTU slave. Under your own Modbus stack, only dga_port_micros() is needed. ---- */

/* Sets up clocks, pins, timer and watchdog. Returns one of the DGA_RESET_ codes. */
uint8_t dga_port_init(void);

/* A count of microseconds that wraps at 2^32. */
uint32_t dga_port_micros(void);

/* Feeds the watchdog. If `may_sleep`, it may then sleep for up to 50 ms, unless a byte has come since the last call,
   and until one does. */
void dga_port_idle(bool may_sleep);

/* Opens the UART, or opens it again with other settings. Each byte then goes to dga_rtu_received(). */
void dga_port_open(const dga_line_t *line);

/* Takes the RS-485 line, or releases it once the last stop bit has left. */
void dga_port_drive(bool on);

/* Sends one byte, waiting for room if need be. */
void dga_port_send(uint8_t byte);

/* ---- For the register handlers ---- */

/* Returns true, once, for each new sample: H2, CH4, C2H6, C2H4, C2H2, CO, CO2, O2 and N2 in 0.01 ppm. The array arrives
   filled with DGA_MISSING. Must not block. */
bool dga_port_sensor(uint32_t gas[9]);

/* Optional. Copies the unit's serial number, most significant byte first, and returns its length in bytes. A port that
   leaves this out has none, and the one in dga_port.c returns 0. */
#define DGA_SERIAL_BYTES 12u
uint8_t dga_port_serial(uint8_t serial[DGA_SERIAL_BYTES]);

/* Storage: DGA_PAGE_COUNT pages of DGA_PAGE_SIZE bytes, which loading new firmware leaves alone. Offsets count from its
   start and are multiples of 4. An erased word reads 0xFFFFFFFF. A page may hold anything before its first erase.

   A unit of DGA_PROGRAM_SIZE bytes is programmed at most once for each erase. All its words come one after another, in
   rising order, so a port may hold them until the last. False means that the memory reported an error; true is no
   proof, so read back. A word that error correction cannot recover, as after a power cut, must read 0. */
uint32_t dga_port_storage_read(uint32_t offset);
bool dga_port_storage_program(uint32_t offset, uint32_t word);
bool dga_port_storage_erase(uint8_t page);

/* Only the monitor calls this. Both pins start low; health is high while all is well, so loss of power drops it. */
void dga_port_signal(bool alarm, bool healthy);

#ifdef __cplusplus
}
#endif

#endif
