/* STM32G0B1RE at 64 MHz, from its internal oscillator, wired as the Nucleo-G0B1RE. Not yet tried on a physical board. */
#define BOARD_NMI board_flash_nmi
#define BOARD_AFTER_WFI "isb" /* under a debugger, what was fetched during the sleep may be wrong */
#include "cortex_m.h"
#include "pins.h"
#include "watchdog.h"

#define INTERNAL_MHZ 16u
#define CORE_MHZ 64u
#define UNIQUE_ID 0x1FFF7590u /* 96 bits */

enum { USART_IRQ = 27 };

#define TIM2_CR1 REG(0x40000000u)
#define TIM2_EGR REG(0x40000014u)
#define TIM2_CNT REG(0x40000024u)
#define TIM2_PSC REG(0x40000028u)
#define TIM2_ARR REG(0x4000002Cu)
enum { CEN = 1 << 0, UG = 1 << 0 };

#define SYSCFG_CFGR1 REG(0x40010000u)
enum { UCPD_STROBES = 3 << 9 };

#define USART_CR1 REG(0x40013800u)
#define USART_CR2 REG(0x40013804u)
#define USART_CR3 REG(0x40013808u)
#define USART_BRR REG(0x4001380Cu)
#define USART_ISR REG(0x4001381Cu)
#define USART_ICR REG(0x40013820u)
#define USART_RDR REG(0x40013824u)
#define USART_TDR REG(0x40013828u)
enum { UE = 1 << 0, RE = 1 << 2, TE = 1 << 3, RXNEIE = 1 << 5, PS = 1 << 9, PCE = 1 << 10, NINE_BITS = 1 << 12 };
enum { DEAT_ONE_BIT = 16 << 21, DEDT_HALF_BIT = 8 << 16 }; /* the direction pin's lead and lag */
enum { TWO_STOP_BITS = 2 << 12, DEM = 1 << 14 };
enum { PE = 1 << 0, FE = 1 << 1, NE = 1 << 2, ORE = 1 << 3, RXNE = 1 << 5, TC = 1 << 6, TXE = 1 << 7 };

#define RCC_CR REG(0x40021000u)
#define RCC_CFGR REG(0x40021008u)
#define RCC_PLLCFGR REG(0x4002100Cu)
#define RCC_APBENR1 REG(0x4002103Cu)
#define RCC_APBENR2 REG(0x40021040u)
#define RCC_CSR REG(0x40021060u)
enum { PLLON = 1 << 24, PLLRDY = 1 << 25 };
enum { FROM_INTERNAL = 0, FROM_PLL = 2 };
enum { PLLSRC_INTERNAL = 2, PLLN_SHIFT = 8, PLLREN = 1 << 28, PLLR_HALF = 1 << 29 };
enum { TIM2EN = 1 << 0, SYSCFGEN = 1 << 0, USART1EN = 1 << 14 };
enum { RMVF = 1 << 23, PINRSTF = 1 << 26, PWRRSTF = 1 << 27, SFTRSTF = 1 << 28, IWDGRSTF = 1 << 29 };
#define CLOCK_IN_USE (RCC_CFGR >> 3 & 7u)
#define CLOCK_POLLS 100000u

#define FLASH_ACR REG(0x40022000u)
enum { LATENCY = 7, WAIT_STATES = 2 /* above 48 MHz */, PRFTEN = 1 << 8, ICEN = 1 << 9, EMPTY = 1 << 16 };

static volatile bool woken;
static uint8_t core_mhz;

static void on_usart(void)
{
    for (uint32_t status = USART_ISR; status & (RXNE | ORE); status = USART_ISR) {
        const uint8_t fault = status & ORE ? DGA_BYTE_OVERRUN : status & (PE | FE) ? DGA_BYTE_DAMAGED : DGA_BYTE_GOOD;
        if (status & (PE | FE | NE | ORE)) {
            USART_ICR = status & (PE | FE | NE | ORE); /* reading the byte does not clear these */
        }
        dga_rtu_received((uint8_t)USART_RDR, fault, dga_port_micros());
    }
    woken = true;
}

static void on_systick(void)
{
    woken = true;
}

VECTOR_TABLE = {CORE_VECTORS, [SYSTICK_VECTOR] = {on_systick}, [FIRST_IRQ_VECTOR + USART_IRQ] = {on_usart}};

/* Returns the core's frequency in MHz. If the PLL does not lock, the chip runs on at 16. */
static uint8_t start_clocks(void)
{
    /* The other bits stay, since one of them lets a debugger in. Prefetch stays off, since it can fail across banks.
       On a chip that was blank at power-on, EMPTY would send each reset to ST's boot loader. */
    FLASH_ACR = (FLASH_ACR & ~(uint32_t)(LATENCY | PRFTEN | EMPTY)) | ICEN | WAIT_STATES;
    POLL_UNTIL((FLASH_ACR & LATENCY) == WAIT_STATES, CLOCK_POLLS)

    RCC_CFGR = FROM_INTERNAL; /* a boot loader or a debugger may have left the PLL running */
    POLL_UNTIL(CLOCK_IN_USE == FROM_INTERNAL, CLOCK_POLLS)
    RCC_CR &= ~(uint32_t)PLLON;
    POLL_UNTIL(!(RCC_CR & PLLRDY), CLOCK_POLLS)
    RCC_PLLCFGR = PLLR_HALF | PLLREN | 2u * CORE_MHZ / INTERNAL_MHZ << PLLN_SHIFT | PLLSRC_INTERNAL;
    RCC_CR |= PLLON;
    POLL_UNTIL(RCC_CR & PLLRDY, CLOCK_POLLS)
    if (RCC_CR & PLLRDY) {
        RCC_CFGR = FROM_PLL; /* both buses run at the core's rate */
        POLL_UNTIL(CLOCK_IN_USE == FROM_PLL, CLOCK_POLLS)
    }

    RCC_APBENR1 |= TIM2EN;
    RCC_APBENR2 |= SYSCFGEN | USART1EN;
    (void)RCC_APBENR2; /* a peripheral needs two cycles after its clock starts */
    return CLOCK_IN_USE == FROM_PLL ? CORE_MHZ : INTERNAL_MHZ;
}

