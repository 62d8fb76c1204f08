/* Modbus RTU framing, between a UART and the slave's functions. */
#ifndef DGA_RTU_H
#define DGA_RTU_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the UART says about a byte. */
enum { DGA_BYTE_GOOD = 0, DGA_BYTE_DAMAGED = 1 /* parity or framing */, DGA_BYTE_OVERRUN = 2 };

/* Opens the UART with the device's line settings. Call dga_device_init() first. */
void dga_rtu_init(void);

/* For the receive interrupt. It calls nothing, so that a port can keep it in RAM while flash is busy. */
void dga_rtu_received(uint8_t byte, uint8_t fault, uint32_t micros);

/* Answers a request if one is complete. Returns false while it is timing a silence, and must be called again soon. */
bool dga_rtu_poll(void);

#ifdef __cplusplus
}
#endif

#endif
