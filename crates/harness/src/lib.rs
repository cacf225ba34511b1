//! The agent loop that runs in a box.
