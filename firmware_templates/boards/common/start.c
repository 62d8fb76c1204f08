/* Start-up for the 32-bit boards, and the functions that compilers expect of any environment. */
#include <stddef.h>

#include "board.h"

extern uint32_t board_data_load[], board_data_start[], board_data_end[], board_bss_start[], board_bss_end[];

int main(void);
void *memcpy(void *target, const void *source, size_t count);
void *memset(void *target, int value, size_t count);

/* `volatile` stops the compiler from turning these loops into calls of themselves. */
void *memcpy(void *target, const void *source, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((volatile uint8_t *)target)[i] = ((const uint8_t *)source)[i];
    }
    return target;
}

void *memset(void *target, int value, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ((volatile uint8_t *)target)[i] = (uint8_t)value;
    }
    return target;
}

#ifdef __ARM_ARCH_6M__
/* This core cannot divide, and the compilers' own routines take up to 280 bytes to be fast. The firmware seldom divides,
   and the classifier never does. The ABI wants the quotient in r0 and the remainder in r1, so one routine serves all. */
uint64_t __aeabi_uidivmod(uint32_t dividend, uint32_t divisor);
uint64_t __aeabi_uidiv(uint32_t dividend, uint32_t divisor) __attribute__((alias("__aeabi_uidivmod")));
uint64_t __udivsi3(uint32_t dividend, uint32_t divisor) __attribute__((alias("__aeabi_uidivmod")));

uint64_t __aeabi_uidivmod(uint32_t dividend, uint32_t divisor)
{
    uint32_t quotient = 0, remainder = dividend;
    for (int bit = 31; bit >= 0; bit--) {
        quotient <<= 1;
        if (remainder >> bit >= divisor) {
            remainder -= divisor << bit;
            quotient++;
        }
    }
    return (uint64_t)remainder << 32 | quotient;
}
#endif

void board_start(void)
{
    memcpy(board_data_start, board_data_load, (uintptr_t)board_data_end - (uintptr_t)board_data_start);
    memset(board_bss_start, 0, (uintptr_t)board_bss_end - (uintptr_t)board_bss_start);
#ifdef BOARD_THREAD_LOCALS
    extern uint8_t board_locals[], board_locals_load[], board_locals_load_end[];
    memcpy(board_locals, board_locals_load, (uintptr_t)board_locals_load_end - (uintptr_t)board_locals_load);
    __asm__ volatile("mv tp, %0" : : "r"(board_locals));
#endif
    main();
}
