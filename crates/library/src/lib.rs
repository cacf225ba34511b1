//! Skills and shared files: reading them as people save them, and laying them out for a box.
#![forbid(unsafe_code)]
