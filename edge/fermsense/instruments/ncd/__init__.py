"""NCD wireless sensors, heard through a Digi XBee modem."""
