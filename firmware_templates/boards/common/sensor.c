/* Put your gas sensor's driver here. Without one, readings arrive through Modbus. */
#include "dga_port.h"

bool dga_port_sensor(uint32_t gas[9])
{
    (void)gas;
    return false;
}
