/* The CRC-32 of zlib, which guards the image and each stored record. */
#ifndef DGA_CRC_H
#define DGA_CRC_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Adds `bytes` bytes of `value`, from the lowest up; any others must be zero. Begin with a `remainder` of all ones, and
   invert it at the end. */
uint32_t dga_crc_add(uint32_t remainder, uint32_t value, uint8_t bytes);

#ifdef __cplusplus
}
#endif

#endif
