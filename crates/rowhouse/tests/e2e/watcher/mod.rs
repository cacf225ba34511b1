//! The watcher, logs and traces.
