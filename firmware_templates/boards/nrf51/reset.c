/* What Nordic's own start-up code does before anything else. */
#include "board.h"

#define PERIPHERAL_ID(number) REG(0xF0000FE0u + 4u * (number))

/* Anomaly 26: on three early revisions, no peripheral works until these two words are written. Later revisions would
   lose peripherals by them. */
__attribute__((used)) static void enable_peripherals(void)
{
    const uint32_t part = (PERIPHERAL_ID(1) & 0x0Fu) << 8 | (PERIPHERAL_ID(0) & 0xFFu);
    const uint32_t revision = PERIPHERAL_ID(2) >> 4 & 0x0Fu, variant = PERIPHERAL_ID(3) >> 4 & 0x0Fu;
    if (part == 1u && variant == 0u && (revision == 0u || revision == 1u || revision == 3u)) {
        REG(0x40000504u) = 0xC007FFDFu;
        REG(0x40006C18u) = 0x00008000u;
    }
}

/* RAM that earlier firmware switched off stays off through a reset, so RAMON and RAMONB come before any use of the
   stack. */
__attribute__((naked)) void board_reset(void)
{
    __asm__ volatile(".syntax unified\n\t"
                     "movs r1, #3\n\t"
                     "ldr r0, =0x40000524\n\t"
                     "ldr r2, [r0]\n\t"
                     "orrs r2, r1\n\t"
                     "str r2, [r0]\n\t"
                     "ldr r2, [r0, #0x30]\n\t"
                     "orrs r2, r1\n\t"
                     "str r2, [r0, #0x30]\n\t"
                     "bl enable_peripherals\n\t"
                     "bl board_start\n\t"
                     ".ltorg");
}