static void join_usart(uint32_t pin, uint32_t function)
{
    configure_pin(pin, GPIO_AFR, 4, function);
    set_pin_mode(pin, MODE_ALTERNATE);
}

uint8_t dga_port_init(void)
{
    VTOR = (uintptr_t)board_vectors; /* after ST's boot loader, address 0 still shows its ROM */
    start_watchdog();
    core_mhz = start_clocks();

    /* Until this, high levels on TX and RX pull PA8 and PB15 down through 5.1 kohm, as for a USB-C socket. */
    SYSCFG_CFGR1 |= UCPD_STROBES;
    set_pin_mode(ALARM_PIN, MODE_OUTPUT);
    set_pin_mode(HEALTH_PIN, MODE_OUTPUT);
    configure_pin(RX_PIN, GPIO_PUPDR, 2, PULL_UP); /* a transceiver floats it while sending */

    TIM2_PSC = core_mhz - 1u;
    TIM2_ARR = UINT32_MAX;
    TIM2_EGR = UG; /* the prescaler takes its value only at an update */
    TIM2_CR1 = CEN;

    SYSTICK_LOAD = TICK_MICROS * core_mhz - 1u;
    SYSTICK_VAL = 0;
    SYSTICK_CTRL = 7;

    /* Every reset also sets the pin's flag. One flag serves both power-on and a brown-out. */
    const uint32_t flags = RCC_CSR;
    RCC_CSR = flags | RMVF;
    return flags & IWDGRSTF  ? DGA_RESET_WATCHDOG
           : flags & SFTRSTF ? DGA_RESET_SOFTWARE
           : flags & PWRRSTF ? DGA_RESET_POWER_ON
           : flags & PINRSTF ? DGA_RESET_PIN
                             : DGA_RESET_UNKNOWN;
}

uint32_t dga_port_micros(void)
{
    return TIM2_CNT;
}

void dga_port_idle(bool may_sleep)
{
    feed_watchdog();
    if (may_sleep) {
        sleep_unless(&woken);
    }
}

/* The format can be set only while the USART is off. The pins join it afterwards, since until DEM is set it would hold
   the direction pin as an RTS line. */
void dga_port_open(const dga_line_t *line)
{
    const bool parity = line->parity != DGA_PARITY_NONE;
    USART_CR1 &= ~(uint32_t)UE;
    USART_CR1 = DEAT_ONE_BIT | DEDT_HALF_BIT | (parity ? NINE_BITS | PCE : 0u) |
                (line->parity == DGA_PARITY_ODD ? PS : 0u) | RXNEIE | TE | RE;
    USART_CR2 = parity ? 0u : TWO_STOP_BITS;
    USART_CR3 = DEM;
    USART_BRR = (core_mhz * 1000000u + line->baud / 2u) / line->baud;
    join_usart(RX_PIN, RX_FUNCTION);
    USART_CR1 |= UE;
    join_usart(TX_PIN, TX_FUNCTION);
    join_usart(DRIVE_PIN, DRIVE_FUNCTION);
    NVIC_ENABLE(USART_IRQ);
}

/* The USART works the direction pin itself, so this only waits for the last stop bit. */
void dga_port_drive(bool on)
{
    WAIT_UNTIL(on || (USART_ISR & TC), BYTE_TIMEOUT)
}

void dga_port_send(uint8_t byte)
{
    WAIT_UNTIL(USART_ISR & TXE, BYTE_TIMEOUT)
    USART_TDR = byte;
}

void dga_port_signal(bool alarm, bool healthy)
{
    set_pin(ALARM_PIN, alarm);
    set_pin(HEALTH_PIN, healthy);
}

uint8_t dga_port_serial(uint8_t serial[DGA_SERIAL_BYTES])
{
    return copy_serial(serial, UNIQUE_ID, 12);
}

uint32_t dga_port_storage_read(uint32_t offset)
{
    return board_flash_read(DGA_STORAGE_ORIGIN + offset);
}

bool dga_port_storage_program(uint32_t offset, uint32_t word)
{
    static uint32_t unit[2];
    unit[offset / 4u % 2u] = word;
    return offset % 8u == 0u || board_flash_program(DGA_STORAGE_ORIGIN + offset - 4u, unit);
}

bool dga_port_storage_erase(uint8_t page)
{
    feed_watchdog();
    return board_flash_erase(DGA_STORAGE_ORIGIN + page * DGA_PAGE_SIZE);
}
