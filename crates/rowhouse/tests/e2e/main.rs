//! End-to-end tests: the real binary, real boxes, and a scripted model. They are one program, as each
//! further one would be linked on every change.
#![allow(clippy::unwrap_used)]

mod accounts;
mod attachments;
mod backups;
mod brokers;
mod cli;
mod clients;
mod conformance;
mod connectors;
mod context;
mod conversations;
mod crashes;
mod docker;
mod documents;
mod edges;
mod files;
mod gateway;
mod generations;
mod grants;
mod harnesses;
mod history;
mod hostile;
mod kubernetes;
mod ledger;
mod library;
mod lifecycle;
mod limits;
mod mcp;
mod memory;
mod model_streams;
mod models;
mod openai_api;
mod orgs;
mod programs;
mod proxy;
mod routes;
mod serving;
mod settings;
mod sign_in;
mod starting;
mod storage;
mod tools;
mod watcher;
mod web;
