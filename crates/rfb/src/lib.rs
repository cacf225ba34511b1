//! The remote framebuffer protocol (RFC 6143), without I/O.
#![forbid(unsafe_code)]
