//! Single sign-on, second factors and devices.

mod devices;
mod identities;
mod providers;
mod resets;
mod second_factors;

pub use devices::DeviceRequestRow;
pub use identities::{IdentityRow, IdentityTotals, SeatRow};
pub use providers::{IdpRow, SsoRuleRow};
pub use second_factors::SecondFactorRow;
