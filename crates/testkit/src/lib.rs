//! A real stack, a scripted model and test servers.
