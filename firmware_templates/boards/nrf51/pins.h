/* The pins, which board.json chooses. Any pin can do any job. */
#ifndef PINS_H
#define PINS_H

#include "board.h"

#if (DGA_PIN_TX | DGA_PIN_RX | DGA_PIN_DRIVE | DGA_PIN_ALARM | DGA_PIN_HEALTH) > 31
#error "The pins in board.json must be from 0 to 31"
#endif

enum {
    TX_PIN = DGA_PIN_TX,
    RX_PIN = DGA_PIN_RX,
    DRIVE_PIN = DGA_PIN_DRIVE,
    ALARM_PIN = DGA_PIN_ALARM,
    HEALTH_PIN = DGA_PIN_HEALTH,
};

#define GPIO_SET REG(0x50000508u)
#define GPIO_CLEAR REG(0x5000050Cu)
#define GPIO_OUTPUTS REG(0x50000518u)
#define GPIO_CONFIG(pin) REG(0x50000700u + 4u * (pin))

static inline void set_pin(uint8_t pin, bool high)
{
    *(high ? &GPIO_SET : &GPIO_CLEAR) = BIT(pin);
}

#endif
