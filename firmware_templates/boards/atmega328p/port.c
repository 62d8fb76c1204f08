/* ATmega328P at 16 MHz, wired as the Arduino Uno. Start-up is avr-libc's. Not yet tried on a physical board. */
#include <avr/eeprom.h>
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/atomic.h>

#include "board.h"

#define CORE_HZ 16000000u
#define DRIVE_PIN PD4
#define MICROS_PER_COUNT 4u

static volatile bool woken;
static volatile uint32_t ticked;
static uint8_t double_speed;

/* The Uno's stock boot loader clears the cause of a reset. So a main loop that has stopped for three quarters of the
   watchdog's period leaves a mark, in RAM that start-up does not touch. */
#define STARVED_TICKS (WATCHDOG_SECONDS * 750000ul / TICK_MICROS)
#define STARVED 0x57A12BEDul
static volatile uint8_t unfed_ticks;
static volatile uint32_t mark __attribute__((section(".noinit")));

ISR(TIMER1_COMPA_vect)
{
    ticked += TICK_MICROS;
    if (++unfed_ticks == STARVED_TICKS) {
        mark = STARVED;
    }
    woken = true;
}

ISR(USART_RX_vect)
{
    const uint8_t status = UCSR0A;
    const uint8_t damage = status & (_BV(FE0) | _BV(UPE0)) ? DGA_BYTE_DAMAGED : DGA_BYTE_GOOD;
    dga_rtu_received(UDR0, status & _BV(DOR0) ? DGA_BYTE_OVERRUN : damage, dga_port_micros());
    woken = true;
}

uint8_t dga_port_init(void)
{
    /* The flags must be cleared before the watchdog takes a new period. */
    const uint8_t flags = MCUSR ? MCUSR : mark == STARVED ? _BV(WDRF) : 0u;
    MCUSR = 0;
    mark = 0;
    wdt_enable(WDTO_8S);

    DDRD |= _BV(DRIVE_PIN);
    PORTD |= _BV(PD0); /* pull RX up, as a transceiver floats it while sending */

    TCCR1A = 0;
    TCCR1B = _BV(WGM12) | _BV(CS11) | _BV(CS10); /* counts to OCR1A at a 64th of the core */
    OCR1A = TICK_MICROS / MICROS_PER_COUNT - 1u;
    TCNT1 = 0;
    TIMSK1 = _BV(OCIE1A);
    sei();

    return flags & _BV(PORF)    ? DGA_RESET_POWER_ON
           : flags & _BV(BORF)  ? DGA_RESET_BROWN_OUT
           : flags & _BV(EXTRF) ? DGA_RESET_PIN
           : flags & _BV(WDRF)  ? DGA_RESET_WATCHDOG
                                : DGA_RESET_UNKNOWN;
}

/* After a watchdog reset the period is 16 ms, too short for the start-up that comes before dga_port_init(). */
__attribute__((naked, used, section(".init3"))) static void lengthen_watchdog(void)
{
    wdt_enable(WDTO_8S);
}

uint32_t dga_port_micros(void)
{
    uint32_t now;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE)
    {
        const uint16_t count = TCNT1;
        const bool tick_waits = (TIFR1 & _BV(OCF1A)) && count < TICK_MICROS / MICROS_PER_COUNT / 2u;
        now = ticked + (tick_waits ? TICK_MICROS : 0u) + count * MICROS_PER_COUNT;
    }
    return now;
}

/* The instruction after sei() always runs, so an interrupt that comes just after the test is not slept through. */
void dga_port_idle(bool may_sleep)
{
    wdt_reset();
    unfed_ticks = 0;
    mark = 0;
    if (may_sleep) {
        cli();
        if (!woken) {
            sleep_enable();
            sei();
            sleep_cpu();
            sleep_disable();
        }
        woken = false;
        sei();
    }
}

void dga_port_open(const dga_line_t *line)
{
    const uint8_t parity = line->parity == DGA_PARITY_ODD ? _BV(UPM01) | _BV(UPM00) : _BV(UPM01);
    /* At this one rate the Uno's USB bridge divides by 16, for 58,824 baud. Double speed would be 2.9 % below that. */
    double_speed = line->baud == 57600u ? 0u : _BV(U2X0);
    UCSR0B = 0;
    UCSR0A = double_speed;
    UCSR0C = (uint8_t)(_BV(UCSZ01) | _BV(UCSZ00) | (line->parity == DGA_PARITY_NONE ? _BV(USBS0) : parity));
    UBRR0 = (uint16_t)((CORE_HZ / (double_speed ? 8u : 16u) + line->baud / 2u) / line->baud - 1u);
    UCSR0B = _BV(RXCIE0) | _BV(RXEN0) | _BV(TXEN0);
}

void dga_port_drive(bool on)
{
    WAIT_UNTIL(on || (UCSR0A & _BV(TXC0)), BYTE_TIMEOUT)
    PORTD = (uint8_t)(on ? PORTD | _BV(DRIVE_PIN) : PORTD & ~_BV(DRIVE_PIN));
}

void dga_port_send(uint8_t byte)
{
    WAIT_UNTIL(UCSR0A & _BV(UDRE0), BYTE_TIMEOUT)
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE)
    {
        UDR0 = byte;
        UCSR0A = double_speed | _BV(TXC0); /* writing a one clears "complete" */
    }
}

/* Storage is the EEPROM. A byte takes 3.4 ms, during which interrupts run. */

static bool eeprom_ready(void)
{
    WAIT_UNTIL(eeprom_is_ready(), BYTE_TIMEOUT)
    return eeprom_is_ready();
}

static uint8_t *stored(uint32_t offset)
{
    return (uint8_t *)(uintptr_t)(DGA_STORAGE_ORIGIN + offset);
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return eeprom_ready() ? eeprom_read_dword((const uint32_t *)stored(offset)) : 0u;
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    for (uint8_t i = 0; i < 4u && eeprom_ready(); i++, word >>= 8) {
        eeprom_update_byte(stored(offset + i), (uint8_t)word);
    }
    return eeprom_ready();
}

bool dga_port_storage_erase(uint8_t page)
{
    bool erased = true;
    for (uint32_t offset = 0; erased && offset < DGA_PAGE_SIZE; offset += 4u) {
        erased = dga_port_storage_program(page * DGA_PAGE_SIZE + offset, UINT32_MAX);
    }
    return erased;
}
