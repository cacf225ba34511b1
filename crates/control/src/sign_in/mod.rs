//! Single sign-on, second factors and devices.

mod error;

pub use error::SignInError;
