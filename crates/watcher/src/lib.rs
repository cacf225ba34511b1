//! The watcher: metrics of the host, the processes and the boxes, and never content.
#![forbid(unsafe_code)]
