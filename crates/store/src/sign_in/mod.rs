//! Single sign-on, second factors and devices.
