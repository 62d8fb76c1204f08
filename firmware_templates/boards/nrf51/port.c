/* nRF51822 with a 16 MHz crystal, wired as the BBC micro:bit v1. Not yet tried on a physical board. */
#define BOARD_RESET board_reset
#include "cortex_m.h"
#include "pins.h"
#include "watchdog.h"

enum { UART_IRQ = 2, TIMER_IRQ = 8 };

#define DEVICE_ID 0x10000060u /* 64 random bits, set in the factory */

#define HFCLK_START REG(0x40000000u)
#define HFCLK_STARTED REG(0x40000100u)
#define RESET_REASON REG(0x40000400u)

#define UART_START_RX REG(0x40002000u)
#define UART_STOP_RX REG(0x40002004u)
#define UART_START_TX REG(0x40002008u)
#define UART_RX_READY REG(0x40002108u)
#define UART_TX_READY REG(0x4000211Cu)
#define UART_INTENSET REG(0x40002304u)
#define UART_ERRORS REG(0x40002480u)
#define UART_ENABLE REG(0x40002500u)
#define UART_TX_PIN REG(0x4000250Cu)
#define UART_RX_PIN REG(0x40002514u)
#define UART_RXD REG(0x40002518u)
#define UART_TXD REG(0x4000251Cu)
#define UART_BAUDRATE REG(0x40002524u)
#define UART_CONFIG REG(0x4000256Cu)

#define TIMER_START REG(0x40008000u)
#define TIMER_CAPTURE_0 REG(0x40008040u)
#define TIMER_COMPARED_1 REG(0x40008144u)
#define TIMER_INTENSET REG(0x40008304u)
#define TIMER_BITMODE REG(0x40008508u)
#define TIMER_PRESCALER REG(0x40008510u)
#define TIMER_CC(number) REG(0x40008540u + 4u * (number))

static volatile bool woken;
static uint32_t bit_micros;
static bool second_stop_bit;

static void on_uart(void)
{
    while (UART_RX_READY) {
        UART_RX_READY = 0;
        const uint32_t errors = UART_ERRORS;
        if (errors) {
            UART_ERRORS = errors;
        }
        const uint8_t fault = errors & BIT(0) ? DGA_BYTE_OVERRUN : errors ? DGA_BYTE_DAMAGED : DGA_BYTE_GOOD;
        dga_rtu_received((uint8_t)UART_RXD, fault, dga_port_micros());
    }
    woken = true;
}

static void on_timer(void)
{
    TIMER_COMPARED_1 = 0;
    (void)TIMER_COMPARED_1; /* the write must land before the handler returns */
    woken = true;
}

VECTOR_TABLE = {CORE_VECTORS, [FIRST_IRQ_VECTOR + UART_IRQ] = {on_uart}, [FIRST_IRQ_VECTOR + TIMER_IRQ] = {on_timer}};

uint8_t dga_port_init(void)
{
    start_watchdog();

    /* The RC oscillator, which stays in use if the crystal fails, is too coarse for a UART. */
    HFCLK_START = 1;
    POLL_UNTIL(HFCLK_STARTED, 50000u)

    GPIO_SET = BIT(TX_PIN);
    GPIO_OUTPUTS = BIT(TX_PIN) | BIT(DRIVE_PIN) | BIT(ALARM_PIN) | BIT(HEALTH_PIN);
    GPIO_CONFIG(RX_PIN) = 3u << 2; /* input with a pull-up, as a transceiver floats it while sending */

    TIMER_BITMODE = 3;   /* 32 bits */
    TIMER_PRESCALER = 4; /* 1 MHz */
    TIMER_INTENSET = BIT(17);
    TIMER_START = 1;
    NVIC_ENABLE(TIMER_IRQ);

    const uint32_t reason = RESET_REASON;
    RESET_REASON = reason;
    return reason & BIT(1)   ? DGA_RESET_WATCHDOG
           : reason & BIT(3) ? DGA_RESET_LOCK_UP
           : reason & BIT(2) ? DGA_RESET_SOFTWARE
           : reason & BIT(0) ? DGA_RESET_PIN
           : reason          ? DGA_RESET_UNKNOWN
                             : DGA_RESET_POWER_ON;
}

/* An interrupt between the two accesses only makes the answer later. */
uint32_t dga_port_micros(void)
{
    TIMER_CAPTURE_0 = 1;
    return TIMER_CC(0);
}

void dga_port_idle(bool may_sleep)
{
    feed_watchdog();
    if (may_sleep) {
        TIMER_CC(1) = dga_port_micros() + TICK_MICROS;
        sleep_unless(&woken);
    }
}

void dga_port_open(const dga_line_t *line)
{
    bit_micros = 1000000u / line->baud + 1u;
    second_stop_bit = line->parity == DGA_PARITY_NONE;
    UART_STOP_RX = 1;
    UART_ENABLE = 0;
    UART_TX_PIN = TX_PIN;
    UART_RX_PIN = RX_PIN;
    UART_ENABLE = 4;
    UART_BAUDRATE = (line->baud * 1024u + 7812u) / 15625u << 12; /* baud * 2^32 / 16 MHz, to the upper 20 bits */
    UART_CONFIG = line->parity == DGA_PARITY_EVEN ? 7u << 1 : 0u;
    UART_INTENSET = BIT(2);
    UART_START_RX = 1;
    UART_START_TX = 1;
    NVIC_ENABLE(UART_IRQ);
}

/* No event marks the end of the stop bit, so the line is held for one character more. */
void dga_port_drive(bool on)
{
    WAIT_UNTIL(on, 11u * bit_micros)
    set_pin(DRIVE_PIN, on);
}

/* The UART sends one stop bit only. A pause stands in for the second. */
void dga_port_send(uint8_t byte)
{
    UART_TX_READY = 0;
    UART_TXD = byte;
    if (!UART_TX_READY) {
        WAIT_UNTIL(UART_TX_READY, BYTE_TIMEOUT)
    }
    if (second_stop_bit) {
        WAIT_UNTIL(false, 2u * bit_micros)
    }
}

void dga_port_signal(bool alarm, bool healthy)
{
    set_pin(ALARM_PIN, alarm);
    set_pin(HEALTH_PIN, healthy);
}

uint8_t dga_port_serial(uint8_t serial[DGA_SERIAL_BYTES])
{
    return copy_serial(serial, DEVICE_ID, 8);
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return board_flash_read(DGA_STORAGE_ORIGIN + offset);
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    return board_flash_program(DGA_STORAGE_ORIGIN + offset, &word);
}

bool dga_port_storage_erase(uint8_t page)
{
    return board_flash_erase(DGA_STORAGE_ORIGIN + page * DGA_PAGE_SIZE);
}
