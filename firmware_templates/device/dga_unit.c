/* Who made this unit, and which one it is. */
#include "dga_map.h"
#include "dga_port.h"

static uint16_t hex_digit(uint8_t nibble)
{
    return (uint16_t)(nibble < 10u ? '0' + nibble : 'A' - 10 + nibble);
}

/* Each byte of the serial number is two letters, and so one word. */
static uint16_t serial_word(uint8_t index)
{
    uint8_t serial[DGA_SERIAL_BYTES];
    if (index >= dga_port_serial(serial)) {
        return 0;
    }
    return (uint16_t)(hex_digit(serial[index] >> 4) << 8 | hex_digit(serial[index] & 0xFu));
}

uint32_t dga_unit_read(dga_unit_register_t reg, uint8_t index)
{
    switch (reg) {
    case DGA_REG_VENDOR:
        return DGA_TEXT(dga_text_vendor, index);
    case DGA_REG_PRODUCT:
        return DGA_TEXT(dga_text_product, index);
    case DGA_REG_RELEASE:
        return dga_release[index];
    case DGA_REG_SERIAL:
        return serial_word(index);
    }
    return 0;
}
