//! A real stack, a scripted model and test servers. Nothing here is part of the product.
#![forbid(unsafe_code)]

mod client;
mod clock;
mod cluster;
mod compose;
mod dns;
mod docker;
pub mod images;
mod model;
mod needs;
mod operator;
mod planted;
mod ports;
mod postgres;
pub mod processes;
mod s3;
mod services;
mod stack;
mod telegram;
mod waiting;
mod world;

pub use client::{Answer, Client, Exec, Socket, Turn};
pub use clock::{Clock, MOVABLE_CLOCK};
pub use cluster::{Cluster, ClusterPlan, Pod, needs_cluster};
pub use compose::Compose;
pub use docker::{docker, needs_docker};
pub use model::*;
pub use needs::{needs, needs_program};
pub use planted::PLANTED;
pub use postgres::{POSTGRES_VARIABLE, Postgres};
pub use s3::S3;
pub use services::{Service, Services};
pub use stack::{Plan, Stack, binary};
pub use telegram::{BotApi, Chat};
pub use waiting::{PATIENCE, eventually, read_until};
pub use world::{Seen, Site, World};
