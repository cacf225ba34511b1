//! The lifecycle of boxes.
