"""From a float network to the integer program, and from that to C and Verilog."""
