//! What is measured, who may read it, and how it leaves.

mod measuring;
