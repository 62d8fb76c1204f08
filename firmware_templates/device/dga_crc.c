#include "dga_crc.h"

#include "dga_map.h"

uint32_t dga_crc_add(uint32_t remainder, uint32_t value, uint8_t bytes)
{
    /* For half a byte at a time. */
    static const DGA_MAP_ROM uint32_t table[16] = {
        0x00000000u, 0x1DB71064u, 0x3B6E20C8u, 0x26D930ACu, 0x76DC4190u, 0x6B6B51F4u, 0x4DB26158u, 0x5005713Cu,
        0xEDB88320u, 0xF00F9344u, 0xD6D6A3E8u, 0xCB61B38Cu, 0x9B64C2B0u, 0x86D3D2D4u, 0xA00AE278u, 0xBDBDF21Cu,
    };
    remainder ^= value;
    for (unsigned left = bytes; left; left--) {
        remainder = remainder >> 4 ^ table[remainder & 15u];
        remainder = remainder >> 4 ^ table[remainder & 15u];
    }
    return remainder;
}
