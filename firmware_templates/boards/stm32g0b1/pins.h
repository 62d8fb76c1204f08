/* The pins, with their names on the Nucleo-G0B1RE's Arduino header. ST's boot loader listens on the same TX and RX. */
#ifndef PINS_H
#define PINS_H

#include "board.h"

#define PIN(port, number) (16 * ((port) - 'A') + (number))

enum {
    TX_PIN = PIN('A', 9),     /* D8 */
    RX_PIN = PIN('A', 10),    /* D2 */
    DRIVE_PIN = PIN('B', 3),  /* D3 */
    ALARM_PIN = PIN('B', 5),  /* D4 */
    HEALTH_PIN = PIN('B', 4), /* D5 */
};

/* The alternate function that joins each pin to USART1. */
enum { TX_FUNCTION = 1, RX_FUNCTION = 1, DRIVE_FUNCTION = 4 };

#define RCC_IOPENR REG(0x40021034u)
#define GPIO(pin, offset) REG(0x50000000u + 0x400u * ((pin) / 16u) + (offset))
enum { GPIO_MODER = 0x00, GPIO_PUPDR = 0x0C, GPIO_BSRR = 0x18, GPIO_AFR = 0x20 };
enum { MODE_OUTPUT = 1, MODE_ALTERNATE = 2, PULL_UP = 1 };

/* Sets the pin's field, of `bits` bits, in the registers from `offset` on. It first starts the clock of the port. */
static inline void configure_pin(uint32_t pin, uint32_t offset, uint32_t bits, uint32_t value)
{
    const uint32_t first = pin % 16u * bits;
    volatile uint32_t *const word = &GPIO(pin, offset + first / 32u * 4u);
    RCC_IOPENR |= BIT(pin / 16u);
    (void)RCC_IOPENR; /* a peripheral needs two cycles after its clock starts */
    *word = (*word & ~((BIT(bits) - 1u) << first % 32u)) | value << first % 32u;
}

static inline void set_pin_mode(uint32_t pin, uint32_t mode)
{
    configure_pin(pin, GPIO_MODER, 2, mode);
}

static inline void set_pin(uint32_t pin, bool high)
{
    GPIO(pin, GPIO_BSRR) = BIT(pin % 16u + (high ? 0u : 16u));
}

#endif
