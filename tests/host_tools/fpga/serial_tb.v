// Plays the steps in steps.txt on dga_up5k's serial port, and prints what comes back.
// A step is a byte, a byte plus 100 for one with a broken stop bit, or 200 for a long silence; all in hexadecimal.
`timescale 1ns / 1ps
module serial_tb;
    localparam CLOCK_HZ = 100_000, BAUD = 6250, BIT = 163;  // the host's bits are 2 % long
    reg clk = 0, rx = 1;
    wire tx;
    always #5 clk = !clk;
    dga_up5k #(.CLOCK_HZ(CLOCK_HZ), .BAUD(BAUD)) top (.clk(clk), .rx(rx), .tx(tx));

    integer file, step, sent, got;
    reg [9:0] frame;
    initial begin
        file = $fopen("steps.txt", "r");
        #12000;
        while ($fscanf(file, "%h", step) == 1) begin
            frame = {!step[8], step[7:0], 1'b0};
            if (step[9]) #90000 $write("\n");
            else for (sent = 0; sent < 10; sent = sent + 1) begin
                rx = frame[sent];
                #BIT rx = 1;
            end
        end
        $finish;
    end

    reg [8:0] data;
    always @(negedge tx) begin
        #(BIT / 2);
        for (got = 0; got < 9; got = got + 1) #BIT data[got] = tx;
        $write("%h%0s", data[7:0], data[8] ? " " : "!");
    end
endmodule
