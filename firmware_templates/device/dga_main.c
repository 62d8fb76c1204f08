/* The main loop. Only the receive interrupt and a timer run beside it. */
#include <stddef.h>

#include "dga_device.h"
#include "dga_rtu.h"

#if DGA_UPDATABLE
#include "dga_update.h"
#else
#define dga_update_init() ((void)0)
#define dga_update_poll(uptime) ((void)0)
#endif

#define PAINT 0xA5A5A5A5u
#define PAINT_MARGIN 32u /* bytes left alone under main()'s own frame */

/* From the linker. The bottom is aligned for a word. */
extern volatile uint32_t dga_stack_bottom[];
extern volatile uint8_t dga_stack_top[];

static void paint_stack(uintptr_t in_use)
{
    for (volatile uint32_t *at = dga_stack_bottom; (uintptr_t)(at + 1) <= in_use - PAINT_MARGIN; at++) {
        *at = PAINT;
    }
}

/* In whole words. It stops at the latest at the return address of this call, or of one before it. */
static void measure_stack(void)
{
    const volatile uint32_t *at = dga_stack_bottom;
    while (*at == PAINT) {
        at++;
    }
    dga_device.stack_used = (uint16_t)((uintptr_t)dga_stack_top - (uintptr_t)at);
}

int main(void)
{
    uint32_t measured_at = UINT32_MAX;

    paint_stack((uintptr_t)&measured_at);
    dga_device.stack_size = (uint16_t)((uintptr_t)dga_stack_top - (uintptr_t)dga_stack_bottom);
    dga_device.reset_cause = dga_port_init();
    dga_update_init();
    dga_device_init();
    dga_rtu_init();
    for (;;) {
        const uint32_t uptime = dga_device_poll();
        dga_update_poll(uptime);
        if (uptime != measured_at) {
            measured_at = uptime;
            measure_stack();
        }
        dga_port_idle(dga_rtu_poll());
    }
}
