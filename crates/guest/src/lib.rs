//! PID 1 of a box: tools, terminals, files and turns.
