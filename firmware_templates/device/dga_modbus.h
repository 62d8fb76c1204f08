/* The functions of a Modbus slave: 3, 4, 6, 8, 16, 23 and 43/14. */
#ifndef DGA_MODBUS_H
#define DGA_MODBUS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DGA_FRAME_SIZE 256u
#define DGA_BROADCAST 0u

/* Registers are converted in place, so that a request needs no second buffer. */
typedef union {
    uint8_t bytes[DGA_FRAME_SIZE];
    uint16_t words[DGA_FRAME_SIZE / 2u];
} dga_frame_t;

/* The size, with address and CRC, that the first `known` bytes of a request announce. 0 if they do not tell. */
uint16_t dga_modbus_request_size(const uint8_t *bytes, uint16_t known);

/* The same for another slave's reply. */
uint16_t dga_modbus_reply_size(const uint8_t *bytes, uint16_t known);

/* Carries out a request of `size` bytes whose CRC is good, and puts the reply in its place.
   Returns the size of the reply before its CRC, or 0 if there must be none. */
uint8_t dga_modbus_serve(dga_frame_t *frame, uint16_t size);

#ifdef __cplusplus
}
#endif

#endif
