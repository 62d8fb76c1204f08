/* For Frama-C's Eva, to which each read of a volatile variable may give any value. */
#include "dga.h"

volatile uint32_t any;

int main(void)
{
    uint32_t gas[DGA_GAS_COUNT];
    dga_result_t result;
    for (int j = 0; j < DGA_GAS_COUNT; j++) {
        gas[j] = any;
    }
    dga_classify(gas, &result);

    /* Every part of the result has been written. */
    uint32_t total = (uint32_t)result.class_index + result.flags;
    for (int k = 0; k < DGA_CLASS_COUNT; k++) {
        total += result.probability[k];
    }
    return (int)(total & 1u);
}

int self_test(void)
{
    return (int)(dga_checksum(any, any, any) & 1u) + dga_known_answer((uint8_t)any);
}
