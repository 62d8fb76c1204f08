/* For Frama-C's Eva, to which a volatile or an undefined variable may hold any value.
   One call on any state at all covers every history, every setting, and a damaged state too. */
#include "dga.h"

volatile uint32_t any;
extern dga_monitor_t state;
extern const dga_result_t diagnosis;
extern const uint32_t gas[DGA_MONITOR_GAS_COUNT];
extern const uint32_t old[DGA_MONITOR_V1_WORDS];
extern uint32_t wanted[DGA_SETTING_COUNT];

/* The classifier has a proof of its own. */
void dga_classify(const uint32_t reading[DGA_GAS_COUNT], dga_result_t *result)
{
    any = reading[0] + reading[DGA_GAS_COUNT - 1];
    *result = diagnosis;
}

int main(void)
{
    dga_monitor_result_t result;
    switch (any) {
    case 0:
        return dga_monitor_step(&state, any, gas, &result);
    case 1:
        return dga_monitor_settle(state.setting, wanted);
    case 2:
        return dga_monitor_stale(&state, any);
    case 3:
        dga_monitor_init(&state, any != 0u);
        break;
    case 4:
        dga_monitor_upgrade(&state, old);
        break;
    case 5:
        dga_monitor_elapse(&state, any);
        break;
    case 6:
        dga_monitor_power_up(&state);
        break;
    case 7:
        dga_monitor_acknowledge(&state);
        break;
    case 8:
        dga_monitor_forget(&state);
        break;
    default:
        dga_monitor_standing(&state, &result);
        break;
    }
    return 0;
}
