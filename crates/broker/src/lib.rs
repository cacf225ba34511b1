//! A box's only way out: the vault and the model gateway.
