"""The TI DLP NIRscan Nano and the InnoSpectra NIR-M-R2, over their UART."""
