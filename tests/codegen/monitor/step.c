/* Runs one step of a history for the emulated-core runner. The input is mode, time and gases. */
#include "dga.h"

static dga_monitor_t state;

uint8_t step(const void *input, void *output)
{
    const uint32_t *const in = (const uint32_t *)input;
    uint32_t *out = (uint32_t *)output;
    dga_monitor_result_t result;
    if (in[0] & 1) {
        dga_monitor_init(&state, in[0] & 2);
        SETTINGS
    } else if (in[0] & 2) {
        state.alone = 1;
    }
    const bool taken = dga_monitor_step(&state, in[1], &in[2], &result);
    const uint8_t index = result.diagnosis.class_index;
    *out++ = result.verdict;
    *out++ = result.alarm;
    *out++ = result.rising;
    *out++ = result.reason;
    *out++ = result.gas;
    *out++ = result.amount;
    *out++ = result.days;
    *out++ = result.paper;
    *out++ = result.zone;
    *out++ = index;
    *out++ = result.diagnosis.flags;
    *out = index == DGA_NO_CLASS ? 0 : result.diagnosis.probability[index];
    return taken;
}
