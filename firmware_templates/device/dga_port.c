/* What a port may leave out. A definition in the port takes the place of a weak one here. With a compiler that has no
   weak symbols, leave this file out if your port has its own. */
#include "dga_port.h"

#if defined(__GNUC__)
#define OPTIONAL __attribute__((weak))
#elif defined(__IAR_SYSTEMS_ICC__) || defined(__CC_ARM)
#define OPTIONAL __weak
#else
#define OPTIONAL
#endif

OPTIONAL uint8_t dga_port_serial(uint8_t serial[DGA_SERIAL_BYTES])
{
    (void)serial;
    return 0;
}
