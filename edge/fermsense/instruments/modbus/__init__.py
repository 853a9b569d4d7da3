"""A read-only Modbus RTU master for any register map."""
