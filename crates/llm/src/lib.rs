//! Model wire formats and their quirks, without I/O.
