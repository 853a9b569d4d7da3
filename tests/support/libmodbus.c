/* A Modbus RTU device made of libmodbus: device PORT UNIT COUNT FILE.
 * FILE holds COUNT registers, served as both holding and input registers, and is read for each request. */
#include <errno.h>
#include <modbus/modbus.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    int count = atoi(argv[3]);
    modbus_t *bus = modbus_new_rtu(argv[1], 9600, 'N', 8, 1);
    modbus_mapping_t *map = modbus_mapping_new(0, 0, count, count);
    if (modbus_set_slave(bus, atoi(argv[2])) || modbus_connect(bus)) return 1;
    puts("ready");
    fflush(stdout);
    for (;;) {
        uint8_t request[MODBUS_RTU_MAX_ADU_LENGTH];
        int length = modbus_receive(bus, request);
        if (length < 0 && errno != ETIMEDOUT && errno < MODBUS_ENOBASE) return 0; /* the cable is gone */
        if (length <= 0) continue;
        FILE *file = fopen(argv[4], "rb");
        if (!file || fread(map->tab_registers, 2, count, file) != (size_t)count) return 1;
        fclose(file);
        memcpy(map->tab_input_registers, map->tab_registers, 2 * count);
        modbus_reply(bus, request, length, map);
    }
}
